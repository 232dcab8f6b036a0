import { randomBytes } from 'node:crypto';
import { dirname } from 'node:path';
import { UserError } from '../../lib/user-error.ts';
import { timeSpan } from '../../lib/words.ts';
import { runTool, type ToolCall, type ToolExit } from '../process.ts';
import { passwordEnvironment } from '../ssh/password.ts';
import type { Supervision } from '../supervision.ts';
import { readStepScript, shellWord } from './script.ts';

const NOT_FOUND = 127;
export const SSH_FAILED = 255;

export interface ShellCall {
  /** The environment of the program that the worker starts. */
  toolEnv: Record<string, string>;
  /** The command's environment. It is sent to a machine on standard input, so it appears on no command line. */
  env: Record<string, string>;
  timeoutMs: number;
  supervision: Supervision;
  onLine(line: string): void;
}

/** Why a command failed, completing a sentence that starts with "It". Undefined on success. */
export type ShellFault = string | undefined;

function faultOf({ code, signal, timedOut }: ToolExit, timeoutMs: number): ShellFault {
  if (timedOut) return `was stopped at its time limit of ${timeSpan(timeoutMs)}`;
  if (signal) return `was ended by ${signal}`;
  return code === 0 ? undefined : `ended with exit status ${code}`;
}

export async function runOnWorker(command: string, cwd: string, call: ShellCall): Promise<ShellFault> {
  const { toolEnv, env, timeoutMs, supervision, onLine } = call;
  // A shell that is interrupted waits for its children, so the whole group is killed.
  const limit = AbortSignal.timeout(timeoutMs);
  const kill = AbortSignal.any([supervision.interrupt, supervision.kill, limit]);
  const how: Omit<ToolCall, 'file' | 'args'> = { cwd, env: { ...toolEnv, ...env }, guarded: true, onLine };
  const exit = await runTool({
    file: 'sh',
    args: ['-c', command],
    ...how,
    printsNoData: true,
    supervision: { ...supervision, kill },
  }).catch((error: unknown): ToolExit => {
    // The guardian gives this status for a program that is missing, and so does a shell for one of its commands.
    if (error instanceof UserError) return { code: NOT_FOUND, timedOut: false };
    throw error;
  });
  return faultOf({ ...exit, timedOut: limit.aborted && exit.code !== 0 }, timeoutMs);
}

export interface ShellTarget {
  machine: string;
  sshConfig: string;
  become?: boolean;
  /** The id of the machine's runner, if it has one. */
  runner?: string;
  /** How long the login may take. The default is the command's own time limit. */
  loginMs?: number;
}

/**
 * How a command on a machine ended. After `cut off`, nobody knows how far it got. `messages` are what ssh and the login
 * printed, and `code` is absent if the login took too long.
 */
export type RemoteEnd =
  | { how: 'exited'; code: number }
  | { how: 'timed out' }
  | { how: 'cut off' | 'not started'; code?: number; messages: string };

/** How long after the time limit Muster waits for the machine to confirm that it has stopped the command. */
const CONFIRM_MS = 10_000;
const LONGEST_MESSAGES = 8000;

/**
 * Runs shell code on a machine. The code may use the private folder `$muster_work`. The machine stops the code at its
 * time limit, or when the connection closes. The code is sent only once the machine's shell has answered, so that
 * `not started` is certain.
 */
export async function runRemotely(code: string, target: ShellTarget, call: ShellCall): Promise<RemoteEnd> {
  const { toolEnv, env, timeoutMs, supervision, onLine } = call;
  const { machine, sshConfig, become, loginMs = timeoutMs } = target;
  const mark = `muster-${randomBytes(8).toString('hex')}`;
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${shellWord(value)}\n`);
  const needsFolder = code.includes('muster_work');
  const settings = `MUSTER_MARK=${mark} MUSTER_SECONDS=${Math.ceil(timeoutMs / 1000)} MUSTER_NEEDS_FOLDER=${needsFolder}\n`;
  // The braces make the shell read it all before it runs any.
  const script = `{\n${settings}step() {\n${exports.join('')}${code}\n}\n${readStepScript('run.sh')}}\n`;

  // A daemon that the code has started may keep its output open, and ssh would wait for that.
  const ended = new AbortController();
  let timer = setTimeout(() => ended.abort(), loginMs);
  let send: (script: string) => void;
  let isSent = false;
  let messages = '';
  let end: RemoteEnd | undefined;
  const exit = await runTool({
    file: 'ssh',
    args: ['-F', sshConfig, '-o', 'LogLevel=ERROR', '--', machine, become ? 'sudo -n sh -s' : 'sh -s'],
    cwd: dirname(sshConfig),
    env: { ...toolEnv, ...passwordEnvironment(sshConfig) },
    input: `echo ${mark}\n`,
    laterInput: new Promise((resolve) => {
      send = resolve;
    }),
    keepsInputOpen: true,
    printsNoData: true,
    supervision: { ...supervision, kill: AbortSignal.any([supervision.kill, ended.signal]) },
    onLine(line, stream) {
      if (end) return;
      if (!isSent && line.endsWith(mark) && !ended.signal.aborted && !supervision.interrupt.aborted) {
        isSent = true;
        send(script);
        clearTimeout(timer);
        timer = setTimeout(() => ended.abort(), timeoutMs + CONFIRM_MS);
      } else if (!isSent || stream === 'stderr') {
        messages = `${messages}${line}\n`.slice(-LONGEST_MESSAGES);
      } else if (line.startsWith(`${mark} `)) {
        // A cut in the middle of this line must not pass for a status.
        const status = /^ (\d+|late)\.$/.exec(line.slice(mark.length))?.[1];
        if (status) end = status === 'late' ? { how: 'timed out' } : { how: 'exited', code: Number(status) };
        ended.abort();
      } else onLine(line);
    },
  }).finally(() => clearTimeout(timer));
  return end ?? { how: isSent ? 'cut off' : 'not started', code: exit.code, messages };
}

/** The problem of a step that may have run in part or in full. Such a step is not tried again. */
export const CUT_OFF = 'was cut off with an unknown result';

/** As `runRemotely`, for a step. What ssh printed counts as output if the code did not run to its end. */
export async function runOnMachine(code: string, target: ShellTarget, call: ShellCall): Promise<ShellFault> {
  const end = await runRemotely(code, target, call);
  if (end.how === 'exited') return faultOf({ code: end.code, timedOut: false }, call.timeoutMs);
  if (end.how === 'timed out') return faultOf({ timedOut: true }, call.timeoutMs);
  for (const line of end.messages.split('\n').slice(0, -1)) call.onLine(line);
  if (end.how === 'cut off' && target.runner) return CUT_OFF;
  if (end.how === 'cut off' || end.code === SSH_FAILED) return 'lost its connection';
  return `could not be started${target.become && end.code !== undefined ? ' with sudo' : ''}`;
}
