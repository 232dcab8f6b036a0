import type { PlayResult } from '../../engines/ansible/play.ts';
import { playTemplate, type TemplatePlay } from '../../engines/awx/play.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { UserError } from '../../lib/user-error.ts';
import { withAwx } from '../../stacks/playbooks/awx.ts';
import type { JobTemplateName } from '../../stacks/playbooks/play.ts';

type AwxPlayOptions = Pick<TemplatePlay, 'machines' | 'variables' | 'tags' | 'check' | 'timeoutMs' | 'onTask'>;

/** Runs an AWX job template. A failed launch counts as a failed play, so that a step's `on_failure` applies. */
export async function playInAwx(
  job: BegunJob,
  named: JobTemplateName,
  options: AwxPlayOptions,
): Promise<PlayResult & { commit?: string }> {
  const { masker, services, supervision } = job;
  const play: TemplatePlay = {
    ...named,
    ...options,
    supervision,
    mask: (text) => masker.mask(text),
    log: (line) => job.log(line),
    // The AWX job keeps running if the worker dies, so put its link on the card at once.
    onLaunch: (address) => addNotes(job, [`"${named.template}" in AWX: ${address}`]),
    warn: (text) => addNotes(job, [text]),
  };
  try {
    const hide = (secrets: string[]) => masker.add(secrets);
    return await withAwx(services.config(), named.awx, hide, (awx) => playTemplate(awx, play));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const { problem, nextStep, diagnosis } = error;
    return {
      machines: [],
      fault: { problem: `failed at its launch. ${problem}`, nextStep, diagnosis },
    };
  }
}
