import { isDeepStrictEqual } from 'node:util';
import { mapValues, pickBy } from '../../lib/objects.ts';
import type { ClusterPart, Override } from '../revision.ts';

function numbersOf({ spec, holes = [] }: Pick<ClusterPart, 'spec' | 'holes'>): number[] {
  const all = Array.from({ length: spec.count + holes.length }, (_, index) => index + 1);
  return all.filter((number) => !holes.includes(number)).slice(0, spec.count);
}

export const machineNames = (of: Pick<ClusterPart, 'name' | 'spec' | 'holes'>): string[] =>
  numbersOf(of).map((number) => `${of.name}-${number}`);

/** Sets the machine numbers. A removed machine's overrides are dropped, so a later one of that name has none. */
function withNumbers<T extends ClusterPart>(of: T, numbers: number[]): T {
  const taken = new Set(numbers);
  const names = new Set(numbers.map((number) => `${of.name}-${number}`));
  const upToLast = Array.from({ length: Math.max(0, ...numbers) }, (_, index) => index + 1);
  return {
    ...of,
    spec: { ...of.spec, count: numbers.length },
    holes: upToLast.filter((number) => !taken.has(number)),
    overrides: pickBy(of.overrides ?? {}, (_, name) => names.has(name)),
  };
}

/** Sets the machine count. Scaling down removes the highest numbers, and scaling up uses the lowest free ones. */
export function scaleCluster<T extends ClusterPart>(of: T, count: number): T {
  const numbers = numbersOf(of).slice(0, count);
  const taken = new Set([...numbers, ...(of.removed ?? [])]);
  for (let next = 1; numbers.length < count; next++) if (!taken.has(next)) numbers.push(next);
  return withNumbers(of, numbers);
}

export function withoutMachines<T extends ClusterPart>(of: T, names: string[]): T {
  const staying = numbersOf(of).filter((number) => !names.includes(`${of.name}-${number}`));
  return withNumbers(of, staying);
}

export function withRemovedMachine<T extends ClusterPart>(of: T, name: string): T {
  const number = Number(name.slice(of.name.length + 1));
  return { ...withoutMachines(of, [name]), removed: [...new Set([...(of.removed ?? []), number])] };
}

/**
 * Returns an earlier cluster without the machines that have been removed since. A machine that exists now stays in
 * the place of each, so a rollback does not delete a machine and leave the cluster short of one.
 */
export function carryOverRemovals(current: ClusterPart, earlier: ClusterPart): ClusterPart {
  const { removed } = current;
  if (!removed) return earlier;
  const staying = numbersOf(earlier).filter((number) => !removed.includes(number));
  const others = numbersOf(current)
    .filter((number) => !staying.includes(number))
    .slice(0, earlier.spec.count - staying.length);
  const own = pickBy(current.overrides ?? {}, (_, name) =>
    others.some((number) => name === `${current.name}-${number}`),
  );
  return withNumbers({ ...earlier, removed, overrides: { ...earlier.overrides, ...own } }, [...staying, ...others]);
}

export function withOverride<T extends ClusterPart>(of: T, name: string, added: Override): T {
  const known = of.overrides?.[name];
  const tags = added.tags && { tags: { ...known?.tags, ...added.tags } };
  return { ...of, overrides: { ...of.overrides, [name]: { ...known, ...added, ...tags } } };
}

/**
 * Drops the overrides of the named machines that were adopted. The replacement of an adopted instance is an ordinary
 * machine, with the deployment's key and image.
 */
export function clearAdoptedOverrides(of: ClusterPart, names: string[]): ClusterPart {
  return { ...of, overrides: pickBy(of.overrides ?? {}, ({ adopted }, name) => !(adopted && names.includes(name))) };
}

/**
 * Copies accepted drift into an updated cluster. An override is dropped if the update names or changes the setting that
 * it overrides.
 */
export function carryOverAcceptedDrift<T extends ClusterPart>(from: ClusterPart, to: T, named: string[]): T {
  const touches = (...settings: string[]) =>
    // A revision that is older than a setting does not have it at all.
    settings.some(
      (name) => named.includes(name) || !isDeepStrictEqual(from.settings[name] ?? null, to.settings[name] ?? null),
    );
  const changesSecurityGroups = touches('securityGroups', 'vpc', 'subnet');
  const overrides = mapValues(from.overrides ?? {}, ({ size, tags = {}, securityGroups, adopted }) => ({
    size: touches('size') ? undefined : size,
    tags: pickBy(tags, (_, key) => from.tags[key] === to.tags[key]),
    securityGroups: changesSecurityGroups && !adopted ? undefined : securityGroups,
    adopted,
  }));
  const rules =
    changesSecurityGroups || touches('sshSources', 'ports') || from.ssh.port !== to.ssh.port ? undefined : from.rules;
  return { ...to, holes: from.holes, removed: from.removed, overrides, rules };
}

/** Returns one machine's entry in `var.machines`, without its user-data. */
export function overrideVariables(of: ClusterPart, name: string) {
  const { size = null, tags = null, securityGroups = null, adopted = null } = of.overrides?.[name] ?? {};
  return { size, tags, security_groups: securityGroups, adopted };
}
