import { describe, expect, onTestFinished, test } from 'vitest';
import { PRICE_APIS } from '../../../src/clouds/api/pricing/apis.ts';
import { CLOUDS } from '../../support/clouds/clouds.ts';
import { digitalocean } from '../../support/clouds/digitalocean/index.ts';
import { linode } from '../../support/clouds/linode.ts';
import { aws, DENIED, THROTTLED } from '../../support/clouds/prices/aws.ts';
import { azure } from '../../support/clouds/prices/azure.ts';
import { google } from '../../support/clouds/prices/google.ts';
import { oracle } from '../../support/clouds/prices/oracle.ts';
import { pnap } from '../../support/clouds/prices/pnap.ts';
import { reply, standIn } from '../../support/clouds/server.ts';

async function priceList(cloud) {
  const world = await standIn(cloud, [], onTestFinished);
  const api = PRICE_APIS[cloud.name];
  async function rateOf(size, region, env) {
    const account = world.account(env);
    return (await api.open(account, api.address(account)))({ size, region });
  }
  return Object.assign(world, { rateOf });
}

const PRICED = [
  [aws, 't3.small', 'eu-west-1', 16.64],
  [aws, 't3.medium', 'us-east-1', 30.37],
  [azure, 'Standard_B2s_v2', 'westus', 72.42],
  [google, 'e2-small', 'us-central1', 12.23],
  [google, 'e2-standard-2', 'us-east1', 48.92],
  [google, 'n2d-highmem-4', 'us-central1', 166.41],
  [oracle, 'VM.Standard.E5.Flex/1/4', '', 27.74],
  [oracle, 'VM.Standard.A1.Flex/4/24', '', 55.48],
  [digitalocean, 's-4vcpu-8gb', '', 48],
  [linode, 'g6-standard-2', 'us-ord', 24],
  [linode, 'g6-standard-2', 'id-cgk', 28.8],
  [linode, 'g7-premium-2', 'us-ord', 43.8],
  [pnap, 's1.c1.small', 'NLD', 73],
].map(([cloud, size, region, monthly]) => ({ cloud, size, region, monthly }));
const ONE_EACH = [...new Map(PRICED.map((each) => [each.cloud, each])).values()];

test.for(PRICED)('$cloud.name prices $size in $region at $monthly', async ({ cloud, size, region, monthly }) => {
  const { rateOf } = await priceList(cloud);
  expect(await rateOf(size, region)).toEqual({ monthly: expect.closeTo(monthly, 2), currency: 'USD' });
});

test.for([
  { cloud: aws, size: 'mac2.metal', region: 'us-east-1' },
  { cloud: aws, size: 't3.small', region: 'sa-east-1' },
  { cloud: azure, size: 'Standard_B9', region: 'westus' },
  { cloud: google, size: 'e2-small', region: 'europe-west3' },
  { cloud: google, size: 'e2-standard-3', region: 'us-central1' },
  { cloud: google, size: 'e2-custom-2-4096', region: 'us-central1' },
  { cloud: oracle, size: 'VM.Standard.E4.Flex/1/4', region: '' },
  { cloud: oracle, size: 'VM.Standard.E5.Flex', region: '' },
  { cloud: digitalocean, size: 'c-4', region: '' },
  { cloud: linode, size: 'g9-odd', region: 'us-ord' },
  { cloud: pnap, size: 's1.c1.medium', region: 'NLD' },
])('$cloud.name has no price, and not zero, for $size in $region', async ({ cloud, size, region }) => {
  expect(await (await priceList(cloud)).rateOf(size, region)).toBeUndefined();
});

test.for(ONE_EACH)('a page that is no price list is an error on $cloud.name', async ({ cloud, size, region }) => {
  const world = await priceList(cloud);
  world.interfere = ({ path }) => (path === '/token' ? undefined : { ...reply(200), text: '<html>Sign in</html>' });
  await expect(world.rateOf(size, region)).rejects.toThrow('sent a reply that Muster cannot read');
});

test.for(ONE_EACH.filter(({ cloud }) => cloud.wrongCredentials))(
  'wrong credentials are an error on $cloud.name',
  async ({ cloud, size, region }) => {
    const { rateOf } = await priceList(cloud);
    await expect(rateOf(size, region, cloud.wrongCredentials)).rejects.toThrow("the broker's credentials");
  },
);

describe('AWS', () => {
  test('prices a Chinese region in yuan', async () => {
    const { rateOf } = await priceList({ ...aws, scope: { region: 'cn-north-1' } });
    expect(await rateOf('t3.small', 'cn-north-1')).toEqual({ monthly: 146, currency: 'CNY' });
  });

  test('is asked again when it throttles, and not when it denies', async () => {
    const world = await priceList(aws);
    const faults = [DENIED, THROTTLED];
    world.interfere = () => faults.shift();
    await expect(world.rateOf('t3.small', 'eu-west-1')).rejects.toThrow('the permissions on this cloud');
    expect(world.exchanges).toHaveLength(1);
    expect(await world.rateOf('t3.small', 'eu-west-1')).toBeDefined();
  });
});

// Choosing an address contacts nothing.
describe('the price address', () => {
  const LOCAL = 'http://127.0.0.1:1';
  const addressOf = (name, env, loopbackOnly = false, region = 'eu-west-1') =>
    PRICE_APIS[name].address({ env, scope: { region }, loopbackOnly });

  test.for(Object.keys(PRICE_APIS))('of %s is public by default, and there is none under loopbackOnly', (name) => {
    expect(addressOf(name, {})).toMatch(/^https:\/\/[a-z]/);
    expect(addressOf(name, {}, true)).toBeUndefined();
  });

  test.for(ONE_EACH)('that a broker gives for $cloud.name must be on loopback under loopbackOnly', ({ cloud }) => {
    expect(addressOf(cloud.name, cloud.addresses('https://prices.invalid'), true)).toBeUndefined();
  });

  const overrides = [
    ...CLOUDS.flatMap(({ name, addresses }) => Object.entries(addresses(LOCAL)).map((each) => [name, ...each])),
    ['aws', 'AWS_ENDPOINT_URL', LOCAL],
    ['aws', 'AWS_ENDPOINT_URL_EC2', LOCAL],
    ['azure', 'ARM_METADATA_HOSTNAME', '127.0.0.1:1'],
    ['azure', 'ARM_ENVIRONMENT', 'china'],
  ];
  test.for(overrides)('of %s is not the public one for a broker with %s', ([name, variable, value]) => {
    expect([undefined, LOCAL]).toContain(addressOf(name, { [variable]: value }));
  });

  test("of AWS is in the broker's partition, or there is none", () => {
    const regions = ['cn-north-1', 'us-gov-west-1', 'eusc-de-east-1'];
    expect(regions.map((region) => addressOf('aws', {}, false, region))).toEqual([
      'https://api.pricing.cn-northwest-1.amazonaws.com.cn',
      undefined,
      undefined,
    ]);
  });
});
