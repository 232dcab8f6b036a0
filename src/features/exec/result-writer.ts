import { setTimeout as sleep } from 'node:timers/promises';
import type { BegunJob } from '../../jobs/job.ts';
import type { ExecRecord, MachineOutput, MachineResult } from '../../runs/exec.ts';
import type { Ended } from './run-on-host.ts';

/** Results that arrive within this time share a write, since each write rewrites the run and redraws its card. */
const GATHER_MS = 200;

/** Stores each machine's result as it arrives, so that a lost worker loses none that its card has shown. */
export class ResultWriter {
  readonly #machines: Map<string, MachineResult>;
  readonly #unsaved: MachineOutput[] = [];
  #writing = Promise.resolve();
  #gathering = new AbortController();

  constructor(
    private readonly job: BegunJob,
    private readonly record: ExecRecord,
  ) {
    this.#machines = new Map(record.machines.map((machine) => [machine.name, machine]));
  }

  namesWith(...statuses: string[]): string[] {
    return [...this.#machines.values()].flatMap(({ name, status }) => (statuses.includes(status) ? name : []));
  }

  /** Stores that the command is starting on these machines, and returns them. */
  async start(names: string[]): Promise<MachineResult[]> {
    const machines = names.flatMap((name) => this.#set(name, { status: 'running' }) ?? []);
    this.#gathering = new AbortController();
    await this.#write();
    return machines;
  }

  end(machine: string, { output, ...result }: Ended): void {
    this.#set(machine, result);
    if (this.#unsaved.push({ machine, output }) > 1) return;
    const gather = () => sleep(GATHER_MS, undefined, { signal: this.#gathering.signal }).catch(() => {});
    this.#writing = this.#writing.then(gather).then(() => this.#write());
    // `stored` throws the error, once no command is running.
    this.#writing.catch(() => {});
  }

  stored(): Promise<void> {
    this.#gathering.abort();
    return this.#writing;
  }

  #set(name: string, result: Omit<Ended, 'output'>): MachineResult | undefined {
    const machine = this.#machines.get(name);
    if (machine) this.#machines.set(name, { ...machine, ...result });
    return machine;
  }

  async #write(): Promise<void> {
    const { artifacts, runs } = this.job.services;
    const outputs = this.#unsaved.splice(0);
    const total = this.#machines.size - this.namesWith('skipped').length;
    this.job.show({
      phase: 'executing',
      exec: { ...this.record, machines: [...this.#machines.values()] },
      progress: { done: total - this.namesWith('untouched', 'running').length, total },
    });
    await this.job.commit((tx, run) => {
      tx.durable = true;
      for (const output of outputs) artifacts.outputs.append(tx, run.id, output);
      runs.save(tx, run);
    });
  }
}
