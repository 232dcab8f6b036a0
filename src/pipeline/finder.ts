import { join } from 'node:path';
import { z } from 'zod';
import { writeFiles } from '../engines/folder.ts';
import type { Job } from '../jobs/job.ts';
import { UserError } from '../lib/user-error.ts';
import { clusterVariablesFile } from '../stacks/layout.ts';
import { clustersOf } from '../stacks/parts.ts';
import type { ClusterPart, Revision } from '../stacks/revision.ts';
import { terraformFor } from '../state/executor.ts';
import { resourceOf } from './targets.ts';

const attributes = z.record(z.string(), z.unknown());
type Attributes = z.infer<typeof attributes>;

const outputs = z.object({
  found: z.record(z.string(), z.string()).default({}),
  read: z.record(z.string(), z.record(z.string(), attributes)).default({}),
});

/** The cloud resources that carry a deployment's tag. All addresses are full Terraform addresses. */
export interface TagSearch {
  /** Import ids by address. */
  found: Map<string, string>;
  /** Resources that find.tf reads because no provider can refresh them: every existing instance, by `for_each` key. */
  read: Map<string, Record<string, Attributes>>;
}

/** Runs the find.tf of each cluster whose cloud has one. */
export async function findByTag(job: Job, revision: Revision): Promise<TagSearch> {
  const searches: TagSearch[] = [];
  for (const cluster of clustersOf(revision)) if (cluster.finder) searches.push(await findCluster(job, cluster));
  return {
    found: new Map(searches.flatMap(({ found }) => [...found])),
    read: new Map(searches.flatMap(({ read }) => [...read])),
  };
}

async function findCluster(job: Job, cluster: ClusterPart): Promise<TagSearch> {
  const folder = join(job.folder.path, 'finder', cluster.name);
  await writeFiles(folder, { ...cluster.finder, ...clusterVariablesFile(cluster) });
  const terraform = terraformFor(job, { ...cluster, files: {}, hcp: undefined }, folder);
  await terraform.init();
  const { data, error } = outputs.safeParse(await terraform.lookUp());
  if (data) return { found: inCluster(cluster, data.found), read: inCluster(cluster, data.read) };
  throw new UserError(
    `The outputs of the ${cluster.access.cloud} cloud's find.tf have the wrong shape.`,
    '`found` must map addresses to import ids, and `read` resources to their attributes by key.',
    z.prettifyError(error),
  );
}

const inCluster = <T>({ module }: ClusterPart, byAddress: Record<string, T>): Map<string, T> =>
  new Map(Object.entries(byAddress).map(([address, value]) => [`${module}.${address}`, value]));

/** Whether the search read every instance of this address's resource. If so, a missing instance does not exist. */
export const isCoveredBySearch = ({ read }: TagSearch, address: string): boolean => read.has(resourceOf(address));

/** Returns the attributes of the object with this id, if the search read that address's resource and found it. */
export const readBySearch = ({ read }: TagSearch, address: string, id: unknown): Attributes | undefined =>
  Object.values(read.get(resourceOf(address)) ?? {}).find((each) => each.id === id);
