import { z } from 'zod';
import { Http } from '../http.ts';
import { linkedPages } from '../pages.ts';
import { hourlyRate, onlyAmount, type PriceApi, priceAddress } from './pricing.ts';

const TITLE = 'Azure Retail Prices';
const OVERRIDES = /^(MUSTER_AZURE_\w+_URL|ARM_METADATA_HOSTNAME)$/;
/** These have the same size, region, service and price type as the plain Linux machine. */
const OTHER_PRODUCTS = /\b(Win(dows)?|Cloud ?Services|Spot|Low Priority)\b/i;

const item = z
  .object({
    productName: z.string(),
    skuName: z.string(),
    currencyCode: z.string(),
    retailPrice: z.number(),
    unitOfMeasure: z.string(),
    effectiveStartDate: z.coerce.date(),
  })
  // One meter may have several rows, so only the whole row identifies it.
  .transform((row) => ({ ...row, id: JSON.stringify(row) }));
const page = z.object({ Items: z.array(item), NextPageLink: z.string().nullish() });

export const azure: PriceApi = {
  title: TITLE,
  region: /^[a-z]+\d?$/,
  address(account) {
    // Another company runs Azure in China, and its prices are not in this list.
    const publicAddress = /^china$/i.test(account.env.ARM_ENVIRONMENT ?? '') ? undefined : 'https://prices.azure.com';
    return priceAddress(account, 'MUSTER_AZURE_PRICES_URL', publicAddress, OVERRIDES);
  },

  async open(account, address) {
    const http = new Http(account, { title: TITLE, address });
    return async ({ size, region }) => {
      const wanted = {
        serviceName: 'Virtual Machines',
        priceType: 'Consumption',
        armRegionName: region,
        armSkuName: size,
      };
      const filter = Object.entries(wanted).map(([field, value]) => `${field} eq '${value}'`);
      const first = `api/retail/prices?$filter=${encodeURIComponent(filter.join(' and '))}`;
      const rows = await linkedPages(TITLE, async (link = first) => {
        const { Items, NextPageLink } = await http.get(link, page);
        return { items: Items, next: NextPageLink };
      });
      const inEffect = rows
        .filter(({ productName, skuName }) => !OTHER_PRODUCTS.test(`${productName} ${skuName}`))
        .filter((row) => row.unitOfMeasure === '1 Hour' && +row.effectiveStartDate <= Date.now());
      const newest = Math.max(...inEffect.map((row) => +row.effectiveStartDate));
      const current = inEffect.filter((row) => +row.effectiveStartDate === newest);
      return hourlyRate(onlyAmount(current.map((row) => row.retailPrice)), current[0]?.currencyCode);
    };
  },
};
