import { z } from 'zod';
import type { Retention } from '../config/sections/retention.ts';
import { packedFolder, unpackFolder } from '../engines/folder.ts';
import { type ApplyStep, applyStep } from '../engines/terraform/events.ts';
import { contentOf, revision, storedFiles } from '../stacks/revision.ts';
import { unpackFiles } from '../stacks/stored-files.ts';
import { noteChange } from '../store/changes.ts';
import { ContentRecords, type ContentStore } from '../store/content/content.ts';
import { RecordLists, Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { Diffs } from './diffs.ts';
import { type MachineOutput, machineOutput } from './exec.ts';
import { type ResolvedPlay, resolvedPlay } from './play-request.ts';
import { type Proposal, plannedChanges, proposal } from './proposal.ts';

const savedPlan = z.object({
  revision,
  folder: z.union([packedFolder, storedFiles]),
  secrets: z.array(z.string()),
  /** The edited state that the plan was made from, if the backend does not have it yet. */
  editedState: z.string().optional(),
  /** The version of the backend's state when the plan was made. Plain Terraform may change that state too. */
  stateVersion: z.string().optional(),
  /** HCP Terraform cannot apply a preview, so `apply` plans again, with the same user-data and join tokens. */
  joins: z
    .object({
      userData: z.record(z.string(), z.string().nullable()),
      tokens: z.array(z.tuple([z.string(), z.string()])),
    })
    .optional(),
  /** Formats 1 to 3 kept the proposal's `changes` here. */
  mandate: plannedChanges.optional(),
});
export type SavedPlan = z.infer<typeof savedPlan>;

export async function unpackPlan(contents: ContentStore, tree: string, { folder }: SavedPlan): Promise<void> {
  await (Array.isArray(folder) ? unpackFolder(tree, folder) : unpackFiles(contents, tree, folder));
}

/** The bulky parts of runs, kept apart so that a run's own record stays small. All by run id. */
export class Artifacts {
  readonly proposals: Records<Proposal>;
  readonly plans: Records<SavedPlan>;
  readonly plays: Records<ResolvedPlay>;
  readonly diffs: Diffs;
  readonly logs: Records<string>;
  /** What an `exec` printed. It is kept as long as the log. */
  readonly outputs: RecordLists<MachineOutput>;
  /** Each step of an apply as Terraform reported it. After a crash, the journal is more complete than the state. */
  readonly journals: RecordLists<ApplyStep>;

  constructor(
    private readonly store: Store,
    private readonly retention: () => Retention,
  ) {
    this.proposals = new Records(store, 'proposal', proposal);
    this.plans = new ContentRecords(store, 'plan', savedPlan, ({ revision, folder }) => [
      ...contentOf(revision),
      ...(Array.isArray(folder) ? [] : contentOf(folder)),
    ]);
    this.plays = new ContentRecords(store, 'play', resolvedPlay, ({ archive }) => [archive]);
    this.diffs = new Diffs(store);
    this.logs = new Records(store, 'log', z.string());
    this.outputs = new RecordLists(store, 'exec-output', machineOutput);
    this.journals = new RecordLists(store, 'journal', applyStep);
  }

  /** Saves a run's log. Only the newest runs keep logs and diffs, so that these cannot use up the space for state. */
  async saveLog(tx: Transaction, runId: string, log: string, at: number): Promise<void> {
    const index = this.store.key('logged-runs');
    this.logs.put(tx, runId, log);
    noteChange(this.store, tx, { kind: 'log', run: runId });
    tx.write('ZADD', index, at, runId);
    const isListed = (await this.store.redis.text('ZSCORE', index, runId)) !== undefined;
    const staying = this.retention().loggedRuns - (isListed ? 0 : 1);
    for (const old of await this.store.redis.list('ZRANGE', index, 0, -staying - 1)) {
      if (old === runId || (await this.store.redis.number('EXISTS', this.plans.key(old)))) continue;
      for (const records of [this.logs, this.diffs, this.outputs]) records.delete(tx, old);
      tx.write('ZREM', index, old);
    }
  }

  /** Starts the retention period of the log and the diff of a run that has ended. */
  startRetention(tx: Transaction, runId: string): void {
    const { logs, plans } = this.retention();
    if (logs) for (const records of [this.logs, this.outputs]) records.expire(tx, runId, logs);
    if (plans) this.diffs.expire(tx, runId, plans);
  }
}

/** What a journal says exists now, and what was started and never finished. */
export function readJournal(steps: ApplyStep[]): { made: ApplyStep[]; inFlight: ApplyStep[] } {
  // A replacement is a create and a delete at one address, in either order.
  const latest = [...new Map(steps.map((step) => [`${step.action} ${step.address}`, step])).values()];
  return {
    made: latest.filter(({ stage, action }) => stage === 'done' && action === 'create'),
    inFlight: latest.filter(({ stage }) => stage === 'started'),
  };
}
