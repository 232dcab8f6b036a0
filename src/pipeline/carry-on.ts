import type { Job } from '../jobs/job.ts';
import { Refusal } from '../lib/user-error.ts';
import type { ExecRequest } from '../runs/exec.ts';
import type { PlayRequest } from '../runs/play-request.ts';
import { type Request, RUN_ID, type Run } from '../runs/run.ts';
import { isFinal } from '../runs/status.ts';
import type { Transaction } from '../store/transaction.ts';

type Continuing = ExecRequest | PlayRequest;

function workOf(request: Request): [kind: string, name?: string] {
  if (request.action === 'play') return ['playbook', request.playbook];
  if (request.action !== 'exec') return [request.action];
  return request.task ? ['task', request.task] : ['command', request.command];
}

/**
 * If the request's `limit=` names a run, returns that run. It must have done the same work. Only one run may carry it
 * on, or a machine would get the work twice.
 */
export async function runToCarryOn({ run, services }: Job, request: Continuing, tx?: Transaction) {
  const { limit: id = '' } = request;
  if (!RUN_ID.test(id)) return undefined;
  const earlier: Run | undefined = await services.runs.get(id, tx);
  const work = workOf(request);
  if (earlier?.deploymentId !== run.deploymentId || workOf(earlier.request).join() !== work.join())
    throw new Refusal(
      `${id} is not a run of the same ${work[0]} on ${run.deployment}.`,
      'Name the machines in limit= instead.',
    );
  if (!isFinal(earlier.status)) throw new Refusal(`${id} has not ended.`, `Check it with: status ${id}`);
  const later = earlier.continuedBy;
  if (later && later !== run.id)
    throw new Refusal(`${later} has already carried on from ${id}.`, `See its results with: status ${later}`);
  return earlier;
}

/** Call this in the transaction in which the run begins. */
export async function recordCarryOn(job: Job, request: Continuing, tx: Transaction): Promise<void> {
  const earlier = await runToCarryOn(job, request, tx);
  if (earlier) job.services.runs.save(tx, { ...earlier, continuedBy: job.run.id });
}
