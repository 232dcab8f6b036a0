import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { secretOf, tokensIn } from '../deployments/machines/tokens.ts';
import { readIfThere } from '../engines/folder.ts';
import type { ListedChange } from '../engines/terraform/listed-changes.ts';
import type { Plan } from '../engines/terraform/plan.ts';
import { LOCK_FILE, PLAN_FILE } from '../engines/terraform/state-file.ts';
import type { Job, JobResult } from '../jobs/job.ts';
import { withDiskLosses } from '../jobs/local-disks.ts';
import { currentRevision, currentState, secretsIn } from '../jobs/tools.ts';
import { contentsFor } from '../jobs/vendor.ts';
import { shortDigest } from '../lib/digest.ts';
import { UserError } from '../lib/user-error.ts';
import { destroyStepsFor } from '../provisioning/destroy-steps.ts';
import { refuseLockout } from '../provisioning/join/by-runner.ts';
import { freshUserData, saveTokenHashes } from '../provisioning/join/tokens.ts';
import { type SavedPlan, unpackPlan } from '../runs/artifacts.ts';
import { diffOf, diffText } from '../runs/diffs.ts';
import { traitsOf } from '../runs/kinds.ts';
import { type PlanItem, planItemsOf } from '../runs/plan-summary.ts';
import {
  digestOf,
  type Placement,
  type PowerChange,
  type Proposal,
  plannedChangesOf,
  summaryOf,
} from '../runs/proposal.ts';
import { isFirst } from '../runs/run.ts';
import { isStack, otherBrokers, publicPortsOf, stateIsElsewhere } from '../stacks/parts.ts';
import { engineVersion, type Revision } from '../stacks/revision.ts';
import { sourceCommit } from '../stacks/sources/commits.ts';
import { filesAfterInit, storePlanFolder } from '../stacks/stored-files.ts';
import { prepareModule, terraformFor } from '../state/executor.ts';
import { restoreHomeFiles } from '../state/made-files.ts';
import { refuseSharedState } from '../state/own-state.ts';
import { preparePlan, type StateEdit, versionOf } from '../state/planning-state.ts';
import { requireSameAccounts } from './accounts/check.ts';
import { type AfterApply, type ProposedApply, proposedApply } from './apply.ts';
import { requireAllowed } from './begin.ts';
import { machineCountsOf, refuseNameClash } from './limits.ts';
import { showListedChanges } from './listed-changes.ts';
import { withAfterApply } from './machine-work.ts';
import { outageOf } from './outage.ts';
import { costOfPlan, fetchPlannedPrices } from './plan-cost.ts';
import { plannedRegions } from './planned-regions.ts';
import { remoteChanges } from './remote-run.ts';
import { planWithRetries } from './retries.ts';
import { proposalFor, settledDeployment, superseded } from './run-kind.ts';
import { doubtsOnHeldBack, targetsBesideRoll } from './targets.ts';
import { forecastTemplates } from './templates/forecast.ts';
import { stuckAddresses } from './templates/stuck-stacks.ts';
import { compareVersions, useEngineOf } from './versions.ts';

/** What a run wants Terraform to plan. */
export interface Goal {
  revision: Revision;
  /** The regions and sizes that it asks for anew. */
  placements?: Placement[];
  otherRefs?: Proposal['otherRefs'];
  /** The addresses to plan a replacement of. */
  replace?: string[];
  /** The machines to start or stop after the apply. */
  power?: PowerChange[];
  editState?: StateEdit;
  /** The preview in HCP Terraform that this plan repeats. */
  repeats?: SavedPlan;
  /** Returns the reasons why this plan needs approval even if it deletes nothing. */
  doubts?(items: PlanItem[]): string[];
}

/** Makes a kind of run that proposes a Terraform plan, applies it, and ends with `after`. */
export const terraformChange =
  (goalOf: (job: Job) => Promise<Goal>, after: AfterApply) =>
  (job: Job, approved?: Proposal): Promise<ProposedApply | JobResult> => {
    if (job.run.applyBegun) return resumeRemoteApply(job, after);
    return approved ? restorePlan(job, approved, goalOf, after) : plan(job, goalOf, after);
  };

const digestOfPlan = async (job: Job, editedState?: string): Promise<string> =>
  shortDigest(editedState ?? (await readFile(join(job.folder.module, PLAN_FILE))));

