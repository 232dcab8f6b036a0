import { z } from 'zod';
import { entryOf } from '../../../config/config.ts';
import { googleAuth } from '../google/auth.ts';
import { connect, projectOf } from '../google/google.ts';
import { Http } from '../http.ts';
import { linkedPages } from '../pages.ts';
import { hourlyRate, onlyAmount, type PriceApi, priceAddress } from './pricing.ts';

const TITLE = 'Google Cloud Billing Catalog';
const API_URL = 'https://cloudbilling.googleapis.com/v1';
const OVERRIDES = /^(GOOGLE_\w+_CUSTOM_ENDPOINT|MUSTER_GOOGLE_TOKEN_URL)$/;
const COMPUTE_ENGINE = 'services/6F81-5844-456A';
const PAGE_SIZE = 5000;
/** The sizes whose whole price is their cores and memory. Others have GPUs, local disks or premiums. */
const PLAIN_SIZE = /^([cent]\d[a-z]?)-(micro|small|medium|(standard|highcpu|highmem)-\d+)$/;
/** These show two cores, and are billed for a part of one. */
const SHARED_CORES: Record<string, number> = { 'e2-micro': 0.25, 'e2-small': 0.5, 'e2-medium': 1 };
/** Only its description says what a SKU is for. */
const PLAIN_SKU = /^(\w+) (?:(?:AMD|Arm|Predefined) )?Instance (Core|Ram) running in /;

/** A field that is zero may be left out, and `units` is a string. */
const money = z
  .object({ units: z.coerce.number().default(0), nanos: z.number().default(0) })
  .transform(({ units, nanos }) => units + nanos / 1e9);
const pricingExpression = z.object({ tieredRates: z.array(z.object({ unitPrice: money.optional() })).default([]) });
const sku = z
  .object({
    skuId: z.string(),
    description: z.string().default(''),
    category: z.object({ usageType: z.string().optional() }).optional(),
    serviceRegions: z.array(z.string()).default([]),
    pricingInfo: z.array(z.object({ pricingExpression })).default([]),
  })
  .transform(({ skuId: id, description, category, serviceRegions: regions, pricingInfo }) => {
    const [, family, part] = (category?.usageType === 'OnDemand' && PLAIN_SKU.exec(description)) || [];
    const hourly = pricingInfo.at(-1)?.pricingExpression.tieredRates.at(-1)?.unitPrice;
    return { id, family: family?.toLowerCase(), part, regions, hourly };
  });
const skuPage = z.object({ skus: z.array(sku).default([]), nextPageToken: z.string().optional() });

const machineType = z.object({ id: z.string(), guestCpus: z.number(), memoryMb: z.number() });
const typePage = z.object({
  items: z.record(z.string(), z.object({ machineTypes: z.array(machineType).default([]) })).default({}),
  nextPageToken: z.string().optional(),
});

const query = (fields: Record<string, string>, pageToken?: string) =>
  new URLSearchParams({ ...fields, ...(pageToken && { pageToken }) });

export const google: PriceApi = {
  title: TITLE,
  region: /^[a-z]+-[a-z]+\d+/,
  address: (account) => priceAddress(account, 'GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT', API_URL, OVERRIDES),

  async open(account, address) {
    const catalog = new Http(account, { title: TITLE, address, authorize: googleAuth(account) });
    const compute = connect(account);
    // The catalog has no filter.
    const skus = await linkedPages(TITLE, async (token) => {
      const fields = { currencyCode: 'USD', pageSize: String(PAGE_SIZE) };
      const reply = await catalog.get(`${COMPUTE_ENGINE}/skus?${query(fields, token)}`, skuPage);
      return { items: reply.skus.filter(({ family }) => family), next: reply.nextPageToken };
    });

    return async ({ size, region }) => {
      const family = PLAIN_SIZE.exec(size)?.[1];
      const own = skus.filter((each) => each.family === family && each.regions.includes(region));
      const priceOf = (part: string) => onlyAmount(own.map((each) => (each.part === part ? each.hourly : undefined)));
      const [core, gigabyte] = [priceOf('Core'), priceOf('Ram')];
      if (!core || !gigabyte) return undefined;
      const [type] = await linkedPages(TITLE, async (token) => {
        const path = `${projectOf(account)}/aggregated/machineTypes?${query({ filter: `name eq ${size}` }, token)}`;
        const { items, nextPageToken } = await compute.get(path, typePage);
        return { items: Object.values(items).flatMap((zone) => zone.machineTypes), next: nextPageToken };
      });
      if (!type) return undefined;
      return hourlyRate((entryOf(SHARED_CORES, size) ?? type.guestCpus) * core + (type.memoryMb / 1024) * gigabyte);
    };
  },
};
