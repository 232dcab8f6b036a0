import { z } from 'zod';
import { parseJson } from '../../../lib/json.ts';
import { requirePackage } from '../../../lib/require-package.ts';
import { requireScopeSetting } from '../account.ts';
import type { CloudAccount } from '../api.ts';
import { awsFailure } from '../aws/aws.ts';
import { type Authorize, Http } from '../http.ts';
import { linkedPages } from '../pages.ts';
import { hourlyRate, onlyAmount, type PriceApi, priceAddress } from './pricing.ts';

const TITLE = 'AWS Price List';
const PAGE_SIZE = 100;
/** Without these, a size has products for other systems, licences, tenancies and capacity reservations too. */
const PLAIN_LINUX = { operation: 'RunInstances', tenancy: 'Shared', capacitystatus: 'Used', marketoption: 'OnDemand' };

/** One endpoint has the prices of a whole partition. GovCloud and the other partitions have none. */
function endpointOf(account: CloudAccount) {
  const region = requireScopeSetting(account, 'region');
  if (region.startsWith('cn-'))
    return { region: 'cn-northwest-1', url: 'https://api.pricing.cn-northwest-1.amazonaws.com.cn', currency: 'CNY' };
  const isPublic = /^[a-z]{2}-[a-z]+-\d+$/.test(region) && account.env.AWS_USE_FIPS_ENDPOINT !== 'true';
  const url = isPublic ? 'https://api.pricing.us-east-1.amazonaws.com' : undefined;
  return { region: 'us-east-1', url, currency: 'USD' };
}

const dimension = z.object({ unit: z.string(), pricePerUnit: z.record(z.string(), z.coerce.number()) });
const term = z.object({ priceDimensions: z.record(z.string(), dimension) });
const product = z
  .object({
    product: z.object({ sku: z.string() }),
    terms: z.object({ OnDemand: z.record(z.string(), term).default({}) }),
  })
  .transform(({ product, terms }) => ({
    id: product.sku,
    dimensions: Object.values(terms.OnDemand).flatMap(({ priceDimensions }) => Object.values(priceDimensions)),
  }));
/** Each product is JSON inside a string. */
const page = z.object({
  PriceList: z.array(z.string().transform(parseJson).pipe(product)),
  NextToken: z.string().nullish(),
});

async function signer(account: CloudAccount, region: string): Promise<Authorize> {
  const { credentialsOf } = await import('../aws/client.ts');
  const { SignatureV4 }: typeof import('@smithy/signature-v4') = requirePackage('@smithy/signature-v4');
  const { Sha256 }: typeof import('@smithy/core/checksum') = requirePackage('@smithy/core/checksum');
  const given = await credentialsOf(account);
  const credentials =
    typeof given === 'function' ? await given().catch((error) => Promise.reject(awsFailure(account, error))) : given;
  const signature = new SignatureV4({ credentials, region, service: 'pricing', sha256: Sha256 });
  return async ({ method, url: { protocol, host, hostname, pathname: path }, body }) => {
    const headers = {
      host,
      'content-type': 'application/x-amz-json-1.1',
      'x-amz-target': 'AWSPriceListService.GetProducts',
    };
    return (await signature.sign({ method, protocol, hostname, path, headers, body })).headers;
  };
}

export const aws: PriceApi = {
  title: TITLE,
  region: /^[a-z]{2,4}(-[a-z]+)+-\d+/,
  address: (account) => priceAddress(account, 'AWS_ENDPOINT_URL_PRICING', endpointOf(account).url, /^AWS_ENDPOINT_URL/),

  async open(account, address) {
    const { region: signingRegion, currency } = endpointOf(account);
    const http = new Http(account, {
      title: TITLE,
      address,
      authorize: await signer(account, signingRegion),
      isTransient: ({ diagnosis }) => diagnosis.includes('ThrottlingException'),
    });
    return async ({ size, region }) => {
      const wanted = { instanceType: size, regionCode: region, ...PLAIN_LINUX };
      const Filters = Object.entries(wanted).map(([Field, Value]) => ({ Type: 'TERM_MATCH', Field, Value }));
      const request = { ServiceCode: 'AmazonEC2', FormatVersion: 'aws_v1', MaxResults: PAGE_SIZE, Filters };
      const products = await linkedPages(TITLE, async (NextToken) => {
        const reply = await http.post('', page, { ...request, NextToken });
        return { items: reply.PriceList, next: reply.NextToken };
      });
      const hourly = products.flatMap(({ dimensions }) => dimensions).filter(({ unit }) => unit === 'Hrs');
      return hourlyRate(onlyAmount(hourly.map(({ pricePerUnit }) => pricePerUnit[currency])), currency);
    };
  },
};
