import type { Job } from '../jobs/job.ts';
import { environmentOf } from '../jobs/tools.ts';
import { Refusal } from '../lib/user-error.ts';
import { stateIsElsewhere } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import { bodiesOf, readModuleFiles } from '../stacks/sources/modules/module-files.ts';

/**
 * Refuses a revision for which OpenTofu would encrypt a state that Muster must read as a file. With a native backend,
 * Muster reads the state through `tofu state pull`, which decrypts it.
 */
export async function refuseEncryptedState(job: Job, revision: Revision): Promise<void> {
  if (job.worker.engine.name !== 'opentofu' || stateIsElsewhere(revision)) return;
  const cause = environmentOf(job, revision).TF_ENCRYPTION
    ? "the broker's TF_ENCRYPTION"
    : revision.workdir !== undefined && (await encryptsState(job.folder.module)) && 'the encryption block of its root';
  if (!cause) return;
  throw new Refusal(
    `OpenTofu would encrypt the state of ${revision.name} because of ${cause}, and Muster could not read that state.`,
    'Remove it, since Muster encrypts the states in Redis itself, or deploy on a broker that has a backend.',
  );
}

async function encryptsState(folder: string): Promise<boolean> {
  const files = await readModuleFiles(folder, 'The root', 'opentofu');
  const blocks = ['terraform', 'encryption', 'state'].reduce(
    (parents, type) => parents.flatMap((parent) => bodiesOf(parent[type])),
    files,
  );
  return blocks.some(({ method }) => method !== undefined && !/\bmethod\.unencrypted\./.test(String(method)));
}
