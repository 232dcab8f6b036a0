import { setMaxListeners } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { BegunJob, JobResult } from '../../jobs/job.ts';
import { someOf } from '../../lib/words.ts';
import { describeHosts, pinHostKeys } from '../../provisioning/playbooks/hosts.ts';
import type { ExecRecord, MachineOutput, MachineResult } from '../../runs/exec.ts';
import { type Roll, withBatchEnded, withBatchStarted } from '../../runs/roll.ts';
import type { Revision } from '../../stacks/revision.ts';
import { type Ended, runOnHost } from './run-on-host.ts';
import { maskKnownSecrets } from './secrets.ts';

/** Each machine costs one ssh process. */
const AT_ONCE = 100;

interface Work {
  revision: Revision;
  record: ExecRecord;
  roll?: Roll;
  env: Record<string, string>;
}

/** Runs the command on all its machines, or a batch at a time until one fails. */
export async function runBatches(job: BegunJob, { revision, record, roll, env }: Work): Promise<JobResult> {
  // Each machine's process adds an abort listener, and Node warns of a leak above ten listeners.
  setMaxListeners(0, job.interrupt.signal);
  const dir = await mkdtemp(join(job.folder.path, 'exec-'));
  const [hosts] = await Promise.all([describeHosts(job, revision, dir), maskKnownSecrets(job, revision)]);
  const byInstance = new Map(hosts.map((host) => [host.machine.instanceId, host]));
  const results = new ResultWriter(job, record);
  const limit = pLimit(AT_ONCE);

  for (const names of roll?.batches ?? [results.namesWith('untouched')]) {
    job.interrupt.signal.throwIfAborted();
    roll &&= withBatchStarted(roll, names);
    const batch = await results.start(names, roll);
    const ends = await limit.map(batch, async ({ name, instanceId }) => {
      const host = byInstance.get(instanceId);
      const ended = await runOnHost(job, host, record, env);
      results.end(name, ended);
      // A host that refused the login may be the previous owner of the machine's address.
      return host && ended.status !== 'unreachable' ? [host] : [];
    });
    await results.stored();
    await pinHostKeys(job, ends.flat(), dir);
    const succeeded = results.namesWith('succeeded');
    const failed = names.filter((name) => !succeeded.includes(name));
    if (failed.length > 0) job.interrupt.signal.throwIfAborted();
    roll &&= withBatchEnded(roll, failed);
    job.show({ roll });
    if (failed.length > 0) return { status: 'failed', outcome: { problem: problemOf(results) } };
  }
  return { status: 'succeeded' };
}

const FAILURES = {
  unknown: 'Its result is unknown on',
  'timed out': 'It timed out on',
  failed: 'It failed on',
  unreachable: 'It could not be started on',
} as const;

const problemOf = (results: ResultWriter): string =>
  Object.entries(FAILURES)
    .flatMap(([status, opening]) => {
      const names = results.namesWith(status);
      return names.length > 0 ? `${opening} ${someOf(names)}.` : [];
    })
    .join(' ');

/** Stores each machine's result as it arrives. Results that arrive during a write share the next one. */
class ResultWriter {
  readonly #machines: Map<string, MachineResult>;
  readonly #unsaved: MachineOutput[] = [];
  #writing = Promise.resolve();

  constructor(
    private readonly job: BegunJob,
    private readonly record: ExecRecord,
  ) {
    this.#machines = new Map(record.machines.map((machine) => [machine.name, machine]));
  }

  namesWith(status: string): string[] {
    return [...this.#machines.values()].flatMap((machine) => (machine.status === status ? machine.name : []));
  }

  /** Records that the command is starting on these machines, and returns them. */
  async start(names: string[], roll?: Roll): Promise<MachineResult[]> {
    const machines = names.flatMap((name) => this.#set(name, { status: 'running' }) ?? []);
    this.job.show({ roll });
    await this.#write();
    return machines;
  }

  end(machine: string, { output, ...result }: Ended): void {
    this.#set(machine, result);
    if (this.#unsaved.push({ machine, output }) > 1) return;
    this.#writing = this.#writing.then(() => this.#write());
    // `stored` throws the error, once no command is running.
    this.#writing.catch(() => {});
  }

  stored(): Promise<void> {
    return this.#writing;
  }

  #set(name: string, result: Omit<Ended, 'output'>): MachineResult | undefined {
    const machine = this.#machines.get(name);
    if (machine) this.#machines.set(name, { ...machine, ...result });
    return machine;
  }

  async #write(): Promise<void> {
    const { job } = this;
    const { artifacts, runs } = job.services;
    const outputs = this.#unsaved.splice(0);
    const total = this.#machines.size - this.namesWith('skipped').length;
    const done = total - this.namesWith('untouched').length - this.namesWith('running').length;
    job.show({ exec: { ...this.record, machines: [...this.#machines.values()] }, progress: { done, total } });
    await job.commit((tx, run) => {
      tx.durable = true;
      for (const output of outputs) artifacts.outputs.append(tx, run.id, output);
      runs.save(tx, run);
    });
  }
}
