import { join } from 'node:path';
import { brokersOf } from '../../deployments/deployment.ts';
import { outputsIn } from '../../deployments/outputs.ts';
import { requireServed } from '../../jobs/brokers.ts';
import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { contentsFor, vendorFor } from '../../jobs/vendor.ts';
import { nearest } from '../../lib/nearest.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { requireAllowed } from '../../pipeline/begin.ts';
import type { Goal } from '../../pipeline/change.ts';
import { placementOf } from '../../pipeline/limits.ts';
import { proposalFor } from '../../pipeline/run-kind.ts';
import { checkTimeLeft } from '../../policy/lifetimes.ts';
import { policyOf } from '../../policy/policy.ts';
import { includesRole, roleIn } from '../../policy/rights.ts';
import type { RequestOf } from '../../runs/run.ts';
import { compileStack } from '../../stacks/compile/stack.ts';
import { gitNodesOf } from '../../stacks/git-refs.ts';
import { isStack, otherBrokers } from '../../stacks/parts.ts';
import { resolveStackRequest } from '../../stacks/resolve-request.ts';
import type { ClusterPart, SharedValue } from '../../stacks/revision.ts';
import { shortCommit } from '../../stacks/sources/commits.ts';
import { storeTree } from '../../stacks/sources/tree.ts';
import { newIdentity } from './cluster-goals.ts';

type Deploy = RequestOf<'deploy'>;

/** Compiles the stack from the current files on disk, and vendors all of its dependencies into the revision. */
export async function deployGoal(job: Job, request: Deploy): Promise<Goal> {
  const previous = request.first ? undefined : await currentRevision(job);
  if (previous && !isStack(previous)) return { revision: previous };
  const deployment = previous
    ? { name: previous.name, id: previous.id, publicKey: previous.publicKey }
    : await newIdentity(job);
  const config = job.services.config();
  const { broker } = job.run;
  const resolved = await asRefusal(async () => resolveStackRequest(config, request.change, previous?.stack));
  const vendor = vendorFor(job, join(job.folder.path, 'vendor'), {
    choices: resolved.request.refs,
    deployed: previous?.sources,
    admit: (ref) => requireAllowed(job, proposalFor(job, 0, { otherRefs: [ref] })),
  });
  const outputsOf = (name: string) => outputsOfOther(job, request, name);
  const given = { config, vendor, broker, deployment, previous, outputsOf };
  const revision = await asRefusal(() => compileStack(resolved, given));

  const existing = previous && (await job.deployment());
  for (const other of otherBrokers(revision, broker)) {
    requireRights(job, request, deployment.name, other);
    if (existing && !existing.brokers?.includes(other))
      checkTimeLeft(policyOf(config, other), other, existing, job.services.now());
  }
  await requireServed(job, otherBrokers(revision, broker));
  const isAsItWas = ({ id, spec, settings }: ClusterPart) =>
    previous?.clusters.some(
      (was) => was.id === id && was.spec.count >= spec.count && was.settings.size === settings.size,
    );
  job.sourceEnvironment = await vendor.environment();
  const { sources, otherRefs, rewritten } = vendor.git;
  const own = gitNodesOf(resolved.stack)[0]?.repository;
  const doubts = rewritten.map(
    ({ ref, commit }) => `${ref} was force-pushed, and no longer has ${shortCommit(commit)}, which is deployed`,
  );
  if (job.run.preview)
    await addNotes(
      job,
      doubts.map((doubt) => `An apply will wait because ${doubt}.`),
    );
  return {
    otherRefs,
    doubts: () => doubts,
    revision: {
      ...revision,
      sources: sources.toSorted((a, b) => Number(b.repository === own) - Number(a.repository === own)),
      otherRefs,
      archive: await storeTree(contentsFor(job), vendor.tree, 'The stack, with all of its sources,'),
    },
    placements: revision.clusters.filter((each) => !isAsItWas(each)).map((each) => placementOf(job, each)),
  };
}

/** An error in a stack ends the run as refused, whether the bot or a worker finds the error. */
const asRefusal = <T>(work: () => Promise<T>): Promise<T> =>
  work().catch((error: unknown) => {
    throw error instanceof UserError ? new Refusal(error.problem, error.nextStep, error.diagnosis) : error;
  });

function mayOperate({ run }: Job, { grants }: Deploy, deployment: string, broker?: string): boolean {
  return includesRole(roleIn(grants, { channel: run.place.channel, deployment, broker }), 'operator');
}

function requireRights(job: Job, request: Deploy, deployment: string, broker: string): void {
  if (mayOperate(job, request, deployment, broker)) return;
  throw new Refusal(
    `This stack also needs the operator role on the broker ${broker}, and ${job.run.requester?.name} lacks it for ${deployment} in this channel.`,
    'An admin can grant it under roles in muster.yaml.',
  );
}

/**
 * Returns another deployment's outputs. The requester must be an operator of both deployments: using the outputs
 * exposes them to this deployment's machines, and prevents the other deployment from being destroyed.
 */
async function outputsOfOther(job: Job, request: Deploy, name: string): Promise<Record<string, SharedValue>> {
  const { deployments } = job.services;
  const other = await deployments.get(name);
  const may = (each: string, brokers: string[]) => brokers.every((broker) => mayOperate(job, request, each, broker));
  if (other?.generation && may(name, brokersOf(other))) {
    if (other.uses?.includes(job.run.deployment))
      throw new UserError(`${name} itself uses ${job.run.deployment}.`, 'Neither could ever be destroyed.');
    return outputsIn(deployments, other);
  }
  const visible: string[] = [];
  for await (const listed of deployments.list(name.charAt(0)))
    if (may(listed.name, [listed.broker])) visible.push(listed.name);
  const match = nearest(
    name,
    visible.filter((each) => each !== name),
  );
  throw new UserError(
    `There is no built deployment "${name}" that ${job.run.requester?.name} may operate.`,
    match ? `Did you mean "${match}"?` : 'See those there are with: list',
  );
}
