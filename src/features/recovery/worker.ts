import { hostname } from 'node:os';
import { withRevision } from '../../deployments/from-state.ts';
import { afterSteps } from '../../deployments/unapplied.ts';
import { parseExactly, stateText } from '../../engines/terraform/exact-json.ts';
import { shortAddress } from '../../engines/terraform/plan.ts';
import { editableState } from '../../engines/terraform/state-edits.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import { withEffect } from '../../jobs/effects.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { currentRevision, currentState, secretsIn } from '../../jobs/tools.ts';
import { type Propose, proposalFor, superseded } from '../../pipeline/run-kind.ts';
import { ownBackendIn, stateIsElsewhere } from '../../stacks/parts.ts';
import { executorOf, prepareModule } from '../../state/executor.ts';
import { RemoteTerraform } from '../../state/hcp/terraform.ts';
import { hasOtherLineage, requireUnchanged } from '../../state/own-state.ts';
import { versionOf } from '../../state/planning-state.ts';
import { recordState } from '../../state/state-keeper.ts';
import { editsBetween, reconcile } from './reconcile.ts';
import { salvageWorkFolders } from './salvage.ts';

const serialOf = (content?: string) => readState(content)?.serial ?? -1;

const newestOf = (states: (string | undefined)[]): string | undefined =>
  states.reduce((newest, content) => (serialOf(content) > serialOf(newest) ? content : newest));

const salvageOwnFolders = (job: Job): Promise<void> =>
  salvageWorkFolders(job.services, ({ owner, path }) => owner.id === job.run.deploymentId && path !== job.folder.path);

/**
 * Reconciles the state with what an interrupted apply did. It works on a copy, so the proposal names every edit, and
 * the run then only stores that copy. It changes nothing in the cloud.
 */
export const recover: Propose = async (job, approved) => {
  const { artifacts, states, runs, deployments } = job.services;
  job.show({ phase: 'recovering' });
  await salvageOwnFolders(job);
  const deployment = await job.deployment();
  const { name, unsettledBy, id, generation, unapplied } = deployment;
  const revision = await currentRevision(job);
  const lost = unsettledBy ? await runs.get(unsettledBy) : undefined;

  const backend = stateIsElsewhere(revision) ? await prepareModule(job, revision, undefined) : undefined;
  const errored = backend instanceof RemoteTerraform ? await backend.awaitLostApply() : undefined;
  const inRedis = await currentState(job);
  const current = backend ? await backend.pullState() : inRedis;
  const late = await states.lateWrites.read(id);
  const lostRunsOwn = late.filter(({ writer }) => writer === unsettledBy).map(({ content }) => content);
  const newest = newestOf([current, inRedis, errored, ...lostRunsOwn]);
  const lostApply = unapplied?.run === unsettledBy ? unapplied : undefined;
  const planned = lostApply?.changes ?? [];

  const ownVersion = ownBackendIn(revision) && versionOf(current);
  if (approved?.replacesState && approved.replacesState !== ownVersion)
    return superseded(`The state of ${name} has changed since this was asked for.`, `Ask again with: recover ${name}`);
  // The lost apply may have written to a team's backend, and so may the team. Their serials cannot be compared.
  const hasMovedOn = ownVersion && current && ownVersion !== lostApply?.stateVersion;
  const isPlanned = ({ resource }: { resource: string }) =>
    planned.some(({ address }) => shortAddress(address) === resource);
  const start = hasMovedOn && !editsBetween(current, newest).every(isPlanned) ? current : newest;
  job.masker.add(secretsIn(start));

  const journal = unsettledBy ? await artifacts.journals.read(unsettledBy) : [];
  const { state, unsure } = await reconcile(job, revision, {
    start,
    journal,
    planned,
    late: late.map(({ content }) => content),
  });
  const recovered = editsBetween(current, state);
  for (const { resource, edit } of ownVersion && start !== inRedis ? editsBetween(state, inRedis) : [])
    if (edit === 'imported') unsure.push(`${resource} is only in Muster's copy of the state, which was not used`);
  const isChanged = start !== current || recovered.length > 0;
  // The serial is how the next `recover` tells the newest state.
  const next = state && isChanged ? withSerial(state, Math.max(serialOf(start), serialOf(state)) + 1) : undefined;

  async function act(job: BegunJob): Promise<JobResult> {
    let stored = next ?? current;
    if (backend) {
      // The state may change from here on even if this run fails, which makes any waiting plan stale.
      await job.commit((tx) => job.advanceGeneration(tx));
      const terraform = executorOf(job, backend);
      // People also lock a team's own backend.
      const host = ownBackendIn(revision) && (lost?.unstoredState?.host ?? hostname());
      if (lost?.endedAt && (await terraform.unlockIfTaken(lost.createdAt, lost.endedAt, host)))
        job.log(`Released the lock of ${lost.id}`);
      if (ownVersion) await requireUnchanged(backend, revision, current);
      if (next) await withEffect(job, 'state', job.run.deployment, () => terraform.pushState(next));
      // An empty backend may give the state a new lineage.
      if (next && ownVersion) stored = await backend.pullState();
    }
    const machines = await job.commit(async (tx) => {
      tx.durable = true;
      await job.advanceGeneration(tx);
      // An apply that was confirmed in HCP Terraform meanwhile has a `recover` of its own.
      if ((await job.deployment(tx)).unsettledBy === unsettledBy)
        await job.updateDeployment(tx, {
          unsettledBy: undefined,
          unapplied: unapplied && afterSteps(unapplied, job.masker.maskAll(journal)),
        });
      if (unsettledBy) artifacts.journals.delete(tx, unsettledBy);
      // A late state write that arrived during this run has not been examined, so it is kept for the next recover.
      const asideNow = Number(await tx.watch('LLEN', states.lateWrites.key(id)));
      if (asideNow === late.length) await states.archiveLateWrites(tx, id);
      if (backend) states.current.delete(tx, id);
      else if (next) await states.save(tx, job.folder.owner, next);
      deployments.put(tx, withRevision(await job.deployment(tx), revision));
      return recordState(job, tx, revision, stored);
    });

    const { host, path, flaw } = lost?.unstoredState ?? {};
    if (flaw && flaw.is !== 'empty')
      unsure.push(`The ${flaw.is} state of run ${lost?.id} was not used, and is still in ${path} on ${host}`);
    return { status: 'succeeded', outcome: { machines, recovered, unsure } };
  }

  const doubts = [
    next && hasMovedOn && "it writes over the team's own state, which someone else may have changed since the lost run",
    hasOtherLineage(deployment, current) && `the backend holds a state of another lineage than ${name} had`,
  ].filter((doubt) => typeof doubt === 'string');
  const parts = { recovers: unsettledBy, recovered, doubts, replacesState: ownVersion };
  return { proposal: proposalFor(job, generation, parts), phase: 'recovering', act };
};

const withSerial = (content: string, serial: number): string =>
  stateText({ ...editableState.parse(parseExactly(content)), serial });
