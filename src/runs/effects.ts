import { z } from 'zod';

/** One kind of side effect that a run has had, with the resources or machines on which it got equally far. */
export const effect = z.object({
  kind: z.enum(['delete', 'update', 'create', 'action', 'state', 'stop', 'start', 'join', 'step', 'playbook']),
  /** A step's title or a playbook's name. */
  title: z.string(),
  stage: z.enum(['started', 'done', 'failed']),
  /** The first few of `count`. */
  targets: z.array(z.string()),
  count: z.number(),
});
export type Effect = z.infer<typeof effect>;
export type EffectName = Pick<Effect, 'kind' | 'title'>;

const MOST_TARGETS = 20;

/** The side effects of a run, in the order in which they started. */
export class EffectLog {
  readonly #stages = new Map<string, { name: EffectName; byTarget: Map<string, Effect['stage']> }>();

  /** `earlier` is what the run did on a worker that it has lost. */
  constructor(private readonly earlier: Effect[] = []) {}

  set({ kind, title }: EffectName, target: string, stage: Effect['stage'] | undefined): void {
    const key = `${kind} ${title}`;
    const entry = this.#stages.get(key) ?? { name: { kind, title }, byTarget: new Map() };
    this.#stages.set(key, entry);
    if (stage) entry.byTarget.set(target, stage);
    else entry.byTarget.delete(target);
  }

  list(): Effect[] {
    const own = [...this.#stages.values()].flatMap(({ name, byTarget }) =>
      (['done', 'failed', 'started'] as const).flatMap((stage) => {
        const targets = [...byTarget].flatMap(([target, reached]) => (reached === stage ? target : []));
        return targets.length > 0
          ? { ...name, stage, targets: targets.slice(0, MOST_TARGETS), count: targets.length }
          : [];
      }),
    );
    return [...this.earlier, ...own];
  }
}
