import { z } from 'zod';
import { entryOf } from '../../../config/config.ts';
import { Http } from '../http.ts';
import { hourlyRate, type PriceApi, priceAddress } from './pricing.ts';

const TITLE = "Oracle's price list";
const API_URL = 'https://apexapps.oracle.com/pls/apex/cetools/api/v1';
/** The part numbers of an OCPU and of a gigabyte of memory. The list does not name shapes. */
const PARTS: Record<string, [string, string]> = {
  'VM.Standard.A1.Flex': ['B93297', 'B93298'],
  'VM.Standard.E4.Flex': ['B93113', 'B93114'],
  'VM.Standard.E5.Flex': ['B97384', 'B97385'],
  'VM.Standard.E6.Flex': ['B111129', 'B111130'],
  'VM.Standard3.Flex': ['B94176', 'B94177'],
  'VM.Optimized3.Flex': ['B93311', 'B93312'],
};

const byCurrency = z
  .array(z.object({ currencyCode: z.string(), prices: z.array(z.object({ model: z.string(), value: z.number() })) }))
  .default([]);
/** Oracle's own client reads an item's prices under either name. */
const products = z.object({
  items: z.array(z.object({ partNumber: z.string(), prices: byCurrency, currencyCodeLocalizations: byCurrency })),
});

export const oracle: PriceApi = {
  title: TITLE,
  region: 'same',
  address: (account) => priceAddress(account, 'MUSTER_ORACLE_PRICES_URL', API_URL, /CLIENT_HOST_OVERRIDES$/),

  async open(account, address) {
    const http = new Http(account, { title: TITLE, address });
    /** A part with a free allowance has a first tier at zero. The allowance is the tenancy's, so it is left out. */
    async function hourly(part: string): Promise<number> {
      const { items } = await http.get(`products/?partNumber=${part}&currencyCode=USD`, products);
      const tiers = items
        .flatMap((item) => (item.partNumber === part ? [...item.prices, ...item.currencyCodeLocalizations] : []))
        .flatMap(({ currencyCode, prices }) => (currencyCode === 'USD' ? prices : []));
      return Math.max(0, ...tiers.map(({ model, value }) => (model === 'PAY_AS_YOU_GO' ? value : 0)));
    }

    return async ({ size }) => {
      const [shape = '', cores, gigabytes] = size.split('/');
      const parts = entryOf(PARTS, shape);
      if (!parts || !gigabytes) return undefined;
      const [core, gigabyte] = await Promise.all(parts.map(hourly));
      return hourlyRate(core && gigabyte && core * Number(cores) + gigabyte * Number(gigabytes));
    };
  },
};
