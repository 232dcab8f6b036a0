import { createHmac } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dueHosts, hostsAfter, type LastPlay, whyDue } from '../../deployments/last-play.ts';
import type { Variables } from '../../engines/ansible/inventory.ts';
import { requireProposed } from '../../jobs/effects.ts';
import type { BegunJob, Job } from '../../jobs/job.ts';
import { sharedValues } from '../../jobs/tools.ts';
import { contentsFor } from '../../jobs/vendor.ts';
import { UserError } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import type { MachineWork } from '../../runs/machine-work.ts';
import type { PlayReport } from '../../runs/play-report.ts';
import type { Play } from '../../stacks/playbooks/play.ts';
import type { Revision, StackRevision } from '../../stacks/revision.ts';
import { inputsOf, valuesOf } from '../../stacks/shared-values.ts';
import { unpackTree } from '../../stacks/sources/tree.ts';
import { awaitingPerson, cutOffAfter, wasLostInTask } from '../cut-off.ts';
import { usesRunner } from '../join/by-runner.ts';
import { isGivenUp } from '../remedies.ts';
import { isInScope } from '../scope.ts';
import { canBePlayed, runWholePlaybook } from './playbook.ts';

export const playWork = ({ node }: Play, machines: { name: string }[]): MachineWork => ({
  kind: 'playbook',
  id: node,
  title: node,
  targets: machines.map(({ name }) => name),
});

/** Runs one `ansible` node, if there is a reason to. Throws if it fails. */
export async function runPlaybookIfDue(job: BegunJob, revision: StackRevision, play: Play): Promise<void> {
  const { node, playbook, timeout } = play;
  const deployment = await job.deployment();
  const hosts = deployment.machines.filter(
    (machine) => play.hosts.includes(machine.node ?? '') && !isGivenUp(job, machine),
  );
  const instances = hosts.filter(canBePlayed).map(({ instanceId }) => instanceId);
  const variables = valuesOf(inputsOf(await sharedValues(job, revision), node));
  const digests = await digestsOfPlay(job, play, variables);
  const [digest] = digests;
  const record = (played: LastPlay) =>
    job.commit(async (tx) =>
      job.updateDeployment(tx, { plays: { ...(await job.deployment(tx)).plays, [node]: played } }),
    );

  const last = deployment.plays?.[node];
  const reason = whyDue(last, digests, instances);
  job.log(reason ? `The playbook ${node} runs, as ${reason}.` : `The playbook ${node} is up to date.`);
  // A former digest covers fewer files, so it is replaced as soon as it has matched.
  if (!reason) return last && last.digest !== digest ? record({ ...last, digest }) : undefined;
  const due = dueHosts(last, digests, instances);
  const machines = hosts.filter(
    (each) => isInScope(job, each) && (due.includes(each.instanceId) || !canBePlayed(each)),
  );
  const played = machines.filter(canBePlayed).map(({ instanceId }) => instanceId);
  if (played.length === 0 && (due.length > 0 || job.batch?.length)) return;
  // The other hosts wait too, since a `run_once` or delegated task would be repeated from one of them.
  const held = awaitingPerson(job, deployment.machines, node).map(({ name }) => name);
  if (held.length > 0)
    throw new UserError(
      `The playbook ${node} runs again only when a person asks, since it was cut off on ${someOf(held)}.`,
      `Check what it did there. Then: join ${deployment.name}`,
    );
  requireProposed(job, playWork(play, machines.filter(canBePlayed)));
  const after = (succeeded: boolean) => hostsAfter(last, digests, { all: instances, played }, succeeded);

  const git = playbook.git && { version: playbook.git.version, commit: playbook.git.commit };
  // Record a failure first, so that the play counts as failed if the worker dies.
  await record({ digest, git, ...after(false) });
  const tree = await vendoredTree(job, revision);
  const onReport = (report: PlayReport) =>
    job.commit((tx) =>
      job.updateMachines(tx, (each) => {
        const isCutOff = usesRunner(revision, each) && wasLostInTask(report, each);
        const hasSucceeded =
          !report.fault && (played.includes(each.instanceId) || !play.hosts.includes(each.node ?? ''));
        return isCutOff || hasSucceeded ? { ...each, cutOff: cutOffAfter(each, node, isCutOff) } : each;
      }),
    );
  await runWholePlaybook(job, revision, { name: node, node, playbook, tree, machines, variables, timeout, onReport });
  await record({ digest, git, ...after(true) });
}

/**
 * Unpacks the revision's vendored files into a separate folder, and returns its path. Terraform's copy is not used,
 * because it contains the state and a `join` run never creates it.
 */
export async function vendoredTree(job: BegunJob, { archive }: Revision): Promise<string> {
  const tree = join(job.folder.path, 'vendored');
  if (archive && !existsSync(tree)) await unpackTree(contentsFor(job), tree, archive);
  return tree;
}

/**
 * Returns a digest of the playbook and its inputs, and then any that formats 1 to 3 recorded for the same ones. Inputs
 * may be secret, so each is an HMAC keyed with the SSH key.
 */
export async function digestsOfPlay(
  job: Job,
  { playbook }: Play,
  variables: Variables,
): Promise<[string, ...string[]]> {
  const keys = await job.retryWhileDown(() => job.services.deployments.keys.get(job.run.deploymentId));
  const hash = (...source: unknown[]) =>
    createHmac('sha256', keys?.privateKey ?? '')
      .update(JSON.stringify([...source, variables]))
      .digest('hex');
  if ('awx' in playbook) return [hash(playbook)];
  const { file, digest, git, former } = playbook;
  return [hash(file, digest, git?.commit), ...(former ? [hash(...former, git?.commit)] : [])];
}
