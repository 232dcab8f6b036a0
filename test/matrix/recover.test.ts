import { expect, test } from 'vitest';
import { terminateInstance } from '../../src/sandbox/aws-console.ts';
import { faultInstallation } from '../faults/installation.ts';
import { aws } from '../sandbox/support.ts';
import { eventually } from '../support/installation.ts';
import { descendantsOf, killWithChildren } from '../support/processes.ts';

const site = faultInstallation({ lease: '15s' });
const TIMEOUT_MS = 600_000;

async function inMoto(name) {
  const filter = (by, value, number = 1) => ({ [`Filter.${number}.Name`]: by, [`Filter.${number}.Value.1`]: value });
  const alive = { ...filter('tag:muster-deployment', name), ...filter('instance-state-name', 'running', 2) };
  const own = (names) => names.filter((each) => each.startsWith(`muster-${name}-`));
  return {
    instances: (await aws(site.info, 'DescribeInstances', alive))('instanceId').sort(),
    keyPairs: own((await aws(site.info, 'DescribeKeyPairs'))('keyName')),
    groups: own((await aws(site.info, 'DescribeSecurityGroups'))('groupName')),
  };
}

const idsOn = (answer) => answer.data.machines.map(({ instanceId }) => instanceId).sort();

/** The provider waits ten seconds before it first looks at a new instance, so the kill comes well before it is saved. */
async function killOnceMotoHas(count, name, worker) {
  await eventually(async () => expect((await inMoto(name)).instances).toHaveLength(count), TIMEOUT_MS / 2);
  await killWithChildren(worker);
  return (await inMoto(name)).instances;
}

test.each(['terraform', 'opentofu'])(
  'on %s, what a killed apply made in AWS is recovered, and a destroy leaves nothing',
  async (engine) => {
    const [name, terraform] = [`on-${engine}`, { engine }];
    const doomed = await site.worker({ terraform, disk: engine });
    const run = await site.begin(`create ${name} broker=aws count=2`);
    const made = await killOnceMotoHas(2, name, doomed);
    await site.untilCard(run, `Interrupted: create ${name}`);
    expect(await site.inState(name)).not.toContain(`${name}-1`);

    const next = await site.worker({ terraform });
    const recovered = await site.expectSaid(`recover ${name}`, 'succeeded');
    expect(idsOn(recovered)).toEqual(made);
    expect(recovered.text).not.toMatch(/could not|no place/);
    expect((await site.services.deployments.get(name)).resources).toHaveLength(4);

    // Now the state has a dead instance at the very address where the killed apply makes a new one.
    await terminateInstance(site.info, made[0]);
    const repair = await site.begin(`update ${name}`);
    const remade = await killOnceMotoHas(2, name, next);
    await site.worker({ terraform, disk: 'last' });
    expect((await site.outcome(repair)).status).toBe('interrupted');
    expect(idsOn(await site.expectSaid(`recover ${name}`, 'succeeded'))).toEqual(remade);

    const finished = await site.expectSaid(`update ${name}`, 'succeeded');
    expect(idsOn(finished)).toEqual(remade);
    expect(finished.data.machines).toMatchObject([{ joined: true }, { joined: true }]);
    expect(await inMoto(name)).toMatchObject({ keyPairs: [expect.any(String)], groups: [expect.any(String)] });

    await site.approved(`destroy ${name}`);
    expect(await inMoto(name)).toEqual({ instances: [], keyPairs: [], groups: [] });
  },
  TIMEOUT_MS,
);

test(
  'a provider that is killed mid-apply calls for recover, although Terraform exits in good order',
  async () => {
    const worker = await site.worker();
    const run = await site.begin('create headless broker=aws');
    await eventually(async () => expect((await inMoto('headless')).instances).toHaveLength(1), TIMEOUT_MS / 2);
    const provider = descendantsOf(worker.pid).find(({ args }) => args[0].includes('terraform-provider-aws'));
    process.kill(provider.pid, 'SIGKILL');

    expect((await site.outcome(run)).text).toMatch(/Failed: create headless.*recover headless/s);
    const recovered = await site.expectSaid('recover headless', 'succeeded');
    expect(idsOn(recovered)).toEqual((await inMoto('headless')).instances);
  },
  TIMEOUT_MS,
);
