import type { Context } from '../../../bot/context.ts';
import { deploymentStatusOf } from '../../../bot/views/deployment.ts';
import { account } from '../../../config/sections/account.ts';
import { brokersOf, type Deployment } from '../../../deployments/deployment.ts';
import { scopeScanOf } from '../../../deployments/drift/scan-scope.ts';
import { currentPrices } from '../../../deployments/fetched-prices.ts';
import { outputsIn } from '../../../deployments/outputs.ts';
import { shortfallOf } from '../../../deployments/unapplied.ts';
import { CostTally } from '../../../features/cost/report.ts';
import { freezeData } from '../../../features/freeze/views.ts';
import { accessBlocks } from '../../../features/keys/views.ts';
import { distinctCommits } from '../../../features/lifecycle/views/commits.ts';
import { pinBlocks, playedBlocks } from '../../../features/play/views/plays.ts';
import { scheduleData } from '../../../features/schedule/views.ts';
import { mapValues } from '../../../lib/objects.ts';
import { isoTime } from '../times.ts';
import { Actions } from './actions.ts';
import { listsOf } from './lists.ts';
import type { DeploymentBody, ListQuery } from './schema.ts';

const MOST_ADDRESSES = 10;

function unfinishedOf(deployment: Deployment): DeploymentBody['unfinished'] {
  const shortfall = deployment.unsettledBy ? undefined : shortfallOf(deployment);
  const run = (shortfall ? deployment.unapplied : deployment.rolling)?.run;
  const some = (all: string[] = []) => ({ total: all.length, first: all.slice(0, MOST_ADDRESSES) });
  return run ? { run, missing: some(shortfall?.missing), outdated: some(shortfall?.outdated) } : null;
}

/** The record and its revision hold join tokens, credentials and keys, so each field that is shown is named here. */
export async function deploymentBodyOf(access: Context, name: string, query: ListQuery): Promise<DeploymentBody> {
  const { config, services } = access;
  const deployment = await access.deployment(name);
  const { stack, tracking, schedule, drift, spec } = deployment;
  const [open, scans, freezes, outputs, revision, prices] = await Promise.all([
    services.runs.unfinished(name),
    services.deployments.scansOf(brokersOf(deployment)),
    services.freezes.covering(deployment),
    outputsIn(services.deployments, deployment),
    stack && services.deployments.revisions.get(deployment.id),
    currentPrices(services.store, config),
  ]);
  const scan = scopeScanOf(scans, deployment);
  const { word: status, tone } = deploymentStatusOf(deployment, open, scan);
  const actions = new Actions(access, deployment, revision);
  const tally = new CostTally('deployment', prices, config);
  tally.add(deployment);
  const { monthly, complete } = tally.report([]).total;

  return {
    name,
    status,
    tone,
    brokers: brokersOf(deployment),
    region: deployment.region ?? null,
    owner: account.parse(deployment.createdBy),
    createdAt: new Date(deployment.createdAt).toISOString(),
    stack: stack
      ? { name: stack.name, version: stack.version, values: stack.values ?? null, inputs: stack.inputs }
      : null,
    commits: distinctCommits(deployment.sources).map(({ repository, ref, commit, subject, author }) => ({
      repository,
      ref,
      commit,
      subject,
      author,
    })),
    tracking: tracking
      ? { branch: tracking.branch, by: tracking.by.name, problem: tracking.fault?.problem ?? null }
      : null,
    endsAt: isoTime(deployment.lifetime?.endsAt),
    schedule: schedule ? scheduleData(schedule, services.now()) : null,
    protectedBy: deployment.protectedBy?.name ?? null,
    freezes: freezeData(freezes),
    cost: { monthly, complete },
    wantedMachines: spec.count,
    profiles: spec.profiles,
    publicPorts: deployment.publicPorts ?? [],
    uses: deployment.uses ?? [],
    usedBy: deployment.usedBy ?? [],
    openRuns: open
      .filter(({ announced }) => announced)
      .map(({ id, command, status, requester }) => ({ id, command, status, by: requester?.name ?? null })),
    needsRecovery: (status === 'needs recovery' && deployment.unsettledBy) || null,
    unfinished: unfinishedOf(deployment),
    configuration: [...pinBlocks(deployment.pins), ...playedBlocks(deployment), ...accessBlocks(deployment)],
    outputs: mapValues(outputs, ({ value, sensitive }) => ({ value: sensitive ? null : value, sensitive })),
    drift: {
      plannedAt: isoTime(drift?.checkedAt),
      listedAt: isoTime(scan?.checkedAt),
      error: (scan?.error ?? drift?.error)?.problem ?? null,
      unchecked: drift?.unchecked ?? [],
    },
    ...(await listsOf(access, deployment, revision, actions, query)),
    actions: actions.ofDeployment(status, freezes),
  };
}
