import { run as runSchema } from '../../src/runs/run.ts';
import { Records } from '../../src/store/records.ts';
import { cloneOf, namesOf, writeAll } from './clones.ts';

/** In a fleet of any size, so many are on the broker `team`, so many are sre's, and so many have drifted. */
export const RARE = 10;
const WAITING_ONE_IN = 20;
const QUEUED_ONE_IN = 50;
/** Autocomplete reads so many entries of the audit log. */
const AUDITED = 100;

const SRE = { platform: 'terminal', id: 'sre', name: 'sre' };
const GONE = { kind: 'gone', detail: 'It no longer exists', source: 'listing', notices: [], unsaid: false };

export const runId = (at) => `r-${at.toString(36).padStart(6, '0')}`;

/** `guest` may see only the broker `team`. No worker will serve `unserved`, so its runs stay queued. */
export function configure(settings) {
  const { local } = settings.brokers;
  settings.brokers = { local, team: local, unserved: local };
  settings.roles.find(({ role }) => role === 'viewer').brokers = ['team'];
}

/** Returns the records to copy: those of a finished `create`, its deployment, and a `destroy` that it leaves waiting. */
export async function modelOf({ expectSaid, services }, created) {
  const finished = await services.runs.get(created);
  const { run } = await expectSaid(`destroy ${finished.deployment}`, 'awaiting-approval');
  const [deployment, waiting] = [await services.deployments.get(finished.deployment), await services.runs.get(run)];
  return { deployment, finished, waiting };
}

/** Copies of `model.deployment` and of its runs, `finished` and `waiting`. Returns the deployments' names. */
export async function seed(services, model, size) {
  const { store, deployments, audit, config } = services;
  const names = namesOf(size.deployments);
  const copy = (record, name) => cloneOf(record, model.deployment, name);

  await writeAll(services, names, async (tx, name, at) => {
    const deployment = copy(model.deployment, name);
    const turn = at % (size.deployments / RARE);
    const isQueued = at % QUEUED_ONE_IN === 4;
    if (turn === 0) deployment.broker = 'team';
    if (turn === 1) deployment.createdBy = SRE;
    if (turn === 2) deployment.drift = { findings: [{ ...GONE, resource: `${name}-1` }], snoozed: {} };
    if (isQueued) deployment.broker = 'unserved';
    deployments.put(tx, deployment);
    if (isQueued || at % WAITING_ONE_IN === 3) await leaveOpen(services, tx, copy(model.waiting, name), deployment);
  });

  const records = new Records(store, 'run', runSchema);
  const ids = Array.from({ length: size.runs }, (_, at) => runId(at));
  await writeAll(services, ids, (tx, id, at) => {
    const name = names[at % names.length];
    const run = { ...model.finished, id, deployment: name, deploymentId: `id-${name}` };
    records.put(tx, id, run);
    records.expire(tx, id, config().retention.runs);
    if (at >= ids.length - AUDITED) audit.record(tx, { ...run, run: id, event: run.status });
  });
  return names;
}

async function leaveOpen({ runs }, tx, { gate, plan, ...asked }, { broker }) {
  const queued = await runs.open(tx, { ...asked, broker, replyTo: undefined });
  if (broker === 'unserved') runs.save(tx, { ...queued, unservedSince: queued.createdAt });
  else await runs.move(tx, await runs.move(tx, queued, 'running'), 'awaiting-approval', { gate, plan });
}
