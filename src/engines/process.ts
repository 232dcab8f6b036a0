import { execa } from 'execa';
import { packagePath } from '../lib/package-root.ts';
import { UserError } from '../lib/user-error.ts';
import { readLines } from './lines.ts';
import type { Supervision } from './supervision.ts';

export interface ToolCall {
  file: string;
  args: string[];
  cwd: string;
  /** The whole environment: nothing is inherited. Start from `baseEnvironment`. */
  env: Record<string, string>;
  /** Its standard input. A guarded tool can have none. */
  input?: string;
  /** More input, for a tool that keeps its input open. */
  laterInput?: Promise<string>;
  /** Keeps standard input open, so that the tool sees it close when this process dies. */
  keepsInputOpen?: boolean;
  onLine(line: string, stream: 'stdout' | 'stderr'): void;
  /** Standard output is not parsed, so very long lines may be truncated, as they always are on standard error. */
  printsNoData?: boolean;
  supervision?: Supervision;
  /**
   * Runs the tool under the guardian, which stops it if this process dies or freezes. For tools that change things or
   * may take long.
   */
  guarded?: boolean;
  timeoutMs?: number;
}

export interface ToolExit {
  code?: number;
  signal?: string;
  timedOut: boolean;
}

/** The longest that a tool past its time limit gets to stop by itself. */
const KILL_AFTER_MS = 60_000;
const LONGEST_LINE = 100_000;
const GUARDIAN = packagePath('dist/src/engines/guardian.js');

/** Runs a tool to its end, line by line. Output is never gathered, so memory does not grow with it. */
export async function runTool(call: ToolCall): Promise<ToolExit> {
  const { supervision, timeoutMs } = call;
  if (supervision?.interrupt.aborted) return { signal: 'SIGINT', timedOut: false };

  const guard = call.guarded ? supervision : undefined;
  const [file, args] = guard
    ? [process.execPath, [GUARDIAN, String(guard.leaseMs), call.file, ...call.args]]
    : [call.file, call.args];
  const child = execa(file, args, {
    cwd: call.cwd,
    env: call.env,
    extendEnv: false,
    stdin: guard || call.input ? 'pipe' : 'ignore',
    buffer: false,
    reject: false,
    // A group of its own keeps a terminal's Ctrl-C from reaching the tool as a second SIGINT.
    detached: true,
  });
  const tellGuardian = (line: string) => child.stdin?.writable && child.stdin.write(`${line}\n`);
  child.stdin?.on('error', () => {});
  if (call.input && !guard) child.stdin?.write(call.input);
  call.laterInput?.then((text) => child.stdin?.write(text));
  if (!guard && !call.keepsInputOpen) child.stdin?.end();

  let interrupted = false;
  let timedOut = false;
  const interrupt = () => {
    if (!interrupted) guard ? tellGuardian('interrupt') : child.kill('SIGINT');
    interrupted = true;
  };
  const kill = () => killGroup(child.pid);
  supervision?.interrupt.addEventListener('abort', interrupt);
  supervision?.kill.addEventListener('abort', kill);

  const timers: NodeJS.Timeout[] = [];
  if (guard) {
    const extend = () => tellGuardian(`until ${Date.now() + guard.leaseLeft()}`);
    extend();
    timers.push(setInterval(extend, guard.leaseMs / 20));
  }
  if (timeoutMs) {
    const stop = () => {
      timedOut = true;
      interrupt();
    };
    timers.push(setTimeout(stop, timeoutMs), setTimeout(kill, timeoutMs + Math.min(timeoutMs, KILL_AFTER_MS)));
  }

  readLines(child.stdout, (line) => call.onLine(line, 'stdout'), call.printsNoData ? LONGEST_LINE : Infinity);
  readLines(child.stderr, (line) => call.onLine(line, 'stderr'), LONGEST_LINE);
  // Plugins of a killed tool would otherwise live on, and hold its pipes open.
  child.once('exit', kill);

  const result = await child;
  for (const timer of timers) clearTimeout(timer);
  supervision?.interrupt.removeEventListener('abort', interrupt);
  supervision?.kill.removeEventListener('abort', kill);

  if (result.code === 'ENOENT' || result.code === 'EACCES' || (guard && result.exitCode === 127)) {
    throw new UserError(`The program ${call.file} cannot be started.`, "Install it, or put it on this process's PATH.");
  }
  return { code: result.exitCode, signal: result.signal, timedOut };
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, 'SIGKILL');
  } catch {
    // The group has already gone.
  }
}

/** Runs a tool on this process's own terminal, and returns its exit status. */
export async function runInteractively(file: string, args: string[], env: Record<string, string>): Promise<number> {
  const result = await execa(file, args, { env, extendEnv: false, stdio: 'inherit', reject: false });
  if (result.code === 'ENOENT') throw new UserError(`The program ${file} is not on PATH.`, 'Install it and try again.');
  return result.exitCode ?? 1;
}
