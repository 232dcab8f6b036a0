import { sshSettingsOf, whyNoTarget } from '../../deployments/machines/ssh-access.ts';
import { connectionReason } from '../../engines/ansible/reasons.ts';
import { type RemoteEnd, runRemotely, SSH_FAILED } from '../../engines/shell/run.ts';
import { runScriptsCommand, shellWord } from '../../engines/shell/script.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { toolEnvironment } from '../../jobs/tools.ts';
import { UserError } from '../../lib/user-error.ts';
import { oneLine, timeSpan } from '../../lib/words.ts';
import type { Host } from '../../provisioning/playbooks/hosts.ts';
import type { ExecRecord, MachineResult } from '../../runs/exec.ts';
import { CapturedOutput } from './output.ts';

const LOGIN_MS = 30_000;

export type Ended = Pick<MachineResult, 'status' | 'exitCode' | 'problem'> & { output: string };

/** A task stops at its first failing line. A typed command is one line, and means what it does in any shell. */
function codeOf(command: string, isTask: boolean): string {
  if (isTask && command.startsWith('#!')) return runScriptsCommand([Buffer.from(command)]);
  return `sh ${isTask ? '-ec' : '-c'} -- ${shellWord(command)}`;
}

const notStarted = (problem: string): Ended => ({ status: 'unreachable', problem, output: '' });

/** Makes one attempt to run the command on one machine. */
export async function runOnHost(
  job: BegunJob,
  host: Host | undefined,
  { command, become, timeoutMs, machines }: ExecRecord,
  variables: Record<string, string>,
): Promise<Ended> {
  if (!host) return notStarted('It no longer exists.');
  const { machine, login, sshConfig } = host;
  // A stopped machine's address may belong to another machine by now.
  if (machine.stopped) return notStarted('It is stopped.');
  if (!login) return notStarted(host.problem ?? whyNoTarget(sshSettingsOf(host.revision, machine)));

  const captured = new CapturedOutput(machines.length);
  const { id, deployment } = job.run;
  const end = await runRemotely(
    codeOf(command, job.proposal.exec?.task !== undefined),
    { machine: machine.name, sshConfig, become, loginMs: LOGIN_MS },
    {
      toolEnv: toolEnvironment(job),
      env: { ...variables, MUSTER_DEPLOYMENT: deployment, MUSTER_MACHINE: machine.name, MUSTER_RUN: id },
      timeoutMs,
      supervision: job.supervision,
      onLine: (line) => captured.add(line),
    },
  ).catch((error: unknown): RemoteEnd => {
    // The worker has no ssh program.
    if (error instanceof UserError) return { how: 'not started', code: SSH_FAILED, messages: error.message };
    throw error;
  });
  const output = captured.text(job.masker);
  const wasStopped = job.interrupt.signal.aborted;

  switch (end.how) {
    case 'exited':
      return { status: end.code === 0 ? 'succeeded' : 'failed', exitCode: end.code, output };
    case 'timed out':
      return { status: 'timed out', problem: `It was stopped after ${timeSpan(timeoutMs)}.`, output };
    case 'cut off': {
      const problem = wasStopped
        ? 'The run was stopped during the command.'
        : 'The connection was lost during the command.';
      return { status: 'unknown', problem, output };
    }
    case 'not started': {
      if (wasStopped) return { status: 'untouched', output };
      if (end.code === undefined) return notStarted(`The login did not finish in ${timeSpan(LOGIN_MS)}.`);
      const said = job.masker.mask(end.messages);
      if (end.code === SSH_FAILED) return notStarted(connectionReason(said, login, login.access));
      return notStarted(`It would not start a shell${become ? ' with sudo' : ''}: ${oneLine(said).slice(-200)}`);
    }
  }
}
