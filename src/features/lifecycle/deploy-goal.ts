import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { brokersOf, type Deployment } from '../../deployments/deployment.ts';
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
import { type Proposed, proposalFor } from '../../pipeline/run-kind.ts';
import { checkTimeLeft } from '../../policy/lifetimes.ts';
import { policyOf } from '../../policy/policy.ts';
import { includesRole, roleIn } from '../../policy/rights.ts';
import type { Placement } from '../../runs/proposal.ts';
import { isFirst, type RequestOf } from '../../runs/run.ts';
import { compileStack } from '../../stacks/compile/stack.ts';
import { gitNodesOf } from '../../stacks/git-refs.ts';
import { clustersOf, isStack, otherBrokers } from '../../stacks/parts.ts';
import { resolveStackRequest } from '../../stacks/resolve-request.ts';
import type { ClusterPart, Revision, SharedValue, StackRevision } from '../../stacks/revision.ts';
import { type GitSource, shortCommit } from '../../stacks/sources/commits.ts';
import { storeTree } from '../../stacks/sources/tree.ts';
import { newIdentity } from './cluster-goals.ts';

type Deploy = RequestOf<'deploy'>;
type WithGrants = Pick<Deploy, 'grants'>;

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
  await job.useEngine(resolved.stack.engine);
  const vendor = vendorFor(job, join(job.folder.path, 'vendor'), {
    choices: resolved.request.refs,
    polled: request.polled,
    deployed: previous?.sources,
    admit: (ref) => requireAllowed(job, proposalFor(job, 0, { otherRefs: [ref] })),
  });
  const outputsOf = (name: string) => outputsOfOther(job, request, name);
  const given = { config, vendor, broker, deployment, previous, outputsOf };
  const revision = await asRefusal(() => compileStack(resolved, given));

  await requireBrokers(job, request, revision, previous && (await job.deployment()));
  job.sourceEnvironment = await vendor.environment();
  const { sources, otherRefs, rewritten } = vendor.git;
  const own = gitNodesOf(resolved.stack)[0]?.repository;
  const doubts = rewritten.map((source) => forcePushed(source, 'deployed'));
  // A preview's card shows no doubts.
  await addNotes(job, job.run.preview ? doubts.map((doubt) => `${doubt}.`) : []);
  return {
    otherRefs,
    doubts: () => doubts,
    revision: {
      ...revision,
      sources: sources.toSorted((a, b) => Number(b.repository === own) - Number(a.repository === own)),
      otherRefs,
      archive: await storeTree(contentsFor(job), vendor.tree, 'The stack, with all of its sources,'),
    },
    placements: newPlacements(job, revision, previous),
  };
}

/** The placements of the clusters that are new, larger or of another size. */
export function newPlacements(job: Job, revision: Revision, previous?: Revision): Placement[] {
  const isAsItWas = ({ id, spec, settings }: ClusterPart) =>
    previous &&
    clustersOf(previous).some(
      (was) => was.id === id && was.spec.count >= spec.count && was.settings.size === settings.size,
    );
  return clustersOf(revision).flatMap((each) => (isAsItWas(each) ? [] : placementOf(job, each)));
}

/** Throws unless the requester, the deployment's lifetime and this worker all allow a stack's other brokers. */
export async function requireBrokers(job: Job, request: WithGrants, revision: Revision, existing?: Deployment) {
  const { config, now } = job.services;
  const others = otherBrokers(revision, job.run.broker);
  for (const other of others) {
    requireRights(job, request, revision.name, other);
    if (existing && !existing.brokers?.includes(other))
      checkTimeLeft(policyOf(config(), other), other, existing, now());
  }
  await requireServed(job, others);
}

/**
 * A preview may be a day old. Its apply waits if the outputs that it uses have changed, or if a force-push has removed
 * one of its commits. It is refused if the deployment's lifetime no longer suits its brokers.
 */
export async function recheckPreview(
  job: Job,
  request: Deploy | RequestOf<'rollback'>,
  proposed: Proposed,
): Promise<Proposed> {
  const { revision } = (await job.services.artifacts.plans.get(job.run.id)) ?? {};
  if (!revision || !isStack(revision)) return proposed;
  await requireBrokers(job, request, revision, isFirst(request) ? undefined : await job.deployment());
  const doubts = new Set([...proposed.proposal.doubts, ...(await changedUses(job, request, revision))]);
  const { git } = vendorFor(job, join(job.folder.path, 'vendor'));
  for (const source of (request.action === 'deploy' && revision.sources) || [])
    if (await git.isRemoved(source)) doubts.add(forcePushed(source, 'previewed'));
  return { ...proposed, proposal: { ...proposed.proposal, doubts: [...doubts] } };
}

/** Returns a doubt for each deployment whose outputs are no longer those that a stored revision took. */
export async function changedUses(job: Job, request: WithGrants, { uses }: StackRevision): Promise<string[]> {
  const doubts: string[] = [];
  for (const { name, outputs } of Object.values(uses)) {
    const now = await asRefusal(() => outputsOfOther(job, request, name));
    if (Object.entries(outputs).some(([output, value]) => !isDeepStrictEqual(now[output], value)))
      doubts.push(`it uses outputs of ${name} that have changed since`);
  }
  return doubts;
}

const forcePushed = ({ ref, commit }: GitSource, was: string): string =>
  `${ref} was force-pushed, and no longer has the ${was} commit ${shortCommit(commit)}`;

/** An error in a stack ends the run as refused, whether the bot or a worker finds the error. */
const asRefusal = <T>(work: () => Promise<T>): Promise<T> =>
  work().catch((error: unknown) => {
    throw error instanceof UserError ? new Refusal(error.problem, error.nextStep, error.diagnosis) : error;
  });

const requesterOf = ({ run }: Job): string => run.requester?.name ?? 'the preview of a push';

function mayOperate({ run }: Job, { grants }: WithGrants, deployment: string, broker?: string): boolean {
  return includesRole(roleIn(grants, { channel: run.place.channel, deployment, broker }), 'operator');
}

function requireRights(job: Job, request: WithGrants, deployment: string, broker: string): void {
  if (mayOperate(job, request, deployment, broker)) return;
  throw new Refusal(
    `This stack also needs the operator role on the broker ${broker}, and ${requesterOf(job)} lacks it for ${deployment} in this channel.`,
    'An admin can grant it under roles in muster.yaml.',
  );
}

/**
 * Returns another deployment's outputs. The requester must be an operator of both deployments: using the outputs
 * exposes them to this deployment's machines, and prevents the other deployment from being destroyed.
 */
async function outputsOfOther(job: Job, request: WithGrants, name: string): Promise<Record<string, SharedValue>> {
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
    `There is no built deployment "${name}" that ${requesterOf(job)} may operate.`,
    match ? `Did you mean "${match}"?` : 'See those there are with: list',
  );
}
