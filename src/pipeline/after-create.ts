import { APIS } from '../clouds/api/apis.ts';
import { scopeIn } from '../deployments/drift/scan-scope.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import { brokerApiOf } from '../jobs/cloud-account.ts';
import type { BegunJob } from '../jobs/job.ts';
import { brokerOf } from '../jobs/live-cloud.ts';
import { addNotes } from '../jobs/notes.ts';
import { messageOf } from '../lib/user-error.ts';
import { clustersOf, prefixOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

/**
 * Runs each cloud client's `afterCreate` hook on the machines that an apply created. The machines work without the
 * hook, so a failure only adds a note.
 */
export async function afterCreate(job: BegunJob, revision: Revision, before: Machine[], now: Machine[]): Promise<void> {
  const known = new Set(before.map(({ instanceId }) => instanceId));
  for (const cluster of clustersOf(revision)) {
    const made = now.filter(({ name, instanceId }) => prefixOf(name) === cluster.name && !known.has(instanceId));
    const api = APIS[cluster.api ?? ''];
    if (!api?.afterCreate || made.length === 0) continue;
    try {
      const scope = scopeIn(cluster.settings, api.scope);
      const account = brokerApiOf(job.worker, brokerOf(job, cluster))?.account(scope, job.masker, job.interrupt.signal);
      const ids = made.map(({ instanceId }) => instanceId);
      if (account) await api.afterCreate.run(account, ids);
    } catch (error) {
      const names = made.map(({ name }) => name).join(', ');
      await addNotes(job, [`${names}: ${api.afterCreate.effect}. ${messageOf(error)}`]);
    }
  }
}
