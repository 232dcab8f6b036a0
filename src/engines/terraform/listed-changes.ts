import { z } from 'zod';
import { parseJson } from '../../lib/json.ts';
import type { Change, PlanAction } from './plan.ts';

const plannedChange = z.object({
  type: z.literal('planned_change'),
  change: z.object({
    resource: z.object({
      addr: z.string(),
      resource_type: z.string(),
      resource_key: z.union([z.string(), z.number()]).nullish(),
    }),
    action: z.string(),
    reason: z.string().optional(),
  }),
});

/** A change as `plan -json` lists it, with no attributes. */
export type ListedChange = Pick<Change, 'address' | 'type' | 'key' | 'action'>;

const ACTIONS: Record<string, PlanAction> = {
  create: 'create',
  update: 'update',
  replace: 'replace',
  delete: 'delete',
  remove: 'forget',
};
const CHANGES_NO_OBJECT = ['noop', 'read', 'move', 'import'];

/** Gathers the changes that `plan -json` prints, seconds before `show` can give them in full. */
export class ListedChanges {
  readonly #changes = new Map<string, ListedChange>();
  #isUnclear = false;

  constructor(private readonly destroys: boolean) {}

  read(line: string): void {
    const event = line.includes('"planned_change"') ? plannedChange.safeParse(parseJson(line)).data : undefined;
    if (!event || CHANGES_NO_OBJECT.includes(event.change.action)) return;
    const { addr: address, resource_type: type, resource_key: key } = event.change.resource;
    const action = ACTIONS[event.change.action];
    // The deletion of a deposed object is listed under the current object's address, but with no reason.
    const mayBeDeposed = this.#changes.has(address) || (action === 'delete' && !this.destroys && !event.change.reason);
    if (action && !mayBeDeposed) this.#changes.set(address, { address, type, key: key ?? undefined, action });
    else this.#isUnclear = true;
  }

  /** Returns none if a list could mislead. */
  all(): ListedChange[] {
    return this.#isUnclear ? [] : [...this.#changes.values()];
  }
}
