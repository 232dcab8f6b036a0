// One repository with a folder for each of 200 deployments, all of which track its branch. Polls with no push are
// counted first, and then a push changes a module that three of the folders share. Fetches are counted at the git
// server, and polls by the key that a worker claims for each. One deployment is real, and the rest are copies of it.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pollClaim } from '../../src/deployments/tracking.ts';
import { writeFiles } from '../../src/engines/folder.ts';
import { startGitServer } from '../../test/support/git/index.ts';
import { eventually } from '../../test/support/installation.ts';
import { figure } from '../figure.ts';
import { cloneOf, namesOf, writeAll } from '../support/clones.ts';
import { inSandbox } from '../support/sandbox.ts';

const TOUCHED = 3;
const POLLS = 3;

const rootOf = (module) => `module "app" { source = "../../modules/${module}" }\n`;
const moduleWith = (text) => `resource "terraform_data" "app" { input = "${text}" }\n`;

export async function measure({ small }) {
  const { deployments, polls, fetches, planned, ms } = await countTracking(small ? 10 : 200);
  return [
    figure({
      what: `Fetches a poll, with ${deployments} deployments that track one repository`,
      value: fetches / polls,
      goal: { atMost: 1 },
      basis: `${fetches} fetches in ${polls} polls by 2 workers, one of which found a push`,
    }),
    figure({
      what: `Plans for a push that touches ${TOUCHED} of them`,
      value: planned.length,
      goal: { atMost: TOUCHED },
    }),
    figure({ what: 'From that poll to the last of their previews', value: ms / 1000, unit: 's' }),
  ];
}

export async function countTracking(size) {
  const server = await startGitServer();
  const configure = (settings) => {
    settings.tracking.interval = '1h';
  };
  try {
    return await inSandbox({ roles: ['all', 'worker'], configure }, (muster) => count(muster, server, namesOf(size)));
  } finally {
    await server.close();
  }
}

async function count(muster, server, names) {
  const { store, deployments, runs } = muster.services;
  const repository = server.repository('infra');
  const folders = names.map((name, at) => [`envs/${name}/main.tf`, rootOf(at < TOUCHED ? 'rare' : 'common')]);
  const modules = { 'modules/rare/main.tf': moduleWith('one'), 'modules/common/main.tf': moduleWith('one') };
  repository.commit({ ...Object.fromEntries(folders), ...modules });
  const node = `{ terraform: "git::${repository.url}//envs/\${{ inputs.env }}?ref=main", auth: { ca: ${server.ca} } }`;
  await writeFiles(muster.dir, {
    'stacks/infra/stack.yaml': `inputs:\n  env: { type: string }\nnodes:\n  app: ${node}\n`,
  });

  const [first, ...others] = names;
  await muster.expectSaid(`deploy ${first} stack=infra env=${first}`, 'succeeded');
  const fetches = () => server.requests.filter(({ url }) => url.includes('/info/refs')).length;
  const untracked = fetches();
  await muster.expectSaid(`track ${first} ref=main`, 'succeeded');
  // The first poll also asks which hash function the repository has.
  await eventually(() => assert.equal(fetches(), untracked + 2));
  const model = await deployments.get(first);
  const revision = await deployments.revisions.get(model.id);
  await writeAll(muster.services, others, (tx, name) => {
    deployments.put(tx, cloneOf(model, model, name));
    deployments.revisions.put(tx, `id-${name}`, cloneOf(revision, model, name));
  });

  /** The interval is an hour, so a poll happens only when its claim is deleted. */
  async function poll() {
    await sleep(1000);
    await store.redis.call('DEL', store.key(pollClaim()));
    await eventually(async () => assert(await store.redis.number('EXISTS', store.key(pollClaim()))));
  }
  const before = fetches();
  for (let polls = 1; polls < POLLS; polls++) {
    await poll();
    await eventually(() => assert(fetches() >= before + polls));
  }

  const pushed = repository.commit({ 'modules/rare/main.tf': moduleWith('two') });
  await poll();
  const start = Date.now();
  const tracked = await eventually(async () => {
    const all = await deployments.all();
    assert(all.every(({ tracking }) => tracking.seen === pushed) && (await runs.unfinished()).length === 0);
    return all;
  });
  const previews = await runs.getReadable(tracked.flatMap(({ tracking }) => tracking.preview ?? []));
  assert(previews.every(({ status, commits }) => status === 'succeeded' && commits[0].commit === pushed));
  const planned = previews.map(({ deployment }) => deployment);
  const ms = Math.max(...previews.map(({ endedAt }) => endedAt)) - start;
  return { deployments: tracked.length, polls: POLLS, fetches: fetches() - before, planned, ms };
}
