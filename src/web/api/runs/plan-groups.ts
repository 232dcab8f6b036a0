import { setImmediate as nextTurn } from 'node:timers/promises';
import { clipped } from '../../../cards/form.ts';
import { withoutKeys } from '../../../engines/terraform/configuration.ts';
import { isAtOrUnder } from '../../../lib/dotted-paths.ts';
import { lossOf } from '../../../runs/plan-summary.ts';
import { type ChangeAction, type ChangeGroup, changeAction, type PlanChange } from './schema.ts';

const SHOWN = { names: 3, lossNames: 30, differences: 4, characters: 160, charactersBefore: 40 };
/** An attribute with more values than this is taken for a name or an id, and does not split a group by each of them. */
const MOST_VARIANTS = 10;
/** How many changes are handled before chat gets a turn of the event loop. */
const SLICE = 500;

type Difference = PlanChange['differences'][number];
const SIDES = ['before', 'after'] as const;

/** Changes that are alike, and what set them apart from similar ones. */
interface Part {
  members: PlanChange[];
  /** `share` is how much of the similar changes agree on that attribute. `usual` is the value that most have instead. */
  causes: { path: string; share: number; side?: (typeof SIDES)[number]; usual?: string }[];
}

export interface Group extends Part {
  id: number;
  isLoss: boolean;
}

export interface Filter {
  search?: string;
  action?: ChangeAction;
  group?: number;
}

const isLoss = (change: PlanChange) => lossOf(change) !== undefined;
export const isAction = ({ action }: PlanChange): boolean => action === 'action';
const isUnknown = ({ after }: Difference) => after === '(known after apply)';
const forces = ({ forcedBy }: PlanChange, { path }: Difference) => forcedBy.some((cause) => isAtOrUnder(path, cause));

