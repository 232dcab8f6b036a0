import { setTimeout as sleep } from 'node:timers/promises';
import { CUT_OFF } from '../../engines/shell/run.ts';
import type { Job } from '../../jobs/job.ts';
import { UserError } from '../../lib/user-error.ts';
import type { PinnedStep } from '../../stacks/steps/step-list.ts';

/** How a step went wrong on one machine, or on the worker. Both parts are masked. */
export interface StepFault {
  /** Completes a sentence that starts with the step's name, such as "could not log in". */
  problem: string;
  output: string;
  /** The step did not run to its end there, so it is not done even with `on_failure: continue`. */
  isStillDue?: boolean;
  neverRan?: boolean;
}

/** One attempt at a step. Calls `onLine` for each line of output, and returns the reason if the attempt failed. */
export type Attempt = (onLine: (line: string) => void) => Promise<string | undefined>;

export interface WaitOptions {
  /** How long to wait for a package manager's lock. */
  waitMs: number;
  /** Shows why the step is waiting. Called without a reason when the wait ends. */
  onWait(reason?: string): void;
}

const LINES_KEPT = 12;
const LONGEST_LINE = 200;
const LOCK_PAUSE_MS = 3000;
/** What apt, dpkg, yum, dnf, zypper and apk print when another process holds their lock. */
const PACKAGE_LOCK =
  /Could not get lock|Unable to acquire the dpkg frontend lock|lock was locked by another process|holding the yum lock|Failed to obtain the transaction lock|System management is locked|Unable to lock database/i;

export const retryPause = (tries: number): number => Math.min(1000 * 2 ** (tries - 1), 30_000);

export const interruptibleSleep = (job: Job, ms: number): Promise<void> =>
  sleep(ms, undefined, { signal: job.interrupt.signal });

/**
 * Runs a step with its retries, and returns the last fault if all attempts fail. Waiting for a package lock, such as
 * one held by an update at boot, does not use up a retry.
 */
export async function runStepWithRetries(
  job: Job,
  step: PinnedStep,
  where: string,
  attempt: Attempt,
  waitOptions: WaitOptions,
) {
  const deadline = job.services.now() + waitOptions.waitMs;
  for (let tries = 1; ; ) {
    const fault = await tryOnce(job, where, attempt);
    if (!fault) return undefined;
    job.interrupt.signal.throwIfAborted();
    job.log(`${where}: The step ${fault.problem}.`);

    const isLocked = PACKAGE_LOCK.test(fault.output) && job.services.now() < deadline;
    if (fault.problem === CUT_OFF || (!isLocked && tries > step.retries)) return fault;
    waitOptions.onWait(isLocked ? 'A package manager holds its lock.' : `Try ${tries} of ${step.retries + 1} failed.`);
    await interruptibleSleep(job, isLocked ? LOCK_PAUSE_MS : retryPause(tries++)).finally(() => waitOptions.onWait());
  }
}

async function tryOnce(job: Job, where: string, attempt: Attempt): Promise<StepFault | undefined> {
  const last: string[] = [];
  const onLine = (line: string) => {
    if (!line.trim()) return;
    job.log(`${where}: ${line}`);
    // Mask the line before truncating it, since part of a secret may not be recognised.
    const plain = job.masker.maskLine(line).replace(/\p{Cc}(\[[\d;]*[a-zA-Z])?/gu, ' ');
    if (last.push(plain.slice(0, LONGEST_LINE)) > LINES_KEPT) last.shift();
  };
  const problem = await attempt(onLine).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    onLine(error.message);
    return 'could not be prepared';
  });
  return problem === undefined ? undefined : { problem, output: last.join('\n'), isStillDue: problem === CUT_OFF };
}
