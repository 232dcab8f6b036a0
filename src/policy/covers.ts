import { isSameKey } from '../deployments/personal-keys.ts';
import { isEmpty } from '../engines/terraform/attributes.ts';
import { type PlanAction, shortAddress } from '../engines/terraform/plan.ts';
import { isContainer } from '../lib/json.ts';
import { someOf } from '../lib/words.ts';
import { nameOfWork, targetsOutside } from '../runs/machine-work.ts';
import type { PlannedChanges, Proposal } from '../runs/proposal.ts';

type PlannedChange = PlannedChanges[string];

/** If `covered` is false, `outside` completes the sentence "It would". */
export type Coverage = { covered: true } | { covered: false; outside: string };

/** Says whether a later proposal, such as a retry's, does nothing that the approved one did not. It may do less. */
export function covers(approved: Proposal, next: Proposal): Coverage {
  const [outside] = [
    ...Object.entries(next.changes)
      .filter(([address, change]) => !coversChange(approved.changes[address], change))
      .map(([address, { action }]) => `${action} ${shortAddress(address)}`),
    ...next.power
      .filter(({ machine, power }) => !approved.power.some((each) => each.machine === machine && each.power === power))
      .map(({ machine, power }) => `${power === 'stopped' ? 'stop' : 'start'} ${machine}`),
    ...next.power
      .filter(
        ({ machine, losesDisk }) =>
          losesDisk && !approved.power.some((each) => each.machine === machine && each.losesDisk),
      )
      .map(({ machine }) => `erase the local disk of ${machine}`),
    ...next.forgets.filter((name) => !approved.forgets.includes(name)).map((name) => `forget ${name}`),
    ...next.operations
      .filter((each) => !approved.operations.some((first) => coversOperation(first, each)))
      .map(({ kind, address }) => `${kind === 'action' ? 'run' : kind} ${shortAddress(address)}`),
    ...(next.onMachines ?? []).flatMap((work) => {
      const targets = approved.onMachines ? targetsOutside(approved.onMachines, work) : [];
      return targets.length > 0 ? `run ${nameOfWork(work)} on ${someOf(targets)}` : [];
    }),
    ...(next.personalKeys?.keys ?? [])
      .filter((key) => !approved.personalKeys?.keys.some((each) => isSameKey(each, key)))
      .map(({ fingerprint }) => `add the key ${fingerprint}`),
    ...next.destroySteps.filter((step) => !approved.destroySteps.includes(step)).map((step) => `run "${step}"`),
    ...(next.play && next.play.digest !== approved.play?.digest ? [`run another ${next.play.name}`] : []),
    ...(next.exec && next.exec.digest !== approved.exec?.digest ? ['run a changed task, or on other instances'] : []),
    ...(next.recovers && next.recovers !== approved.recovers ? [`recover from run ${next.recovers}`] : []),
    ...(next.recovered ?? [])
      .filter(
        ({ resource, edit }) => !approved.recovered?.some((each) => each.resource === resource && each.edit === edit),
      )
      .map(({ resource, edit }) => `mark ${resource} as ${edit} in the state`),
    ...(next.revision && next.revision !== approved.revision ? ['store other settings'] : []),
  ];
  return outside ? { covered: false, outside } : { covered: true };
}

type PlannedOperation = Proposal['operations'][number];

const coversOperation = (first: PlannedOperation, next: PlannedOperation): boolean =>
  (['kind', 'address', 'source'] as const).every((key) => first[key] === next[key]) &&
  coversValue(first.after, first.afterUnknown, next.after);

/** A replacement that got half-way leaves its other half to do. */
const HALVES: Partial<Record<PlanAction, PlanAction[]>> = { replace: ['create', 'delete'] };

function coversChange(first: PlannedChange | undefined, next: PlannedChange): boolean {
  if (!first || ![first.action, ...(HALVES[first.action] ?? [])].includes(next.action)) return false;
  if (next.action !== 'create' && next.id !== first.id) return false;
  if (next.action === 'create' || next.action === 'replace')
    return coversValue(first.after, first.afterUnknown, next.after);
  // A value that was unknown at first may have become known since.
  const wasUnknown = (set: string) =>
    first.sets.some((open) => set.startsWith(`${open}=`) || set.startsWith(`${open}.`));
  return next.sets.every((set) => first.sets.includes(set) || wasUnknown(set));
}

const childOf = (parent: unknown, key: string | number): unknown => (isContainer(parent) ? parent[key] : undefined);

const hasUnknown = (mask: unknown): boolean =>
  mask === true || (isContainer(mask) && Object.values(mask).some(hasUnknown));

/** Whether `next` equals `first` wherever Terraform's mask `unknown` says that `first` was known. */
function coversValue(first: unknown, unknown: unknown, next: unknown): boolean {
  if (unknown === true) return true;
  // Terraform sorts a set by its values, so its elements can change places as they become known.
  if (Array.isArray(first) && Array.isArray(next) && hasUnknown(unknown)) {
    const matches = (at: number, each: unknown) => coversValue(first[at], childOf(unknown, at), each);
    return (
      next.length <= first.length &&
      next.every((each) => first.some((_, at) => matches(at, each))) &&
      first.every((_, at) => next.some((each) => matches(at, each)))
    );
  }
  if (![first, next].every((side) => isContainer(side) || isEmpty(side))) return first === next;
  const keys = [first, next].flatMap((side) => (isContainer(side) ? Object.keys(side) : []));
  return keys.every((key) => coversValue(childOf(first, key), childOf(unknown, key), childOf(next, key)));
}
