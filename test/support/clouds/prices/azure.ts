import { PAGE, reply } from '../server.ts';

// From Microsoft's "Azure Retail Prices overview".

const LINUX = 'Virtual Machines Bsv2 Series';
/** Each with its price as a multiple of the plain one. */
const VARIANTS = [
  [{ productName: `${LINUX} Windows` }, 1.2],
  [{ productName: 'Bsv2 Series Cloud Services' }, 1.2],
  [{ skuName: 'B2s v2 Spot' }, 0.3],
  [{ skuName: 'B2s v2 Low Priority' }, 0.2],
  [{ type: 'Reservation', reservationTerm: '1 Year' }, 5000],
  [{ type: 'DevTestConsumption' }, 0.9],
  [{ effectiveStartDate: '2021-11-01T00:00:00Z' }, 1.5],
  [{ effectiveStartDate: '2999-01-01T00:00:00Z' }, 4],
  [{}, 1],
];

const ROWS = Object.entries({ eastus: 0.0832, westus: 0.0992 }).flatMap(([armRegionName, price]) =>
  VARIANTS.map(([variant, factor]) => ({
    ...{ currencyCode: 'USD', tierMinimumUnits: 0, retailPrice: price * factor, unitPrice: price * factor },
    ...{ armRegionName, armSkuName: 'Standard_B2s_v2', productName: LINUX, skuName: 'B2s v2' },
    ...{ serviceName: 'Virtual Machines', serviceFamily: 'Compute', unitOfMeasure: '1 Hour', type: 'Consumption' },
    ...{ effectiveStartDate: '2023-10-01T00:00:00Z', isPrimaryMeterRegion: true },
    ...variant,
  })),
);

/** The filter's `priceType` is a row's `type`. */
const FILTERS = {
  serviceName: 'serviceName',
  armRegionName: 'armRegionName',
  armSkuName: 'armSkuName',
  priceType: 'type',
};

export const azure = {
  name: 'azure',
  addresses: (url) => ({ MUSTER_AZURE_PRICES_URL: url }),

  answer({ path, query }, { url }) {
    if (path !== '/api/retail/prices') return undefined;
    const filter = query.get('$filter') ?? '';
    const terms = filter.split(' and ').map((term) => /^(\w+) eq '([^']*)'$/.exec(term) ?? []);
    if (terms.some(([, field]) => !FILTERS[field]))
      return reply(400, { Error: { Code: 'BadRequest', Message: 'Invalid OData parameters supplied' } });
    const rows = ROWS.filter((row) => terms.every(([, field, value]) => row[FILTERS[field]] === value));
    const end = Number(query.get('$skip') ?? 0) + PAGE;
    const Items = rows.slice(end - PAGE, end);
    const NextPageLink = end < rows.length ? `${url}${path}?$filter=${encodeURIComponent(filter)}&$skip=${end}` : null;
    const customer = { BillingCurrency: 'USD', CustomerEntityId: 'Default', CustomerEntityType: 'Retail' };
    return reply(200, { ...customer, Items, NextPageLink, Count: Items.length });
  },
};
