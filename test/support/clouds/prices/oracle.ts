import { reply } from '../server.ts';

// From what the pricing server in Oracle's repository oracle/mcp reads.

const payAsYouGo = (value, range) => ({ model: 'PAY_AS_YOU_GO', value, ...range });
const afterFree = (free, value) => [
  payAsYouGo(0, { rangeMin: 0, rangeMax: free }),
  payAsYouGo(value, { rangeMin: free, rangeMax: 999_999_999_999_999 }),
];

const PARTS = [
  ['B93297', 'Compute - Standard - A1 - OCPU', 'OCPU Per Hour', afterFree(3000, 0.01)],
  ['B93298', 'Compute - Standard - A1 - Memory', 'Gigabyte Per Hour', afterFree(18_000, 0.0015)],
  ['B97384', 'Compute - Standard - E5 - OCPU', 'OCPU Per Hour', [payAsYouGo(0.03)]],
  ['B97385', 'Compute - Standard - E5 - Memory', 'Gigabytes Per Hour', [payAsYouGo(0.002)]],
];

export const oracle = {
  name: 'oracle',
  addresses: (url) => ({ MUSTER_ORACLE_PRICES_URL: `${url}/pls/apex/cetools/api/v1` }),

  answer({ path, query }) {
    if (path !== '/pls/apex/cetools/api/v1/products/') return undefined;
    const allows = (name, value) => (query.get(name) ?? value) === value;
    const items = PARTS.filter(([part]) => allows('partNumber', part)).map(
      ([partNumber, displayName, metricName, prices]) => ({
        ...{ partNumber, displayName, metricName, serviceCategory: 'Compute - Virtual Machine' },
        currencyCodeLocalizations: [
          { currencyCode: 'JPY', prices: prices.map((each) => ({ ...each, value: each.value * 155 })) },
          { currencyCode: 'USD', prices },
        ].filter(({ currencyCode }) => allows('currencyCode', currencyCode)),
      }),
    );
    return reply(200, { lastUpdated: '2026-11-02T00:00:00Z', items });
  },
};
