import { z } from 'zod';
import { ROLES } from '../config/sections/access.ts';
import { nameRanges, oneLine } from '../lib/words.ts';
import { shown } from '../secrets/shown.ts';
import type { Roll } from './roll.ts';

/** What someone asked of `exec`: a task or a command. */
export const execRequest = z.object({
  action: z.literal('exec'),
  task: z.string().optional(),
  command: z.string().optional(),
  /** As they were typed. */
  variables: z.record(z.string(), z.string()),
  /** Set if the target is one machine. */
  machine: z.string().optional(),
  /** Machines and groups, or the id of a run to carry on from. */
  limit: z.string().optional(),
  batch: z.string().optional(),
  /** The role that the requester was checked for. Reading the output needs it too. */
  role: z.enum(ROLES),
  readOnly: z.boolean(),
});
export type ExecRequest = z.infer<typeof execRequest>;

const machineResult = z.object({
  name: z.string(),
  instanceId: z.string(),
  /** A stopped machine is `skipped`. `unknown` means that the command may or may not have run to its end. */
  status: z.enum(['untouched', 'running', 'succeeded', 'failed', 'timed out', 'unknown', 'unreachable', 'skipped']),
  exitCode: z.number().optional(),
  problem: shown(z.string()).optional(),
});
export type MachineResult = z.infer<typeof machineResult>;

/** What an `exec` runs and where, and how far it got. Nothing that an approver must read is masked. */
export const execRecord = z.object({
  digest: z.string(),
  command: z.string(),
  values: z.record(z.string(), z.unknown()),
  /** The names of the secret variables. */
  secrets: z.array(z.string()),
  become: z.boolean(),
  timeoutMs: z.number(),
  machines: z.array(machineResult),
});
export type ExecRecord = z.infer<typeof execRecord>;

/** What the command printed on one machine. It is masked before it is stored. */
export const machineOutput = z.object({ machine: z.string(), output: z.string() });
export type MachineOutput = z.infer<typeof machineOutput>;

export type ExecResult = Omit<MachineResult, 'name' | 'instanceId'> & { machine: string; output?: string };

/** Returns each machine's result. Once the run has ended, a machine that never answered is `unknown`. */
export function resultsOf({ machines }: ExecRecord, hasEnded: boolean, outputs: MachineOutput[] = []): ExecResult[] {
  const printed = new Map(outputs.map(({ machine, output }) => [machine, output]));
  return machines.map(({ name, status, exitCode, problem }) => ({
    machine: name,
    status: hasEnded && status === 'running' ? 'unknown' : status,
    exitCode,
    problem,
    output: printed.get(name),
  }));
}

export type ResultGroup = Omit<ExecResult, 'machine'> & { machines: string[] };

const ORDER: MachineResult['status'][] = [
  'unknown',
  'timed out',
  'failed',
  'unreachable',
  'succeeded',
  'running',
  'untouched',
  'skipped',
];

/** Groups the machines that have the same result. Failures come first, and then the smaller groups. */
export function groupResults(results: ExecResult[]): ResultGroup[] {
  const groups = new Map<string, ResultGroup>();
  for (const { machine, ...result } of results) {
    const key = JSON.stringify(result);
    const group = groups.get(key) ?? { ...result, machines: [] };
    groups.set(key, group);
    group.machines.push(machine);
  }
  return [...groups.values()].sort(
    (a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status) || a.machines.length - b.machines.length,
  );
}

export const statusText = ({ status, exitCode }: Pick<ExecResult, 'status' | 'exitCode'>): string =>
  exitCode === undefined ? status : `exit ${exitCode}`;

/** Audit entries are kept for ever, so they hold only the start of the output, and only for the first groups. */
const AUDITED = { groups: 20, characters: 200 };

export const resultsForAudit = (results: ExecResult[]): string =>
  groupResults(results)
    .map((group, at) => {
      const excerpt = at < AUDITED.groups ? oneLine((group.output ?? '').slice(0, AUDITED.characters)) : '';
      return [nameRanges(group.machines), statusText(group), excerpt].filter(Boolean).join(': ');
    })
    .join('\n');

/**
 * Returns the machines to carry on with: the untouched ones, and those that failed the command or a health check. It
 * leaves out those with an unknown result, since the command may have succeeded there.
 */
export const leftToDo = ({ exec, roll }: { exec?: ExecRecord; roll?: Roll }): string[] =>
  (exec?.machines ?? []).flatMap(({ name, status }) =>
    ['untouched', 'failed', 'timed out', 'unreachable'].includes(status) || roll?.failed.includes(name) ? name : [],
  );
