import { join } from 'node:path';
import { brokersOf } from '../../deployments/deployment.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { contentsFor } from '../../jobs/vendor.ts';
import { shortDigest } from '../../lib/digest.ts';
import { UserError } from '../../lib/user-error.ts';
import { recordCarryOn } from '../../pipeline/carry-on.ts';
import { type Proposed, proposalFor, settledDeployment, superseded } from '../../pipeline/run-kind.ts';
import { runWholePlaybook } from '../../provisioning/playbooks/playbook.ts';
import type { PlayRequest, ResolvedPlay } from '../../runs/play-request.ts';
import type { Proposal } from '../../runs/proposal.ts';
import { actsInCheckMode } from '../../stacks/playbooks/check-mode.ts';
import { playbookFor } from '../../stacks/playbooks/listed.ts';
import { unpackTree } from '../../stacks/sources/tree.ts';
import type { Transaction } from '../../store/transaction.ts';
import { playInBatches, proposeBatches } from './batches.ts';
import { pinnedCommit, resolvePlay } from './resolve.ts';

/** `play`: resolves what to run, and runs the playbook once. */
export async function proposePlay(job: Job, request: PlayRequest, approved?: Proposal): Promise<Proposed | JobResult> {
  const { playbook: name, tags, check, version } = request;
  const deployment = await settledDeployment(job);
  const listed = playbookFor(job.services.config(), name, deployment.name, brokersOf(deployment));
  const revision = await currentRevision(job);
  const asked = { request, source: listed.source, deployment, revision };

  const resolved = approved ? await savedPlay(job) : await resolvePlay(job, asked);
  const { playbook, archive, values, secrets, heldTo } = resolved;
  if (heldTo !== pinnedCommit(asked)) return superseded(`${deployment.name} has changed since this was asked for.`);

  const variables = { ...values, ...readSecrets(job, resolved) };
  const tree = join(job.folder.path, 'listed');
  await unpackTree(contentsFor(job), tree, archive);
  const unsafeFile = check ? await actsInCheckMode(playbook, tree) : undefined;
  if (unsafeFile) await addNotes(job, [`Tasks with check_mode off, as in ${unsafeFile}, run for real in a check.`]);
  // Lookups and plugins run in check mode too, so reading the files can show that a check is unsafe, but not safe.
  const doubt = [
    unsafeFile && `${unsafeFile} turns check mode off`,
    !listed.safeCheck && 'it is not listed as safe to check',
    version && 'a check of a chosen version runs code that nobody has vouched for',
  ].find((each): each is string => Boolean(each));

  const machines = deployment.machines.filter((machine) => resolved.machines.includes(machine.name));
  const roll = await proposeBatches(job, asked, machines, approved);

  async function act(job: BegunJob): Promise<JobResult> {
    const options = { name, playbook, tree, machines, variables, tags, check, timeout: listed.timeout };
    await (roll ? playInBatches : runWholePlaybook)(job, revision, options);
    return { status: 'succeeded', alongside: (tx) => (check ? undefined : record(job, tx, name, resolved, true)) };
  }

  const play = {
    name,
    digest: digestOfPlay(resolved),
    needsApproval: Boolean(listed.approval),
    check: check ? { doubt } : undefined,
  };
  return {
    proposal: proposalFor(job, deployment.generation, { play, ...roll }),
    play: {
      playbook,
      heldTo,
      machines: resolved.machines,
      values,
      secrets: Object.keys(secrets),
    },
    phase: 'applying',
    save: async () => (tx) => job.services.artifacts.plays.put(tx, job.run.id, resolved),
    // A check records nothing. Otherwise it could move the deployment to a commit that nobody has approved.
    async onBegin(tx) {
      if (check) return;
      await recordCarryOn(job, request, tx);
      await keepFiles(job, tx, name, resolved);
      await record(job, tx, name, resolved, false);
    },
    act,
  };
}

const digestOfPlay = ({ playbook, archive, machines, values, secrets }: ResolvedPlay): string =>
  shortDigest(
    JSON.stringify(['awx' in playbook ? playbook.template : playbook.file, archive, machines, values, secrets]),
  );

async function savedPlay({ run, services }: Job): Promise<ResolvedPlay> {
  const saved = await services.artifacts.plays.get(run.id);
  if (saved) return saved;
  throw new UserError('The play that was approved is no longer stored.', `Ask again with: ${run.command}`);
}

function readSecrets({ services, masker }: Job, { secrets }: ResolvedPlay): Record<string, string> {
  const read = Object.fromEntries(
    Object.entries(secrets).map(([name, ref]) => [name, services.config().readSecret(ref, `secrets.${name}`)]),
  );
  masker.add(Object.values(read));
  return read;
}

const besides = <T extends { name: string }>(name: string, all: T[] = []) => all.filter((each) => each.name !== name);

async function keepFiles(job: Job, tx: Transaction, name: string, { playbook, archive }: ResolvedPlay): Promise<void> {
  const { playbooks } = job.services.deployments;
  const others = besides(name, await playbooks.get(job.run.deploymentId, tx));
  playbooks.put(tx, job.run.deploymentId, playbook.git ? [...others, { name, playbook, archive }] : others);
}

async function record(job: Job, tx: Transaction, name: string, { playbook }: ResolvedPlay, succeeded: boolean) {
  const git = playbook.git && { version: playbook.git.version, commit: playbook.git.commit };
  const others = besides(name, (await job.deployment(tx)).playbooks);
  await job.updateDeployment(tx, { playbooks: [...others, { name, git, succeeded }] });
}
