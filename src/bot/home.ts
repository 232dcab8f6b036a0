import type { Card } from '../cards/card.ts';
import { accountKind } from '../config/sections/account.ts';
import { brokersOf, type Deployment } from '../deployments/deployment.ts';
import { scopeScanOf } from '../deployments/drift/scan-scope.ts';
import { type IndexName, madeBy } from '../deployments/indexes.ts';
import { DAY_MS } from '../deployments/lifetime.ts';
import { freezesCards } from '../features/freeze/views.ts';
import { personOf } from '../policy/rights.ts';
import { type Context, subjectOfDeployment } from './context.ts';
import { visibleFreezes } from './freeze-scope.ts';
import { runsAwaitingApproval } from './lists/approvals.ts';
import { MOST_ENTRIES, MOST_RECORDS } from './lists/query.ts';
import { deploymentStatusOf } from './views/deployment.ts';
import { homeCards, MOST_SHOWN, noRoleHomeCard } from './views/home.ts';

export const SOON_MS = 3 * DAY_MS;

/** Returns the first deployments in an index that the sender may see. */
async function deploymentsInIndex(context: Context, list: IndexName, highestRank?: number): Promise<Deployment[]> {
  const { deployments } = context.services;
  const entries = await deployments.indexes.read(list, MOST_ENTRIES, highestRank);
  const names = entries.filter((entry) => context.may(entry, 'viewer')).map(({ id }) => id);
  const found = await deployments.getMany(names.slice(0, MOST_RECORDS));
  return found.filter((deployment) => context.may(subjectOfDeployment(deployment), 'viewer'));
}

/** Returns the deployments that the sender created from any linked account, newest first. */
async function ownDeployments(context: Context): Promise<Deployment[]> {
  const { config, account } = context;
  const person = config.people[personOf(config, account) ?? ''];
  const accounts = person
    ? accountKind.options.flatMap((platform) => person[platform].map((id) => ({ platform, id })))
    : [account];
  const lists = await Promise.all(accounts.map((each) => deploymentsInIndex(context, madeBy(each))));
  return lists.flat().sort((a, b) => b.createdAt - a.createdAt);
}

/**
 * Returns the cards of a person's home page. The page's channel is the person's direct message with the bot. A grant
 * that is limited to other channels shows nothing here, because Muster cannot tell whether the person is in them.
 */
export async function homeOf(context: Context): Promise<Card[]> {
  if (!context.may({}, 'viewer')) return [noRoleHomeCard(context)];
  const { services } = context;
  const [waiting, drifted, ending, own] = await Promise.all([
    runsAwaitingApproval(context),
    deploymentsInIndex(context, 'drifted'),
    deploymentsInIndex(context, 'ending', services.now() + SOON_MS),
    ownDeployments(context),
  ]);

  const shown = own.slice(0, MOST_SHOWN);
  const scans = await services.deployments.scansOf(shown.flatMap(brokersOf));
  const statusEntry = async (each: Deployment) => {
    const runs = await services.runs.unfinished(each.name);
    return [each.name, deploymentStatusOf(each, runs, scopeScanOf(scans, each))] as const;
  };
  const cards = homeCards(context, {
    waiting,
    drifted,
    ending,
    own,
    statuses: new Map(await Promise.all(shown.map(statusEntry))),
    mayChange: (deployment) => context.may(subjectOfDeployment(deployment), 'operator'),
  });
  return [...freezesCards(visibleFreezes(context, await services.freezes.all())), ...cards];
}