async function plan(
  job: Job,
  goalOf: (job: Job) => Promise<Goal>,
  after: AfterApply,
): Promise<ProposedApply | JobResult> {
  const { run, masker, services, folder } = job;
  const deployment = run.preview && isFirst(run.request) ? undefined : await settledDeployment(job);
  const generation = deployment?.generation ?? 0;
  job.show({ phase: 'planning', listedChanges: undefined });
  const { revision: wanted, placements, power, otherRefs, ...goal } = await goalOf(job);
  await useEngineOf(job, wanted);
  // Also apply the policy of any broker that this change removes.
  job.show({ brokers: [...new Set([...(run.brokers ?? []), ...otherBrokers(wanted, run.broker)])] });
  if (isStack(wanted)) job.show({ commits: wanted.sources?.map((each) => sourceCommit.parse(each)) });

  // A plan can take minutes, so refuse at once what is already known to break a rule.
  const destroysAll = traitsOf(run).destroys;
  const known = { destroysAll, placements, otherRefs, machineCounts: machineCountsOf(job, wanted, deployment) };
  await requireAllowed(job, proposalFor(job, generation, known));
  await refuseNameClash(job, wanted);
  await requireSameAccounts(job, wanted);
  await refuseLockout(job, wanted, deployment);
  const waitForPrices = fetchPlannedPrices(job, wanted);

  const joins = goal.repeats?.joins;
  const { userData, tokens } = joins ? { ...joins, tokens: new Map(joins.tokens) } : await freshUserData(job, wanted);
  const { terraform, edited, moves, doubts, storedVersion } = await preparePlan(job, wanted, userData, goal.editState);
  // HCP Terraform itself discards a waiting plan whose state has changed, and a new workspace has only Muster's state.
  const readsVersion = wanted.hcp ? generation > 0 && (run.preview || goal.repeats) : stateIsElsewhere(wanted);
  const stateVersion = storedVersion ?? (readsVersion ? versionOf(await terraform.pullState()) : undefined);
  if (goal.repeats && goal.repeats.stateVersion !== stateVersion) return stateHasChanged(job);
  const replace = [...(goal.replace ?? []), ...(await stuckAddresses(job, wanted))];
  const onListed = (changes: ListedChange[]) => showListedChanges(job, wanted, changes);
  const planner = edited?.planner ?? terraform;
  const whole = await planWithRetries(job, planner, wanted.errors, { replace, onListed });
  const targets = targetsBesideRoll(job, whole.changes, replace, deployment);
  // A targeted plan may leave the outputs as they were.
  const planned = targets
    ? {
        ...(await planWithRetries(job, planner, wanted.errors, { replace, targets, onListed })),
        outputs: whole.outputs,
        secrets: whole.secrets,
      }
    : whole;
  // With a native backend, earlier join tokens first appear in the plan.
  masker.add([...planned.secrets, ...tokensIn(diffText({ changes: planned.changes, operations: [] }))]);
  await saveTokenHashes(job, wanted, planned.changes, tokens);

  const revision = {
    ...wanted,
    engine: engineVersion.parse(job.worker.engine),
    providerLock: await readIfThere(join(folder.module, LOCK_FILE)),
    ...(await filesAfterInit(contentsFor(job), folder.module, wanted)),
  };
  const changes = plannedChangesOf(planned.changes);
  const { changes: shown, templates } = await forecastTemplates(job, revision, planned.changes);
  const items = await withDiskLosses(job, revision, shown, planItemsOf(shown, revision));
  const stepLists = (await destroyStepsFor(job, revision, changes))?.stepLists ?? [];
  await waitForPrices();
  const ofPlan = proposalFor(job, generation, {
    ...known,
    revision: digestOf(revision),
    savedPlan: await digestOfPlan(job, edited?.state),
    targets,
    changes,
    items,
    operations: [...moves, ...planned.operations],
    templates,
    replacesState: edited?.replaces,
    power,
    destroySteps: stepLists.flatMap(({ steps }) => steps.map(({ title }) => title)),
    skipsSteps: run.skipsSteps,
    regions: isStack(revision) ? plannedRegions(revision, planned) : [],
    cost: await costOfPlan(job, revision, planned.changes),
    publicPorts: destroysAll ? undefined : publicPortsOf(revision),
    outage: outageOf(job, revision, items, deployment),
    doubts: [
      ...doubts,
      ...doubtsOnHeldBack(job, items, deployment),
      ...(planned.holds ?? []),
      ...(goal.doubts?.(items) ?? []),
      ...(await compareVersions(job, revision)),
    ],
  });
  const proposal = await withAfterApply(job, ofPlan, revision, planned, deployment);
  await showPlan(job, proposal, revision, { changes: shown, operations: [...moves, ...planned.operations] });

  const editedState = edited?.state;
  return {
    ...proposedApply(job, { proposal, terraform, revision, editedState, stateVersion }, after),
    planned: { revision, plan: planned },
    async save() {
      const secrets = [...planned.secrets, ...[...tokens.values()].map(secretOf)];
      const files = await storePlanFolder(contentsFor(job), folder.tree, revision.workdir);
      const joins = run.preview && revision.hcp ? { userData, tokens: [...tokens] } : undefined;
      const saved = { revision, secrets, editedState, stateVersion, joins, folder: files };
      return (tx) => services.artifacts.plans.put(tx, run.id, saved);
    },
  };
}

