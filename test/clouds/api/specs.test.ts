import { expect, onTestFinished, test } from 'vitest';
import { PRICE_APIS } from '../../../src/clouds/api/pricing/apis.ts';
import { digitalocean } from '../../support/clouds/digitalocean/index.ts';
import { firewall, linode } from '../../support/clouds/linode.ts';
import { openApi } from '../../support/clouds/openapi.ts';
import { pnap } from '../../support/clouds/pnap.ts';
import { machine, standIn } from '../../support/clouds/server.ts';

test.skipIf(!process.env.MUSTER_SPECS).for([
  { cloud: digitalocean, file: 'digitalocean.openapi.json', base: '' },
  { cloud: linode, file: 'linode.openapi.yaml', base: '', resources: [['firewall 7', firewall(7)]] },
  { cloud: pnap, file: 'pnap.openapi.yaml', base: '/bmc/v1' },
])(
  'what Muster sends to $cloud.name, and the stand-in answers, fits $file',
  // Linode's description is over 3 MB of YAML.
  { timeout: 120_000 },
  async ({ cloud, file, base, resources }) => {
    const { check } = openApi(file);
    const world = await standIn(cloud, [machine(1), machine(2, { publicIp: null }), machine(3)], onTestFinished);
    world.resources = new Map(resources);
    await world.list();
    await world.setPower(1, 'stopped');
    await world.setPower(1, 'running');
    // phoenixNAP's prices are in another API, with a description of its own.
    const rateOf = cloud !== pnap && (await PRICE_APIS[cloud.name].open(world.account(), world.url));
    if (rateOf) expect(await rateOf({ size: cloud.listed(machine(1)).size, region: '' })).toBeDefined();

    const exchanges = world.exchanges
      .filter(({ path }) => path !== '/token')
      .map((each) => ({ ...each, path: each.path.slice(base.length) }));
    expect(exchanges.flatMap(check)).toEqual([]);
    expect(check({ ...exchanges[0], answer: { status: 200, body: { data: 'wrong' } } })).not.toEqual([]);
  },
);
