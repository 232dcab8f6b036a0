import { z } from 'zod';
import { Http } from '../http.ts';
import { oauth } from '../pnap.ts';
import { hourlyRate, onlyAmount, type PriceApi, priceAddress } from './pricing.ts';

const TITLE = "phoenixNAP's billing API";
const API_URL = 'https://api.phoenixnap.com/billing/v1';

const plan = z.object({ location: z.string(), pricingModel: z.string(), price: z.number(), priceUnit: z.string() });
const products = z.array(z.object({ plans: z.array(plan).default([]) }));

export const pnap: PriceApi = {
  title: TITLE,
  region: /.+/,
  address: (account) => priceAddress(account, 'MUSTER_PNAP_BILLING_URL', API_URL, /^MUSTER_PNAP_\w+_URL$/),

  async open(account, address) {
    const http = new Http(account, { title: TITLE, address, authorize: oauth(account) });
    // This endpoint is not paginated, and names no currency. phoenixNAP bills in US dollars.
    return async ({ size, region }) => {
      const query = new URLSearchParams({ productCategory: 'SERVER', productCode: size, location: region });
      const plans = (await http.get(`products?${query}`, products))
        .flatMap((product) => product.plans)
        .filter((each) => each.location === region && each.pricingModel === 'HOURLY' && each.priceUnit === 'HOUR');
      return hourlyRate(onlyAmount(plans.map(({ price }) => price)));
    };
  },
};