/** The differences that a change is compared by. A replacement makes every computed attribute unknown, which tells nothing. */
function telling(change: PlanChange): Difference[] {
  const { action, differences } = change;
  if (action === 'delete') return [];
  return action === 'replace' ? differences.filter((each) => !isUnknown(each) || forces(change, each)) : differences;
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

function kindOf(change: PlanChange): string {
  const { action, type, module, node, inside, forcedBy, stopsMachine, losesDisk, isDeposed } = change;
  return JSON.stringify([
    action,
    type,
    module,
    node,
    inside,
    forcedBy,
    [stopsMachine, losesDisk, isDeposed].map(Boolean),
  ]);
}

const pathsOf = (change: PlanChange) => telling(change).map(({ path }) => path);

/** Splits changes of one kind by which attributes they change. */
async function splitByPaths(changes: PlanChange[]): Promise<Part[]> {
  const parts = await split(changes, (change) => JSON.stringify(pathsOf(change)));
  const paths = parts.map((members) => members.slice(0, 1).flatMap(pathsOf));
  const counts = new Map<string, number>();
  for (const [at, { length }] of parts.entries())
    for (const path of paths[at] ?? []) counts.set(path, (counts.get(path) ?? 0) + length);
  return parts.map((members, at) => {
    const shares = (paths[at] ?? []).map((path) => ({ path, share: (counts.get(path) ?? 0) / changes.length }));
    return { members, causes: shares.filter(({ share }) => share < 1) };
  });
}

/**
 * Returns the values of one attribute that make a group of their own, the commonest first, each with its count. The
 * changes with any other value stay together.
 */
function variantsIn(values: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const usual = [...counts].filter(([, count]) => count * 2 > values.length);
  const isFew = counts.size <= MOST_VARIANTS && (usual.length > 0 || counts.size * MOST_VARIANTS <= values.length);
  return new Map(isFew ? [...counts].sort(([, a], [, b]) => b - a) : usual);
}

/** Splits changes to the same attributes by their values, so that one which differs from most stands apart. */
async function splitByValues({ members: changes, causes }: Part): Promise<Part[]> {
  if (changes.length < 3) return [{ members: changes, causes }];
  const rows = changes.map(telling);
  const keys = changes.map(() => '');
  const causesOf: ((change: PlanChange) => Part['causes'][number])[] = [];
  for (const [column, { path }] of rows[0]?.entries() ?? []) {
    for (const side of SIDES) {
      const values = rows.map((row) => row[column]?.[side] ?? '');
      const counts = variantsIn(values);
      const variants = [...counts.keys()];
      const [usual] = variants;
      if (usual === undefined || counts.get(usual) === values.length) continue;
      for (const [at, value] of values.entries()) keys[at] += `${variants.indexOf(value)},`;
      causesOf.push((change) => {
        const value = telling(change)[column]?.[side] ?? '';
        return { path, share: (counts.get(value) ?? 1) / values.length, ...(value !== usual && { side, usual }) };
      });
    }
    if (changes.length > SLICE) await nextTurn();
  }
  return (await split(changes, (_, at) => keys[at] ?? '')).map((members) => ({
    members,
    causes: [...causes, ...members.slice(0, 1).flatMap((first) => causesOf.map((causeOf) => causeOf(first)))],
  }));
}

const resourceOf = ({ address = '' }: PlanChange) => withoutKeys(address);

/** Among losses or actions that are too many to name, gives a resource's many instances a group, so that they hide no other. */
async function splitByResource(changes: PlanChange[]): Promise<PlanChange[][]> {
  if (changes.length <= SHOWN.lossNames || !changes.some((each) => isLoss(each) || isAction(each))) return [changes];
  const parts = await split(changes, resourceOf);
  const rest = parts.filter(({ length }) => length < MOST_VARIANTS).flat();
  return [...parts.filter(({ length }) => length >= MOST_VARIANTS), ...(rest.length > 0 ? [rest] : [])];
}

/** Groups like changes. Losses come first, and within an action the smallest group, since the unusual needs reading. */
export async function groupChanges(changes: PlanChange[]): Promise<Group[]> {
  const parts: Part[] = [];
  for (const kind of await split(changes, kindOf))
    for (const { members: alike, causes } of await splitByPaths(kind))
      for (const members of await splitByResource(alike)) parts.push(...(await splitByValues({ members, causes })));
  const rankOf = ({ members: [first] }: Part) =>
    first ? changeAction.options.indexOf(first.action) - (isLoss(first) ? 100 : 0) - (first.losesDisk ? 0.5 : 0) : 0;
  return parts
    .sort((a, b) => rankOf(a) - rankOf(b) || a.members.length - b.members.length)
    .map((part, id) => ({ ...part, id, isLoss: part.members.slice(0, 1).some(isLoss) }));
}

/** The groups that are left after the Terraform actions and the losses, which are shown apart. */
export const otherGroups = (groups: Group[]): Group[] =>
  groups.filter(({ isLoss, members }) => !isLoss && !members.slice(0, 1).some(isAction));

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

/** Returns where to start showing long values, so that the first place where these two differ is in view. */
function startOfShown(one: string, other: string): number {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const isHidden =
    Math.max(one.length, other.length) > SHOWN.characters && same > SHOWN.characters - SHOWN.charactersBefore;
  return isHidden && one !== other ? same - SHOWN.charactersBefore : 0;
}

function shortened(value: string, from: number): string {
  const rest = from > 0 && from < value.length ? `…${value.slice(from).replace(/^[\udc00-\udfff]/, '')}` : value;
  return clipped(rest, SHOWN.characters);
}

/**
 * Chooses the few differences to show. What forces a replacement comes first. Then comes what a search has found, what
 * set the group apart (the rarest first), and what varies within it.
 */
function shownDifferences({ members, causes }: Group, first: PlanChange, words: string[]): ChangeGroup['differences'] {
  const rows = members.map(telling);
  const causesByPath = new Map(causes.toSorted((a, b) => b.share - a.share).map((each) => [each.path, each]));
  const all = telling(first)
    .map((difference, column) => {
      const cause = causesByPath.get(difference.path);
      const shared = SIDES.filter((side) => rows.every((row) => row[column]?.[side] === difference[side]));
      const isFound = words.some((word) => Object.values(difference).join(' ').toLowerCase().includes(word));
      const rank = cause?.share ?? (isUnknown(difference) ? 4 : shared.length < SIDES.length ? 2 : 3);
      return { difference, cause, shared, rank: rank - 5 * Number(isFound) };
    })
    .sort((a, b) => a.rank - b.rank);
  const few = (forcing: boolean) =>
    all.filter(({ difference }) => forces(first, difference) === forcing).slice(0, SHOWN.differences);
  return [...few(true), ...few(false)].map(({ difference, cause: { side, usual } = {}, shared }) => {
    const from =
      (side && usual && startOfShown(difference[side], usual)) || startOfShown(difference.before, difference.after);
    const [before = null, after = null] = SIDES.map((each) =>
      shared.includes(each) ? shortened(difference[each], from) : null,
    );
    return { path: difference.path, before, after };
  });
}

/** Describes a group in a size that does not grow with it. */
export function describeGroup(group: Group, search?: string): ChangeGroup[] {
  const { id, isLoss, members } = group;
  return members.slice(0, 1).map((first) => {
    const { name: _name, address: _address, machine: _machine, source: _source, ...traits } = first;
    const differences = shownDifferences(group, first, wordsOf(search));
    const names = members.slice(0, isLoss || isAction(first) ? SHOWN.lossNames : SHOWN.names).map(({ name }) => name);
    const mostDifferences = members.reduce((most, each) => Math.max(most, each.differences.length), 0);
    const otherDifferences = first.action === 'delete' ? 0 : mostDifferences - differences.length;
    const stem = `${first.name.slice(0, first.name.lastIndexOf('['))}[`;
    const ofOne = members.every(({ name }) => name.startsWith(stem)) ? stem.slice(0, -1) : undefined;
    const resource = members.every(({ machine }) => machine) ? 'machine' : ofOne;
    return { ...traits, id, isLoss, count: members.length, resource, names, differences, otherDifferences };
  });
}
