import type { Job } from '../../jobs/job.ts';
import { currentState, environmentOf, secretsIn } from '../../jobs/tools.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Revision } from '../../stacks/revision.ts';

/** A command needs none of these secrets, so one that this worker cannot read does not stop it. */
function ifReadable(read: () => unknown): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
}

/** Masks what may have been put on the deployment's machines: by Terraform, a step, a playbook or a task. */
export async function maskKnownSecrets(job: Job, revision: Revision): Promise<void> {
  const config = job.services.config();
  const ofSteps = (revision.routines ?? []).flatMap(({ steps }) => steps.flatMap(({ env }) => Object.values(env)));
  for (const ref of [...Object.values(config.secrets), ...ofSteps])
    if (typeof ref !== 'string') ifReadable(() => job.masker.add([config.readSecret(ref, 'A secret')]));
  ifReadable(() => environmentOf(job, revision));
  job.masker.add(secretsIn(await job.retryWhileDown(() => currentState(job))));
}
