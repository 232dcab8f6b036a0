import { z } from 'zod';
import { hcp } from '../../config/sections/hcp.ts';
import { type Deployment, deployment } from '../../deployments/deployment.ts';
import type { Deployments } from '../../deployments/deployments.ts';
import type { Run } from '../../runs/run.ts';
import { contentOf, type Revision, revision } from '../../stacks/revision.ts';
import { ContentRecords } from '../../store/content/content.ts';
import { Records } from '../../store/records.ts';
import type { Store } from '../../store/store.ts';
import type { Transaction } from '../../store/transaction.ts';
import type { WorkspaceRef } from './client.ts';

const workspaceRefSchema = z.object({ name: z.string(), id: z.string(), broker: z.string(), hcp });

const unbuilt = z.object({ deployment, keys: z.object({ privateKey: z.string(), publicKey: z.string() }).optional() });

/**
 * Tracks, by id, the runs that may have left something in HCP Terraform. A bot can end a run but has no API token. So
 * an entry is written before anything is started in HCP Terraform, and stays until a worker has cleaned up.
 */
export class RemoteRunTracker {
  readonly workspaceRefs: Records<WorkspaceRef>;
  /** The revision that each run would apply, in case it is confirmed in HCP Terraform after it has ended in Muster. */
  readonly revisions: Records<Revision>;
  /** A first run's deployment, which is removed if that run ends in Muster before its apply. */
  readonly unbuilt: Records<z.infer<typeof unbuilt>>;
  readonly #index: string;

  constructor(private readonly store: Store) {
    this.workspaceRefs = new Records(store, 'remote-site', workspaceRefSchema);
    this.revisions = new ContentRecords(store, 'remote-revision', revision, contentOf);
    this.unbuilt = new Records(store, 'remote-unbuilt', unbuilt);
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
    for (const records of [this.workspaceRefs, this.revisions, this.unbuilt]) records.delete(tx, runId);
  }

  /** Brings back the deployment of a first run that was applied in HCP Terraform after all. The caller stores it. */
  async restoreDeployment(tx: Transaction, deployments: Deployments, run: Run): Promise<Deployment | undefined> {
    const { deployment, keys } = (await this.unbuilt.get(run.id, tx)) ?? {};
    if (keys) deployments.keys.put(tx, run.deploymentId, keys);
    return deployment;
  }

  /** Returns true to only one caller per `spanMs` for each subject, across all workers. */
  async takeTurn(subject: string, spanMs: number): Promise<boolean> {
    return Boolean(await this.store.redis.text('SET', this.store.key('remote-turn', subject), 1, 'NX', 'PX', spanMs));
  }
}
