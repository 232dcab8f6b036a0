import { createHash, createHmac } from 'node:crypto';
import { PAGE, reply, SECRET } from '../server.ts';

// From the service model pricing-2017-10-15 and its GetProducts example, and the Signature Version 4 reference.

const failure = (__type, Message) => reply(400, { __type, Message }, { 'content-type': 'application/x-amz-json-1.1' });
export const DENIED = failure('AccessDeniedException', 'User is not authorized to perform: pricing:GetProducts');
export const THROTTLED = failure('ThrottlingException', 'Rate exceeded');

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();

/** Returns the region that a request was signed for, if its signature is right. */
function signedRegion({ method, path, headers, body }, secret) {
  const [, scope, names, signature] =
    /^AWS4-HMAC-SHA256 Credential=\w+\/(\d{8}\/[\w-]+\/pricing\/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization,
    ) ?? [];
  if (!names?.includes('host')) return undefined;
  const signed = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, path, '', signed.join(''), names, sha256(body)].join('\n');
  const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  const key = scope.split('/').reduce(hmac, `AWS4${secret}`);
  return hmac(key, text).toString('hex') === signature ? scope.split('/')[1] : undefined;
}

const LINUX = { operatingSystem: 'Linux', operation: 'RunInstances', preInstalledSw: 'NA' };
const PLAIN = { ...LINUX, tenancy: 'Shared', capacitystatus: 'Used', marketoption: 'OnDemand' };
/** Each with its price as a multiple of the plain one. */
const VARIANTS = [
  [{ operatingSystem: 'Windows', operation: 'RunInstances:0002' }, 2],
  [{ preInstalledSw: 'SQL Web', operation: 'RunInstances:0200' }, 3],
  [{ tenancy: 'Dedicated' }, 1.1],
  [{ capacitystatus: 'AllocatedCapacityReservation' }, 0],
  [{ marketoption: 'CapacityBlock' }, 0],
  [{}, 1],
];
const HOURLY = {
  'us-east-1': { 't3.small': 0.0208, 't3.medium': 0.0416, 'mac2.metal': 0 },
  'eu-west-1': { 't3.small': 0.0228, 't3.medium': 0.0456 },
  'cn-north-1': { 't3.small': 0.2 },
};

function* productsOf(hourly) {
  for (const [regionCode, sizes] of Object.entries(hourly)) {
    for (const [instanceType, price] of Object.entries(sizes)) {
      for (const [at, [variant, factor]] of VARIANTS.entries()) {
        const sku = sha256(`${regionCode}${instanceType}${at}`).slice(0, 16).toUpperCase();
        const term = (code, amount) => {
          const pricePerUnit = { [regionCode.startsWith('cn-') ? 'CNY' : 'USD']: amount.toFixed(10) };
          const dimension = { unit: 'Hrs', beginRange: '0', endRange: 'Inf', appliesTo: [], pricePerUnit };
          return { [`${sku}.${code}`]: { sku, priceDimensions: { [`${sku}.${code}.6YS6EN2CT7`]: dimension } } };
        };
        const attributes = { servicecode: 'AmazonEC2', regionCode, instanceType, ...PLAIN, ...variant };
        yield {
          product: { productFamily: 'Compute Instance', sku, attributes },
          serviceCode: 'AmazonEC2',
          terms: { OnDemand: term('JRTCKXETXF', price * factor), Reserved: term('4NA7Y494T4', price * factor * 0.6) },
        };
      }
    }
  }
}

export const aws = {
  name: 'aws',
  scope: { region: 'eu-west-1' },
  credentials: { AWS_ACCESS_KEY_ID: 'muster', AWS_SECRET_ACCESS_KEY: SECRET },
  wrongCredentials: { AWS_SECRET_ACCESS_KEY: 'the-wrong-secret' },
  addresses: (url) => ({ AWS_ENDPOINT_URL_PRICING: url }),

  answer(request, { hourly = HOURLY, secret = SECRET }) {
    const region = signedRegion(request, secret);
    if (!['us-east-1', 'cn-northwest-1'].includes(region)) return DENIED;
    const { 'x-amz-target': target, 'content-type': type } = request.headers;
    if (target !== 'AWSPriceListService.GetProducts' || type !== 'application/x-amz-json-1.1')
      return failure('UnknownOperationException');
    const { ServiceCode, Filters = [], MaxResults = 100, NextToken = '0' } = JSON.parse(request.body);
    if (ServiceCode !== 'AmazonEC2' || MaxResults > 100 || Filters.some(({ Type }) => Type !== 'TERM_MATCH'))
      return failure('InvalidParameterException', 'Input parameters are invalid.');

    // A page may be empty and still have a token.
    const all = [...productsOf(hourly)].filter(
      ({ product }) => product.attributes.regionCode.startsWith('cn-') === region.startsWith('cn-'),
    );
    const end = Number(NextToken) + Math.min(MaxResults, PAGE * VARIANTS.length);
    const PriceList = all
      .slice(Number(NextToken), end)
      .filter(({ product }) => Filters.every(({ Field, Value }) => product.attributes[Field] === Value))
      .map((each) => JSON.stringify(each));
    return reply(200, { FormatVersion: 'aws_v1', PriceList, ...(end < all.length && { NextToken: String(end) }) });
  },
};
