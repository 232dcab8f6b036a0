import { z } from 'zod';
import { API_URL, connect, listAll, PAGE_SIZE, paged } from '../digitalocean/digitalocean.ts';
import { monthlyRate, type PriceApi, priceAddress } from './pricing.ts';

const size = z
  .object({ slug: z.string(), price_monthly: z.number() })
  .transform(({ slug, price_monthly }) => ({ id: slug, rate: monthlyRate(price_monthly) }));
const sizePage = paged.extend({ sizes: z.array(size) });

export const digitalocean: PriceApi = {
  title: "DigitalOcean's sizes",
  region: 'same',
  address: (account) => priceAddress(account, 'DIGITALOCEAN_API_URL', API_URL),

  async open(account) {
    const sizes = await listAll(connect(account), `v2/sizes?per_page=${PAGE_SIZE}`, sizePage, (page) => page.sizes);
    return async (product) => sizes.find(({ id }) => id === product.size)?.rate;
  },
};
