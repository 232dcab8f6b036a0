// One real cluster of 3 is made on the AWS broker, and its record is copied 1,000 times into an account that has the
// instances and security groups to match. The quick check is timed as `drift scan`, which has a real worker do the same
// reading, listing and comparing, from the command to its card. The other side is a bare `terraform plan` of the one real
// cluster, in a folder that is already initialised and against an account that holds nothing else: five are timed, and
// their median is scaled up. A proxy counts the calls and times moto's part. Last, drift is planted and must be found.
// The goal is for moto as published. The other figures are from the sandbox's moto, which looks tags up by id.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { EC2 } from '@aws-sdk/client-ec2';
import { execa } from 'execa';
// For its silencing of the SDK's warning about Node 20.
import '../../src/clouds/api/aws/client.ts';
import { AWS_ACCOUNT } from '../../src/sandbox/moto.ts';
import { freePort } from '../../test/support/slack/loopback.ts';
import { duration, figure, median } from '../figure.ts';
import { crowdedAccount } from '../support/crowd.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

const PAGE = 1000;

export async function measure({ rounds, small, report }) {
  const size = small ? 5 : 1000;
  const [few, many] = [await crowdedAccount('few', small ? 2 : 100), await crowdedAccount('many', size)];
  const published = await crowdedAccount('published', size, { isMended: false });
  const configure = ({ brokers }) => {
    for (const { broker, endpoint } of [few, many, published])
      brokers[broker] = { ...brokers.aws, env: { ...brokers.aws.env, AWS_ENDPOINT_URL: endpoint } };
  };
  return inSandbox({ configure, roles: ['bot'] }, async (muster) => {
    try {
      return await compare(muster, { few, many, published }, { rounds, small, report });
    } finally {
      await Promise.all([few.stop(), many.stop(), published.stop()]);
    }
  });
}

async function compare(muster, { few, many, published }, { rounds, small, report }) {
  const healthPort = await freePort();
  await muster.serve('worker', { MUSTER_HEALTH_PORT: String(healthPort) });
  report('making one real cluster');
  // The AWS provider alone waits 10 s for an instance, which a toy run cannot spare.
  await muster.expectSaid(`create specimen count=3 broker=${small ? 'local' : 'aws'}`, 'succeeded');
  const model = await muster.services.deployments.get('specimen');
  report(`copying it ${many.size} times`);
  const [records, plan] = await Promise.all([
    many.fill(muster, model),
    planner(muster),
    few.fill(muster, model),
    published.fill(muster, model),
  ]);

  const ofFew = await cleanCheck(muster, few);
  // The first call waits for moto to load.
  await cleanCheck(muster, many);
  await longestStall(healthPort);
  let plansLeft = small ? 1 : 5;
  const {
    check: checks,
    published: onPublished,
    plan: byRound,
  } = await sideBySide(
    { rounds, report },
    {
      check: () => cleanCheck(muster, many),
      published: () => cleanCheck(muster, published),
      async plan(round) {
        const times = [];
        for (let turns = Math.ceil(plansLeft / (rounds - round + 1)); turns > 0; turns--, plansLeft--)
          times.push(await timed(plan));
        return times;
      },
    },
  );
  const stall = await longestStall(healthPort);
  report('planting drift');
  const planted = await findsPlantedDrift(muster, many, records);

  const plans = byRound.flat();
  const calls = checks.map((each) => each.calls);
  const own = checks.map((each) => each.whole - each.moto);
  const clusters = (account) => `${account.size.toLocaleString('en-US')} clusters`;
  const timesFaster = (what, samples, goal = undefined) => {
    const [whole, moto] = ['whole', 'moto'].map((part) => samples.map((each) => each[part]));
    return figure({
      what,
      value: (median(plans) * many.size) / median(whole),
      unit: '×',
      goal,
      basis: `check ${duration(median(whole))}, of which moto ${duration(median(moto))}; ${plans.length} plans timed at ${duration(median(plans))} each, and scaled up`,
      samples: { check: whole, moto, plan: plans },
    });
  };
  return [
    timesFaster(
      `Quick drift check of ${clusters(many)} of 3, on moto as published: times faster than a plan for each`,
      onPublished,
      { atLeast: 1000 },
    ),
    timesFaster("The same, on the sandbox's moto", checks),
    figure({
      what: "That check without moto's own time",
      value: median(own) / 1000,
      unit: 's',
      basis: `it then found all ${planted} planted changes, and nothing else`,
      samples: { own },
    }),
    figure({
      what: `API calls of a quick check of ${clusters(many)}`,
      value: Math.max(...calls),
      goal: { atMost: Math.ceil((3 * many.size) / PAGE) + Math.ceil(many.size / PAGE) },
      basis: `${ofFew.calls} for ${clusters(few)}; the goal is one for each page of 1,000 instances or groups`,
      samples: { calls },
    }),
    figure({ what: "Longest stall of the worker's event loop in those checks", value: stall, unit: 'ms' }),
  ];
}

