import { pnap as servers } from '../pnap.ts';
import { reply, TOKEN } from '../server.ts';

// From the OpenAPI description of phoenixNAP's billing API.

const plansIn = (location, price) => [
  { sku: `${location}-1`, location, pricingModel: 'ONE_MONTH_RESERVATION', price: price * 600, priceUnit: 'MONTH' },
  { sku: `${location}-2`, location, pricingModel: 'HOURLY', price, priceUnit: 'HOUR' },
];
const PRODUCTS = [
  { productCode: 's1.c1.small', productCategory: 'SERVER', plans: [...plansIn('PHX', 0.08), ...plansIn('NLD', 0.1)] },
  { productCode: 's1.c1.medium', productCategory: 'SERVER', plans: plansIn('PHX', 0.22) },
  { productCode: 'windows/srv2019std', productCategory: 'OPERATING_SYSTEM', plans: plansIn('PHX', 0.05) },
];

export const pnap = {
  ...servers,
  addresses: (url) => ({ ...servers.addresses(url), MUSTER_PNAP_BILLING_URL: `${url}/billing/v1` }),

  answer(request, world) {
    const { path, query, headers } = request;
    if (path !== '/billing/v1/products' || headers.authorization !== `Bearer ${TOKEN}`)
      return servers.answer(request, world);
    const allows = (name, value) => (query.get(name) ?? value) === value;
    // The description does not say that `location` also narrows a product's plans.
    const found = PRODUCTS.filter(
      ({ productCode, productCategory, plans }) =>
        allows('productCode', productCode) &&
        allows('productCategory', productCategory) &&
        plans.some(({ location }) => allows('location', location)),
    );
    return reply(200, found);
  },
};
