import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isContainer } from '../lib/json.ts';
import { contentOf, type Revision, revision } from '../stacks/revision.ts';
import { ContentRecords } from '../store/content/content.ts';
import type { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';

const MOST_RUNS = 10;

/** A deployment's revisions, the current one first. */
export const revisionEntries = z.array(
  z.object({
    id: z.number(),
    /** The first run that applied it, and the latest few. */
    runs: z.array(z.string()),
    /** An apply of it finished. For the current revision this is set only by the next apply. */
    finished: z.boolean(),
  }),
);
type Entries = z.infer<typeof revisionEntries>;

interface WithHistory {
  id: string;
  generation: number;
  revisions?: Entries;
  unapplied?: object;
  rolling?: object;
}

/** The earlier revisions of deployments, which `rollback` returns to. */
export class RevisionHistory {
  readonly #earlier: Records<Revision>;

  constructor(
    store: Store,
    private readonly current: Records<Revision>,
  ) {
    this.#earlier = new ContentRecords(store, 'earlier-revision', revision, contentOf);
  }

  get({ id, revisions }: WithHistory, entry: number): Promise<Revision | undefined> {
    return entry === revisions?.[0]?.id ? this.current.get(id) : this.#earlier.get(`${id}:${entry}`);
  }

  /** Stores the revision that a run applies, and keeps the one before. Returns the deployment's new `revisions`. */
  async advance(tx: Transaction, of: WithHistory, next: Revision, run: string, keep: number): Promise<Entries> {
    const before = await this.current.get(of.id, tx);
    this.current.put(tx, of.id, next);
    const added = { id: of.generation + 1, runs: [run], finished: false };
    if (!before) return [added];

    const [latest = { id: 0, runs: [], finished: false }, ...earlier] = of.revisions ?? [];
    const outgoing = { ...latest, finished: latest.finished || !(of.unapplied || of.rolling) };
    if (isDeepStrictEqual(comparable(before), comparable(next))) {
      const runs = [...new Set([...latest.runs, run])].filter((_, at, all) => at === 0 || at > all.length - MOST_RUNS);
      return [{ ...outgoing, runs }, ...earlier];
    }
    this.#earlier.put(tx, `${of.id}:${outgoing.id}`, before);
    const entries = [added, outgoing, ...earlier];
    this.remove(tx, { id: of.id, revisions: entries.splice(keep + 1) });
    return entries;
  }

  remove(tx: Transaction, { id, revisions = [] }: Pick<WithHistory, 'id' | 'revisions'>): void {
    for (const entry of revisions) this.#earlier.delete(tx, `${id}:${entry.id}`);
  }
}

/** A revision without what changes though nobody changed the deployment. An empty part is the same as none. */
function comparable(of: Revision): unknown {
  const own = {
    ...revision.parse(of),
    engine: undefined,
    providerLock: undefined,
    otherRefs: undefined,
    edges: undefined,
  };
  return JSON.parse(
    JSON.stringify(own, (_, part) => (isContainer(part) && Object.keys(part).length === 0 ? undefined : part)),
  );
}
