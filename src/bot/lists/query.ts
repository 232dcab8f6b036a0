import { type Config, entryOf } from '../../config/config.ts';
import type { Grant, Role } from '../../config/sections/access.ts';
import { type Account, accountKind } from '../../config/sections/account.ts';
import { CONDITIONS } from '../../deployments/condition.ts';
import type { IndexName } from '../../deployments/indexes.ts';
import { type Facet, type ListedDeployment, type NameRange, ownedBy } from '../../deployments/name-index.ts';
import { matchesAny } from '../../lib/patterns.ts';
import { includesRole, personOf } from '../../policy/rights.ts';
import type { Services } from '../../runs/services.ts';

/** The most index entries, and the most records, that one short list reads, however large the fleet. */
export const MOST_ENTRIES = 1000;
export const MOST_RECORDS = 25;

export type Filter = Partial<Record<'broker' | 'stack' | 'status' | 'prefix' | 'owner', string>>;

/** The part of a command's context that decides which indexes are read. */
interface QueryContext {
  services: Services;
  config: Config;
  account: Account;
  grantsHere: Grant[];
  command: { role: Role };
}

export const hyphenated = (words: string): string => words.toLowerCase().replaceAll(' ', '-');

/** A mention arrives from Slack as @name or @ID, and from Discord as <@ID>. */
export const ownerWord = (owner: string): string =>
  owner
    .replace(/^<@!?(\d+)>$/, '$1')
    .replace(/^@/, '')
    .toLowerCase();

const RUNS_BY_STATUS: Record<string, IndexName[]> = {
  busy: ['running', 'queued:runs'],
  'awaiting-approval': ['waiting'],
};

const sufficientGrants = ({ grantsHere, command }: QueryContext) =>
  grantsHere.filter(({ role }) => includesRole(role, command.role));

export const seesAll = (context: QueryContext): boolean =>
  sufficientGrants(context).some(({ brokers, deployments }) => !brokers && !deployments);

/**
 * Yields, by name, every deployment that matches the filter and that the sender may see, plus as few others as the
 * indexes allow. The caller must still check permissions and the filter on each.
 */
export async function* candidateDeployments(context: QueryContext, filter: Filter): AsyncGenerator<ListedDeployment> {
  const { nameIndex: index } = context.services.deployments;
  const { prefix = '', status = '' } = filter;
  const lists = entryOf(RUNS_BY_STATUS, status);
  if (lists) return yield* await withRunsOn(context, lists, prefix);

  const facets = await facetsFor(context, filter);
  const ranges = facets?.map((facet) => ({ facet })) ?? (await grantedRanges(context, prefix));
  yield* ranges ? index.union(ranges, prefix) : index.list({ prefix });
}

async function withRunsOn({ services }: QueryContext, lists: IndexName[], prefix: string): Promise<ListedDeployment[]> {
  const entries = (await Promise.all(lists.map((list) => services.deployments.indexes.read(list)))).flat();
  return [...new Map(entries.map(({ deployment, broker }) => [deployment, broker]))]
    .map(([name, broker]) => ({ name, broker }))
    .filter(({ name }) => name.startsWith(prefix))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Returns the index facets for the filter that is likely to match the fewest deployments. */
async function facetsFor(
  context: QueryContext,
  { status, owner, stack, broker }: Filter,
): Promise<Facet[] | undefined> {
  const condition = CONDITIONS.find((each) => hyphenated(each) === status);
  if (condition === 'could not be checked') return [`is:${condition}`, ...(await brokersWithScanFailure(context))];
  if (condition) return [`is:${condition}`];
  if (owner) return ownerKeysFor(context, ownerWord(owner)).map(ownedBy);
  if (stack) return [`stack:${stack}`];
  return broker ? [`broker:${broker}`] : undefined;
}

async function brokersWithScanFailure({ services: { deployments } }: QueryContext): Promise<Facet[]> {
  return [...(await deployments.scansOf(await deployments.nameIndex.brokers()))]
    .filter(([, scans]) => Object.values(scans).some(({ error }) => error))
    .map(([broker]): Facet => `broker:${broker}`);
}

/** Returns the owner keys to look up. `typed` is an account's id or name, or a person with several accounts. */
export function ownerKeysFor({ config, account }: QueryContext, typed: string): string[] {
  const [word, person] = typed === 'me' ? [account.id, personOf(config, account)?.toLowerCase()] : [typed, typed];
  const linked = Object.entries(config.people)
    .filter(([name]) => name.toLowerCase() === person)
    .flatMap(([, accounts]) => accountKind.options.flatMap((platform) => accounts[platform]));
  return [word, ...linked];
}

/** Returns the index ranges that the sender's grants cover, or undefined if the sender may see everything. */
async function grantedRanges(context: QueryContext, typed: string): Promise<NameRange[] | undefined> {
  if (seesAll(context)) return undefined;
  const used = await context.services.deployments.nameIndex.brokers();
  return sufficientGrants(context).flatMap(({ brokers, deployments = ['*'] }) => {
    const facets = brokers && used.filter((each) => matchesAny(brokers, each)).map((each): Facet => `broker:${each}`);
    const prefixes = deployments
      .map((pattern) => pattern.replace(/\*.*/, ''))
      .flatMap((start) => (start.startsWith(typed) ? start : typed.startsWith(start) ? typed : []));
    return (facets ?? [undefined]).flatMap((facet) => prefixes.map((prefix) => ({ facet, prefix })));
  });
}
