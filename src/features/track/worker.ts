import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Grant } from '../../config/sections/access.ts';
import { brokersOf, type Deployment } from '../../deployments/deployment.ts';
import { pollClaim, type Tracking } from '../../deployments/tracking.ts';
import { baseEnvironment } from '../../engines/environment.ts';
import type { History } from '../../engines/git/history.ts';
import { isSameRepository } from '../../engines/git/remote.ts';
import type { WorkerContext } from '../../jobs/job.ts';
import { workerFolder } from '../../jobs/work-folder.ts';
import { UserError } from '../../lib/user-error.ts';
import { samePlace } from '../../notifications/events.ts';
import { supersedePreview } from '../../runs/saved-previews.ts';
import type { Services } from '../../runs/services.ts';
import { serves } from '../../runs/worker-registry.ts';
import { withHistory } from '../../stacks/sources/checkout.ts';
import { type GitSource, shortCommit } from '../../stacks/sources/commits.ts';
import { SourceCredentials } from '../../stacks/sources/credentials.ts';
import { loginFor } from '../../stacks/sources/git-sources.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';
import { changedFiles, type Layout, readLayout, touches } from './touched.ts';

type Tracked = Deployment & { tracking: Tracking };
type Poller = Pick<WorkerContext, 'services' | 'env' | 'log'>;

const sourcesOf = ({ sources = [], tracking }: Tracked): GitSource[] =>
  sources.filter(({ repository }) => isSameRepository(repository, tracking.repository));

/**
 * Returns a periodic task that polls the tracked repositories when they are due. The first worker to claim a poll does
 * it. Repositories are fetched concurrently, so a slow host does not delay the others.
 */
export function trackedRepositories(worker: Poller, stopping: AbortSignal): () => Promise<void> {
  const { store, config } = worker.services;
  const underWay = new Set<string>();
  return async () => {
    const { worker: own, tracking } = config();
    if (!(await store.redis.text('SET', store.key(pollClaim(own.brokers)), 1, 'NX', 'PX', tracking.interval))) return;
    for (const [key, group] of await trackedByRepository(worker.services)) {
      if (underWay.has(key)) continue;
      underWay.add(key);
      poll(worker, group, stopping)
        .catch((err: unknown) => worker.log.warn({ err }, 'A poll of a tracked repository failed and will be repeated'))
        .finally(() => underWay.delete(key));
    }
  };
}

/** The tracked deployments that this worker serves, grouped by their repository and its credentials. */
async function trackedByRepository({ deployments, config }: Services): Promise<Map<string, Tracked[]>> {
  const groups = new Map<string, Tracked[]>();
  const listed = (await deployments.indexes.read('tracked')).map(({ deployment }) => ({ name: deployment }));
  for await (const { found } of deployments.read(listed)) {
    for (const { tracking, ...rest } of found) {
      if (!tracking || !serves(config().worker.brokers, brokersOf(rest))) continue;
      const [source] = sourcesOf({ ...rest, tracking });
      const key = JSON.stringify([source?.repository ?? tracking.repository, source && (source.auth ?? {})]);
      groups.set(key, [...(groups.get(key) ?? []), { ...rest, tracking }]);
    }
  }
  return groups;
}

