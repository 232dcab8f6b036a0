import { tagInMist } from '../clouds/mist.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import type { BegunJob } from '../jobs/job.ts';
import { UserError } from '../lib/user-error.ts';
import { prefixOf } from '../stacks/parts.ts';
import type { ClusterPart } from '../stacks/revision.ts';

/** Adds Muster's tags in Mist to the joined machines that lack them. A failure only adds a note to the card. */
export async function tagJoinedInMist(job: BegunJob, cluster: ClusterPart, machines: Machine[]): Promise<void> {
  const { mist, readSecret } = job.services.config();
  const due = machines.filter(({ name, joined, inMist }) => joined && !inMist && prefixOf(name) === cluster.name);
  if (!mist || due.length === 0) return;

  let result: { tagged: string[]; note?: string };
  try {
    const token = readSecret(mist.token, 'mist.token');
    job.masker.add([token]);
    const wanted = due.map(({ name, instanceId }) => ({
      name,
      instanceId,
      tags: { ...cluster.tags, 'muster-machine': name },
    }));
    result = await tagInMist({ url: mist.url, token }, cluster.access.cloud, wanted);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    result = { tagged: [], note: `Nothing was tagged in Mist. ${error.message}` };
  }

  const { tagged, note } = result;
  await job.commit(async (tx, run) => {
    const { machines } = await job.deployment(tx);
    await job.updateDeployment(tx, {
      machines: machines.map((each) => (tagged.includes(each.instanceId) ? { ...each, inMist: true } : each)),
    });
    if (note) job.services.runs.save(tx, { ...run, notes: [...run.notes, note] });
  });
}
