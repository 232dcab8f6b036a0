import { z } from 'zod';
import { hcp } from '../../config/sections/hcp.ts';
import { contentOf, type Revision, revision } from '../../stacks/revision.ts';
import { ContentRecords } from '../../store/content/content.ts';
import { Records } from '../../store/records.ts';
import type { Store } from '../../store/store.ts';
import type { Transaction } from '../../store/transaction.ts';
import type { WorkspaceRef } from './client.ts';

const workspaceRefSchema = z.object({ name: z.string(), id: z.string(), broker: z.string(), hcp });

/**
 * Tracks, by id, the runs that may have left something in HCP Terraform. A bot can end a run but has no API token. So
 * an entry is written before anything is started in HCP Terraform, and stays until a worker has cleaned up.
 */
export class RemoteRunTracker {
  readonly workspaceRefs: Records<WorkspaceRef>;
  /** The revision that each run would apply, in case it is confirmed in HCP Terraform after it has ended in Muster. */
  readonly revisions: Records<Revision>;
  readonly #index: string;

  constructor(private readonly store: Store) {
    this.workspaceRefs = new Records(store, 'remote-site', workspaceRefSchema);
    this.revisions = new ContentRecords(store, 'remote-revision', revision, contentOf);
    this.#index = store.key('remote-runs');
  }

  ids(): Promise<string[]> {
    return this.store.redis.list('SMEMBERS', this.#index);
  }

  open(tx: Transaction, runId: string, at: WorkspaceRef, applying?: Revision): void {
    tx.durable = true;
    tx.write('SADD', this.#index, runId);
    this.workspaceRefs.put(tx, runId, at);
    if (applying) this.revisions.put(tx, runId, applying);
  }

  close(tx: Transaction, runId: string): void {
    tx.write('SREM', this.#index, runId);
    for (const records of [this.workspaceRefs, this.revisions]) records.delete(tx, runId);
  }

  /** Returns true to only one caller per `spanMs` for each subject, across all workers. */
  async takeTurn(subject: string, spanMs: number): Promise<boolean> {
    return Boolean(await this.store.redis.text('SET', this.store.key('remote-turn', subject), 1, 'NX', 'PX', spanMs));
  }
}