/** Puts a proposal on the run's card, and stores the diff that is attached to it. */
export async function showPlan(
  job: Job,
  proposal: Proposal,
  revision: Revision,
  plan: Pick<Plan, 'changes' | 'operations'>,
) {
  const { diffs } = job.services.artifacts;
  job.show({ plan: summaryOf(proposal), listedChanges: undefined });
  const diff = plan.changes.length + plan.operations.length > 0 && diffOf(plan, proposal, revision);
  // A run that plans again, after its worker was lost, must not keep the diff of its first plan.
  await job.commit((tx) => (diff ? diffs.put(tx, job.run.id, diff) : diffs.delete(tx, job.run.id)));
}

async function restorePlan(
  job: Job,
  proposal: Proposal,
  goalOf: (job: Job) => Promise<Goal>,
  after: AfterApply,
): Promise<ProposedApply | JobResult> {
  const { run, services, folder } = job;
  const saved = await services.artifacts.plans.get(run.id);
  // A heal's goal holds more than its revision, and comes from the repairs that its preview listed.
  if (saved?.joins) return repeatPreview(job, proposal, saved, after, traitsOf(run).repairs && (await goalOf(job)));
  if (saved) await unpackPlan(contentsFor(job), folder.tree, saved);
  await folder.enter(saved?.revision.workdir);
  if (!saved || (await digestOfPlan(job, saved.editedState)) !== proposal.savedPlan)
    throw new UserError('The saved plan is not the one that was approved.', `For a new plan, send: ${run.command}`);

  const { revision, secrets, editedState } = saved;
  job.masker.add([...secrets, ...secretsIn(editedState ?? (await currentState(job)))]);
  if (isFirst(run.request)) await refuseSharedState(job, revision);
  await restoreHomeFiles(job);
  const terraform = terraformFor(job, revision);
  const problem = await terraform.initForSavedPlan();
  if (problem) return superseded(problem, `Ask again with: ${run.command}`);
  const stateVersion = proposal.replacesState ?? saved.stateVersion;
  if (stateVersion && versionOf(await terraform.pullState()) !== stateVersion) return stateHasChanged(job);
  // A plan of formats 1 to 3 has no machine counts of its own.
  const machineCounts = machineCountsOf(job, revision, await job.deployment());
  const ready = { proposal: { ...proposal, machineCounts }, terraform, revision, editedState, stateVersion };
  return proposedApply(job, ready, after);
}

const stateHasChanged = ({ run }: Job): JobResult =>
  superseded(`The state of ${run.deployment} has changed since this plan was made.`);

/** Plans a preview's revision again. The pipeline refuses the new plan unless the preview covers it. */
async function repeatPreview(job: Job, previewed: Proposal, saved: SavedPlan, after: AfterApply, repairs?: Goal) {
  const { placements, otherRefs, doubts } = previewed;
  job.masker.add(saved.secrets);
  const goal = { ...repairs, revision: saved.revision, placements, otherRefs, repeats: saved };
  const proposed = await plan(job, async () => goal, after);
  if ('status' in proposed) return proposed;
  const { proposal } = proposed;
  return {
    ...proposed,
    proposal: { ...proposal, revision: previewed.revision, doubts: [...new Set([...doubts, ...proposal.doubts])] },
  };
}

/** Follows an apply in HCP Terraform that another worker began. */
async function resumeRemoteApply(job: Job, after: AfterApply): Promise<ProposedApply> {
  const changes = plannedChangesOf(await remoteChanges(job));
  const { onMachines } = (await job.services.artifacts.proposals.get(job.run.id)) ?? {};
  const parts = { changes, items: job.run.plan?.items, onMachines };
  const proposal = proposalFor(job, (await job.deployment()).generation, parts);
  const revision = await currentRevision(job);
  return proposedApply(job, { proposal, revision, terraform: await prepareModule(job, revision, undefined) }, after);
}
