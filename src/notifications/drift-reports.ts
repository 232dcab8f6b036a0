import { isDeepStrictEqual } from 'node:util';
import type { Deployment, Place } from '../deployments/deployment.ts';
import { type FindingSource, NO_DRIFT, reconcile, type TrackedFinding } from '../deployments/drift/drift.ts';
import { type Finding, finding, isIgnored } from '../deployments/drift/findings.ts';
import { traitsOf } from '../runs/kinds.ts';
import type { Services } from '../runs/services.ts';
import { maskShown, shown } from '../secrets/shown.ts';
import type { Transaction } from '../store/transaction.ts';
import { distinctPlaces, samePlace } from './events.ts';

interface DriftCheckReport {
  /** Read in the same transaction. */
  deployment: Deployment;
  seen: Finding[];
}

interface NewFindings {
  deployment: Deployment;
  findings: TrackedFinding[];
  places: Place[];
}

/** A channel with new findings for more than this many deployments at once gets one summary. */
const MOST_SEPARATE_ALERTS = 3;

const shownFinding = shown(finding);

/** A finding is known by its text, so it is masked before it is compared with those that are stored. */
const masked = ({ mask }: Transaction, found: Finding) => (mask ? maskShown(shownFinding, found, mask) : found);

function reconciled(services: Services, from: FindingSource, { deployment, seen }: DriftCheckReport) {
  const known = deployment.drift ?? NO_DRIFT;
  const relevant = seen.filter((each) => !isIgnored(services.config().alerts.ignore, deployment.name, each));
  const next = reconcile(known, from, relevant, services.now());
  const same =
    next.news.length === 0 && isDeepStrictEqual([known.findings, known.snoozed], [next.findings, next.snoozed]);
  return { known, ...next, same };
}

/** Whether a report would change anything, so that checking an unchanged fleet writes nothing. */
export const changesDriftRecord = (services: Services, from: FindingSource, report: DriftCheckReport): boolean =>
  !reconciled(services, from, report).same;

/**
 * Records one check's findings. New findings are reported once, and findings that have gone are marked as resolved on
 * their alerts. Returns the deployments with new findings.
 */
export async function reportDrift(
  services: Services,
  tx: Transaction,
  from: FindingSource,
  reports: DriftCheckReport[],
): Promise<Deployment[]> {
  const { deployments, notices, events, now } = services;
  const all = reports
    .map((report) => ({ ...report, seen: report.seen.map((each) => masked(tx, each)) }))
    .map((report) => ({ ...report, ...reconciled(services, from, report) }))
    .filter(({ same }) => !same);

  const news: NewFindings[] = [];
  for (const { deployment, resolved, news: findings } of all) {
    await notices.settle(tx, deployment.name, resolved, { resolvedAt: now() });
    if (findings.length === 0) continue;
    const { name, broker, home } = deployment;
    const data = { deployment: name, findings: findings.map((each) => finding.parse(each)) };
    const { places, revert } = events.raise(tx, { broker, type: 'drift', subject: name, data });
    news.push({ deployment, findings, places: distinctPlaces([home, ...places]) });
    if (revert) await openRevert(services, tx, deployment);
  }

  const shownBy = alert(services, tx, news);
  for (const { deployment, known, findings, snoozed, news: reported } of all) {
    const updated = findings.map((each) =>
      reported.includes(each)
        ? { ...each, unsaid: false, notices: [...each.notices, ...(shownBy.get(deployment) ?? [])] }
        : each,
    );
    deployments.put(tx, { ...deployment, drift: { ...known, findings: updated, snoozed } });
  }
  return news.map(({ deployment }) => deployment);
}

/** Posts the alerts, and returns the ids of those that show each deployment's new findings. */
function alert({ notices }: Services, tx: Transaction, news: NewFindings[]): Map<Deployment, string[]> {
  const shownBy = new Map(news.map(({ deployment }): [Deployment, string[]] => [deployment, []]));
  for (const place of distinctPlaces(news.flatMap(({ places }) => places))) {
    const here = news.filter(({ places }) => places.some((each) => samePlace(each, place)));
    for (const group of here.length > MOST_SEPARATE_ALERTS ? [here] : here.map((one) => [one])) {
      const items = group.flatMap(({ deployment, findings }) =>
        findings.map((each) => ({ ...finding.parse(each), owner: deployment.name })),
      );
      const id = notices.post(tx, place, { kind: 'drift', items });
      for (const { deployment } of group) shownBy.get(deployment)?.push(id);
    }
  }
  return shownBy;
}

async function openRevert({ runs, freezes }: Services, tx: Transaction, deployment: Deployment): Promise<void> {
  if ((await runs.unfinished(deployment.name)).some((run) => traitsOf(run).revertsDrift)) return;
  const command = `drift revert ${deployment.name}`;
  if (await freezes.hold(tx, deployment, { kind: 'revert', command })) return;
  await runs.openAutomatic(tx, deployment, { action: 'revert' }, command);
}

/** Closes a deployment's alerts, as it is about to be removed. */
export async function closeAlerts(
  { notices, now }: Services,
  tx: Transaction,
  { name, drift }: Deployment,
): Promise<void> {
  await notices.settle(tx, name, drift?.findings ?? [], { resolvedAt: now() });
  await notices.clear(tx, drift?.error?.notices);
}
