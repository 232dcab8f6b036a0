import { z } from 'zod';
import { type Account, account } from '../config/sections/account.ts';

export const DAY_MS = 86_400_000;

export const lifetime = z.object({
  /** What was last asked for, which the Extend button offers again. */
  lengthMs: z.number(),
  endsAt: z.number(),
  /** When Muster must next act on the lifetime: send the warning, or request the destroy. */
  dueAt: z.number(),
  /** The notice that warned of this end. */
  warning: z.string().optional(),
  /** Who set it, or brought an existing resource under it. They count as the requesters of the destroy at its end. */
  setBy: z.array(account).optional(),
  /** All that the deployment holds was made under this lifetime. `destroyOnExpiry` applies only then. */
  coversAll: z.boolean().optional(),
});
export type Lifetime = z.infer<typeof lifetime>;

/** Returns the lifetime of a deployment that has taken in something which existed before. */
export const afterImport = (of: Lifetime, ...by: (Account | undefined)[]): Lifetime => {
  const people = [...(of.setBy ?? []), ...by].filter((each) => each !== undefined);
  return {
    ...of,
    coversAll: false,
    setBy: [...new Map(people.map((each) => [`${each.platform}:${each.id}`, each])).values()],
  };
};

const UNITS = Object.entries({ d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 });

/** A length of time as a command takes it, with no rounding: `90m`, `2d`. */
export function lengthText(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms % each === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}
