import { setImmediate as nextTurn } from 'node:timers/promises';
import { clipped } from '../../../cards/form.ts';
import { withoutKeys } from '../../../engines/terraform/configuration.ts';
import { type ChangeAction, type ChangeGroup, changeAction, type PlanChange } from './schema.ts';

const SHOWN = { names: 3, lossNames: 30, differences: 4, characters: 160 };
/** An attribute with more values than this is taken for a name or an id, and does not split a group by each of them. */
const MOST_VARIANTS = 10;
/** How many changes are handled before chat gets a turn of the event loop. */
const SLICE = 500;

export interface Group {
  id: number;
  isLoss: boolean;
  members: PlanChange[];
}

export interface Filter {
  search?: string;
  action?: ChangeAction;
  group?: number;
}

const isLoss = ({ action, stopsMachine }: PlanChange) =>
  action === 'delete' || action === 'replace' || action === 'forget' || Boolean(stopsMachine);

/** The differences that a change is compared by. Of a replacement, that is only what forces it. */
function telling({ action, differences, forcedBy }: PlanChange): PlanChange['differences'] {
  if (action === 'delete') return [];
  if (action !== 'replace') return differences;
  return differences.filter(({ path }) => forcedBy.some((cause) => `${path}.`.startsWith(`${cause}.`)));
}

async function split(changes: PlanChange[], keyOf: (change: PlanChange, at: number) => string) {
  const parts = new Map<string, PlanChange[]>();
  for (const [at, change] of changes.entries()) {
    if (at % SLICE === SLICE - 1) await nextTurn();
    const key = keyOf(change, at);
    if (!parts.get(key)?.push(change)) parts.set(key, [change]);
  }
  return [...parts.values()];
}

function shapeOf(change: PlanChange): string {
  const { action, type, module, node, inside, forcedBy, stopsMachine, losesDisk, isDeposed } = change;
  const flags = [stopsMachine, losesDisk, isDeposed].map(Boolean);
  return JSON.stringify([action, type, module, node, inside, forcedBy, flags, telling(change).map(({ path }) => path)]);
}

/** Returns the values of one attribute that make a group of their own. The changes with any other value stay together. */
function variantsIn(values: string[]): string[] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const usual = [...counts].find(([, count]) => count * 2 > values.length)?.[0];
  const isFew = counts.size <= MOST_VARIANTS && (usual !== undefined || counts.size * MOST_VARIANTS <= values.length);
  if (isFew) return [...counts.keys()];
  return usual === undefined ? [] : [usual];
}

/** Splits changes of one shape by their values, so that one which differs from most stands apart. */
async function splitByValues(changes: PlanChange[]): Promise<PlanChange[][]> {
  if (changes.length < 3) return [changes];
  const rows = changes.map(telling);
  const keys = changes.map(() => '');
  for (const column of rows[0]?.keys() ?? []) {
    for (const side of ['before', 'after'] as const) {
      const values = rows.map((row) => row[column]?.[side] ?? '');
      const variants = variantsIn(values);
      const splits = variants.length > 0 && values.some((value) => value !== variants[0]);
      if (splits) for (const [at, value] of values.entries()) keys[at] += `${variants.indexOf(value)},`;
    }
    if (changes.length > SLICE) await nextTurn();
  }
  return split(changes, (_, at) => keys[at] ?? '');
}

const resourceOf = ({ address = '' }: PlanChange) => withoutKeys(address);

/** In a loss that is too large to name whole, gives a resource's many instances a group, so that they hide no other. */
async function splitByResource(changes: PlanChange[]): Promise<PlanChange[][]> {
  if (changes.length <= SHOWN.lossNames || !changes.some(isLoss)) return [changes];
  const parts = await split(changes, resourceOf);
  const rest = parts.filter(({ length }) => length < MOST_VARIANTS).flat();
  return [...parts.filter(({ length }) => length >= MOST_VARIANTS), ...(rest.length > 0 ? [rest] : [])];
}

/** Groups like changes. Losses come first, and within an action the smallest group, since the unusual needs reading. */
export async function groupChanges(changes: PlanChange[]): Promise<Group[]> {
  const parts: PlanChange[][] = [];
  for (const alike of await split(changes, shapeOf))
    for (const part of await splitByResource(alike)) parts.push(...(await splitByValues(part)));
  const rankOf = ([first]: PlanChange[]) =>
    first ? changeAction.options.indexOf(first.action) - (isLoss(first) ? 100 : 0) - (first.losesDisk ? 0.5 : 0) : 0;
  return parts
    .sort((a, b) => rankOf(a) - rankOf(b) || a.length - b.length)
    .map((members, id) => ({ id, isLoss: members.slice(0, 1).some(isLoss), members }));
}

const searchTexts = new WeakMap<PlanChange, string>();

function searchTextOf(change: PlanChange): string {
  const known = searchTexts.get(change);
  if (known) return known;
  const { name, address, node, inside, source, forcedBy, differences } = change;
  const values = differences.map(({ path, before, after }) => `${path} ${before} ${after}`);
  const text = [name, address, node, inside, source, ...forcedBy, ...values].join('\n').toLowerCase();
  searchTexts.set(change, text);
  return text;
}

const wordsOf = (search = '') => search.toLowerCase().split(/\s+/).filter(Boolean);

/** Returns the groups with only their matching members. A change matches if it has every word of the search. */
export async function filterGroups(groups: Group[], { search, action, group }: Filter): Promise<Group[]> {
  const words = wordsOf(search);
  const chosen = groups.filter(
    ({ id, members }) => (group ?? id) === id && (action === undefined || members[0]?.action === action),
  );
  if (words.length === 0) return chosen;
  const found: Group[] = [];
  let searched = 0;
  for (const each of chosen) {
    const members: PlanChange[] = [];
    for (const change of each.members) {
      if (++searched % SLICE === 0) await nextTurn();
      if (words.every((word) => searchTextOf(change).includes(word))) members.push(change);
    }
    if (members.length > 0) found.push({ ...each, members });
  }
  return found;
}

/** Describes a group in a size that does not grow with it. The attributes that a search has found come first. */
export function describeGroup({ id, isLoss, members }: Group, search?: string): ChangeGroup[] {
  return members.slice(0, 1).map((first) => {
    const { name: _name, address: _address, machine: _machine, source: _source, ...traits } = first;
    const words = wordsOf(search);
    const isFound = (each: object) => words.some((word) => Object.values(each).join(' ').toLowerCase().includes(word));
    const isUnknown = ({ after }: { after: string }) => after === '(known after apply)';
    const all = telling(first)
      .map((each, column) => ({ ...each, column, rank: Number(isUnknown(each)) - 2 * Number(isFound(each)) }))
      .sort((a, b) => a.rank - b.rank);
    const rows = members.map(telling);
    const differences = all.slice(0, SHOWN.differences).map(({ column, ...each }) => {
      const shared = (side: 'before' | 'after') =>
        rows.every((row) => row[column]?.[side] === each[side]) ? clipped(each[side], SHOWN.characters) : null;
      return { path: each.path, before: shared('before'), after: shared('after') };
    });
    const names = members.slice(0, isLoss ? SHOWN.lossNames : SHOWN.names).map(({ name }) => name);
    const otherDifferences = all.length - differences.length;
    const stem = `${first.name.slice(0, first.name.lastIndexOf('['))}[`;
    const ofOne = members.every(({ name }) => name.startsWith(stem)) ? stem.slice(0, -1) : undefined;
    const resource = members.every(({ machine }) => machine) ? 'machine' : ofOne;
    return { ...traits, id, isLoss, count: members.length, resource, names, differences, otherDifferences };
  });
}