/** Fetches one repository once, and deals with what is new for each deployment that tracks it. */
async function poll({ services, env }: Poller, group: Tracked[], stopping: AbortSignal): Promise<void> {
  const [source] = group.flatMap(sourcesOf);
  if (!source) return reportFault(services, group, new UserError('Its stack no longer uses that repository.', ''));

  const config = services.config();
  const cache = workerFolder(config, 'git');
  await mkdir(join(cache, 'polls'), { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(cache, 'polls', '.'));
  const supervision = { interrupt: stopping, kill: stopping, leaseLeft: () => Infinity, leaseMs: config.worker.lease };
  const own = baseEnvironment(env, { home: scratch, loopbackOnly: config.loopbackOnly });
  const tools = { env: own, supervision, log() {}, mask() {} };
  const context = { credentials: new SourceCredentials(config, tools, cache), tools, scratch, cache };
  let tips: Map<string, string> | undefined;
  try {
    await withHistory(context, loginFor(context, source), async (history) => {
      tips = await history.fetch();
      await followBranches(services, history, tips, group);
    });
  } catch (error) {
    if (tips || !(error instanceof UserError)) throw error;
    if (!stopping.aborted) await reportFault(services, group, error);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function followBranches(services: Services, history: History, tips: Map<string, string>, group: Tracked[]) {
  for (const branch of new Set(group.map(({ tracking }) => tracking.branch))) {
    const onBranch = group.filter(({ tracking }) => tracking.branch === branch);
    const tip = tips.get(`refs/heads/${branch}`);
    if (!tip || tip !== (tips.get(`refs/tags/${branch}`) ?? tip)) {
      const problem = tip ? `A tag has the name of the branch "${branch}".` : `There is no branch "${branch}".`;
      await reportFault(
        services,
        onBranch,
        new UserError(problem, `${tip ? 'Delete the tag' : 'Push it'}, or track another.`),
      );
      continue;
    }
    let layout: Layout | undefined;
    for (const seen of new Set(onBranch.map(({ tracking }) => tracking.seen))) {
      const due = onBranch.filter(({ tracking }) => tracking.seen === seen && (seen !== tip || tracking.fault));
      if (due.length === 0) continue;
      const known = layout ?? (await readLayout(history, tip));
      layout = known;
      // A force-push may have removed the commit before this worker fetched it.
      const changed = (await history.find(seen)) ? await changedFiles(history, seen, tip) : undefined;
      const isForced = !(await history.leadsTo(seen, tip));
      await attemptEach(due, (each) => {
        const isTouched = sourcesOf(each).some((source) => !changed || touches(source, known, changed));
        return recordPush(services, each, { tip, isTouched, isForced });
      });
    }
  }
}

/** Reads the deployment again, unless another worker or a `track` command has moved its tracking on since the poll. */
async function ifUnchanged({ deployments }: Services, tx: Transaction, polled: Tracked): Promise<Tracked | undefined> {
  const now = await deployments.get(polled.name, tx);
  const isSame = (['repository', 'branch', 'seen'] as const).every(
    (key) => now?.tracking?.[key] === polled.tracking[key],
  );
  return now?.tracking && now.id === polled.id && isSame ? { ...now, tracking: now.tracking } : undefined;
}

/** One transaction notes the commit and opens its preview, so each push gets one, whatever becomes of the worker. */
function recordPush(services: Services, polled: Tracked, push: { tip: string; isTouched: boolean; isForced: boolean }) {
  const { store, deployments, runs, notices } = services;
  return store.transact(async (tx) => {
    const deployment = await ifUnchanged(services, tx, polled);
    if (!deployment) return;
    const { name, id, broker, brokers, home, uses = [], tracking } = deployment;
    const { repository, branch, typed, fault } = tracking;
    let { preview } = tracking;
    if (fault) await notices.withdraw(tx, fault.notice, name);

    if (push.isTouched) {
      const problem = `A newer push has moved ${branch} to ${shortCommit(push.tip)}.`;
      if (preview) await supersedePreview(services, tx, preview, problem);
      if (sourcesOf(deployment).some(({ commit }) => commit !== push.tip)) {
        // A push cannot add a broker or another deployment's outputs. Whoever applies the preview needs their own rights.
        const grants: Grant[] = [
          { role: 'operator', to: [], deployments: [name], brokers: brokersOf(deployment) },
          { role: 'operator', to: [], deployments: uses },
        ];
        const polledAt = { repository, ref: branch, commit: push.tip };
        const run = await runs.open(tx, {
          ...{ deployment: name, deploymentId: id, broker, brokers, place: home, preview: true },
          request: { action: 'deploy', change: { ref: typed, inputs: {} }, first: false, grants, polled: polledAt },
          command: `${tracking.command} preview=true`,
        });
        const note = `${branch} ${push.isForced && tracking.isOfBranch ? 'was force-pushed' : 'has new commits'}, and ${name} tracks it.`;
        preview = runs.save(tx, { ...run, notes: [note] }).id;
      }
    }
    deployments.put(tx, {
      ...deployment,
      tracking: { ...tracking, seen: push.tip, isOfBranch: true, preview, fault: undefined },
    });
  });
}

/** Posts one notice in each channel, unless its deployments have been told of this problem already. */
function reportFault(services: Services, group: Tracked[], { problem, nextStep }: UserError): Promise<void> {
  const { store, deployments, notices } = services;
  const isUntold = (each?: Tracked): each is Tracked => each !== undefined && each.tracking.fault?.problem !== problem;
  return store.transact(async (tx) => {
    let untold = (await Promise.all(group.filter(isUntold).map((each) => ifUnchanged(services, tx, each)))).filter(
      isUntold,
    );
    for (let [first] = untold; first; [first] = untold) {
      const { home, tracking } = first;
      const here = untold.filter((each) => samePlace(each.home, home));
      const about = { repository: tracking.repository, deployments: here.map(({ name }) => name) };
      const notice = notices.post(tx, home, { kind: 'tracking', ...about, problem, nextStep });
      for (const each of here) {
        if (each.tracking.fault) await notices.withdraw(tx, each.tracking.fault.notice, each.name);
        deployments.put(tx, { ...each, tracking: { ...each.tracking, fault: { problem, notice } } });
      }
      untold = untold.filter((each) => !here.includes(each));
    }
  });
}
