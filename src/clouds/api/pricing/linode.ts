import { z } from 'zod';
import { API_URL, connect } from '../linode/linode.ts';
import { hourlyRate, monthlyRate, type PriceApi, priceAddress } from './pricing.ts';

const price = z.object({ hourly: z.number().nullish(), monthly: z.number().nullish() });
const type = z.object({ price, region_prices: z.array(price.extend({ id: z.string() })).default([]) });

export const linode: PriceApi = {
  title: "Linode's types",
  region: /.+/,
  address: (account) => priceAddress(account, 'LINODE_URL', API_URL),

  async open(account) {
    const http = connect(account);
    return async ({ size, region }) => {
      const found = await http.find(`linode/types/${encodeURIComponent(size)}`, type);
      const { monthly, hourly } = found?.region_prices.find(({ id }) => id === region) ?? found?.price ?? {};
      return monthlyRate(monthly) ?? hourlyRate(hourly);
    };
  },
};
