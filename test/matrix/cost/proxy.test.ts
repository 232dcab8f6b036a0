import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../../src/lib/package-root.ts';
import { aws } from '../../support/clouds/prices/aws.ts';
import { standIn } from '../../support/clouds/server.ts';
import { startProxiedNetwork } from '../../support/proxy/index.ts';

const ASKING = `
  import { PRICE_APIS } from '${packagePath('dist/src/clouds/api/pricing/apis.js')}';
  import { useProxy } from '${packagePath('dist/src/http/use-proxy.js')}';
  useProxy(process.env);
  const account = { ...JSON.parse(process.env.ACCOUNT), signal: new AbortController().signal };
  const rateOf = await PRICE_APIS.aws.open(account, PRICE_APIS.aws.address(account));
  const { monthly } = await rateOf({ size: 't3.small', region: 'eu-west-1' });
  process.stdout.write(monthly.toFixed(2), () => process.exit());`;

test('a signed request for a price goes through the proxy', async () => {
  const network = await startProxiedNetwork();
  onTestFinished(() => network.stop());
  const world = await standIn(aws, [], onTestFinished);
  const address = await network.publish('prices', new URL(world.url).port);
  const account = { ...world.account(aws.addresses(address)), loopbackOnly: false };
  const proxy = await network.proxy();

  const env = network.env({ HTTPS_PROXY: proxy.address, ACCOUNT: JSON.stringify(account) });
  expect((await execa(process.execPath, ['--input-type=module', '--eval', ASKING], { env })).stdout).toBe('16.64');
  expect(new Set(proxy.asked)).toEqual(new Set(['CONNECT prices.muster.test']));
});