/** Exports the real cluster and initialises its folder. Returns a function that plans it, and insists on no change. */
async function planner({ dir, info, cli }) {
  const cwd = join(dir, 'exported');
  const exported = await cli(['export', 'specimen', '--out', cwd]);
  assert.equal(exported.exitCode, 0, exported.stderr);
  const env = { ...info.env, TF_VAR_local_cloud: join(dir, 'data/local-cloud') };
  const terraform = (...args) => execa('terraform', [...args, '-input=false'], { cwd, env, extendEnv: false });
  await terraform('init');
  return () => terraform('plan', '-detailed-exitcode');
}

async function check(muster, { broker, calls }) {
  calls.length = 0;
  const start = performance.now();
  const { data } = await muster.expectSaid(`drift scan ${broker}`, 'succeeded');
  const whole = performance.now() - start;
  const { found } = await muster.services.deployments.onBroker(broker);
  const drift = found.flatMap(({ name, drift }) => drift?.findings.map(({ kind }) => `${name} ${kind}`) ?? []);
  const findings = [...drift, ...data.findings.map(({ resource, kind }) => `${resource} ${kind}`)];
  return { whole, moto: calls.reduce((sum, ms) => sum + ms, 0), calls: calls.length, findings };
}

async function cleanCheck(muster, account) {
  const result = await check(muster, account);
  assert.deepEqual(result.findings, []);
  return result;
}

/** Changes clusters on the first, a middle and the last page. Returns how many changes it made. */
async function findsPlantedDrift(muster, account, records) {
  const { region, image, accessKeyId } = AWS_ACCOUNT;
  const ec2 = new EC2({ endpoint: account.endpoint, region, credentials: { accessKeyId, secretAccessKey: 'unused' } });
  const [gone, opened, stopped, retagged] = [0, 1, records.length >> 1, -1].map((at) => records.at(at));
  const firstOf = ({ machines }) => [machines[0].instanceId];
  const rdp = { IpProtocol: 'tcp', FromPort: 3389, ToPort: 3389, CidrIp: '0.0.0.0/0' };
  const [{ Instances }] = await Promise.all([
    ec2.runInstances({ ImageId: image, MinCount: 1, MaxCount: 1 }),
    ec2.terminateInstances({ InstanceIds: firstOf(gone) }),
    ec2.authorizeSecurityGroupIngress({ GroupId: opened.watch.rules[0].id, ...rdp }),
    ec2.stopInstances({ InstanceIds: firstOf(stopped) }),
    ec2.createTags({ Resources: firstOf(retagged), Tags: [{ Key: 'team', Value: 'other' }] }),
  ]).finally(() => ec2.destroy());

  const planted = [
    `${gone.name} gone`,
    `${opened.name} rules`,
    `${stopped.name} stopped`,
    `${retagged.name} retagged`,
    `${Instances[0].InstanceId} stray`,
  ];
  assert.deepEqual((await check(muster, account)).findings, planted);
  return planted.length;
}

/** In milliseconds, since the last time that it was asked. */
async function longestStall(port) {
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return 1000 * Number(/^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(metrics)[1]);
}
