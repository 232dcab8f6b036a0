import { failure, filtered, PROJECT, pageOf, ZONE } from '../google/api.ts';
import { google as compute } from '../google/index.ts';
import { reply, TOKEN } from '../server.ts';

// From google/cloud/billing/v1/cloud_catalog.proto, and Compute Engine's machineTypes.aggregatedList.

const SERVICE = 'services/6F81-5844-456A';
const AMERICAS = ['us-central1', 'us-east1', 'us-west1'];

const SKUS = [
  ['Spot Preemptible E2 Instance Core running in Americas', 0.006, AMERICAS, 'Preemptible'],
  ['Commitment v1: E2 Cpu in Americas for 1 Year', 0.013, AMERICAS, 'Commit1Yr'],
  ['E2 Custom Instance Core running in Americas', 0.0229, AMERICAS],
  ['E2 Instance Core running in Frankfurt', 0.028, ['europe-west3']],
  ['E2 Instance Core running in Americas', 0.02181159, AMERICAS],
  ['N2D AMD Sole Tenancy Instance Core running in Americas', 0.03, AMERICAS],
  ['N2D AMD Instance Core running in Americas', 0.027502, AMERICAS],
  ['N2D AMD Instance Ram running in Americas', 0.003686, AMERICAS],
  ['E2 Instance Ram running in Americas', 0.00292353, AMERICAS],
].map(([description, price, serviceRegions, usageType = 'OnDemand'], at) => {
  const [resourceGroup, usageUnit] = description.includes(' Ram ') ? ['RAM', 'GiBy.h'] : ['CPU', 'h'];
  const unitPrice = { currencyCode: 'USD', units: '0', nanos: Math.round(price * 1e9) };
  const pricingExpression = { usageUnit, displayQuantity: 1, tieredRates: [{ startUsageAmount: 0, unitPrice }] };
  return {
    id: String(at + 1),
    sku: {
      ...{ name: `${SERVICE}/skus/0000-0000-000${at}`, skuId: `0000-0000-000${at}`, description, serviceRegions },
      category: { serviceDisplayName: 'Compute Engine', resourceFamily: 'Compute', resourceGroup, usageType },
      pricingInfo: [{ pricingExpression, currencyConversionRate: 1, effectiveTime: '2026-01-01T00:00:00Z' }],
    },
  };
});

const TYPES = [
  { id: '334002', name: 'e2-small', guestCpus: 2, memoryMb: 2048, isSharedCpu: true },
  { id: '335002', name: 'e2-standard-2', guestCpus: 2, memoryMb: 8192, isSharedCpu: false },
  { id: '812004', name: 'n2d-highmem-4', guestCpus: 4, memoryMb: 32_768, isSharedCpu: false },
];

function listSkus({ query }) {
  if (Number(query.get('pageSize')) > 5000) return failure(400, 'badRequest', 'The page size is too large.');
  const { items, nextPageToken = '' } = pageOf(SKUS, query);
  return reply(200, { skus: items.map(({ sku }) => sku), nextPageToken });
}

function listTypes({ query }) {
  const none = { warning: { code: 'NO_RESULTS_ON_PAGE' } };
  const machineTypes = filtered(TYPES, query);
  const page = query.has('pageToken')
    ? { items: { [`zones/${ZONE}`]: machineTypes.length > 0 ? { machineTypes } : none } }
    : { items: { 'zones/asia-east1-a': none }, nextPageToken: 'more' };
  return reply(200, { kind: 'compute#machineTypeAggregatedList', ...page });
}

const ROUTES = { [`/v1/${SERVICE}/skus`]: listSkus, [`/compute/v1/${PROJECT}/aggregated/machineTypes`]: listTypes };

export const google = {
  ...compute,
  addresses: (url) => ({ ...compute.addresses(url), GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT: `${url}/v1/` }),

  answer(request, world) {
    const route = ROUTES[request.path];
    if (!route) return compute.answer(request, world);
    return request.headers.authorization === `Bearer ${TOKEN}`
      ? route(request)
      : failure(401, 'authError', 'No token.');
  },
};
