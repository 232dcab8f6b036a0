import { availableParallelism, totalmem } from 'node:os';

/** The memory and cores that this process may use on its host. */
export interface Capacity {
  memoryMb: number;
  cores: number;
}

/** Peak memory of Terraform with the AWS provider during a plan. */
const RUN_MB = 700;
/** Memory for the worker itself, and for a bot in the same process. */
const WORKER_MB = 300;
/** A run spends most of its time waiting for a cloud. */
const RUNS_PER_CORE = 4;

/** With no cgroup limit, Node gives nothing, 0 or a huge number as `limit`, depending on its version. */
export function hostCapacity(limit = process.constrainedMemory(), installed = totalmem()): Capacity {
  return { memoryMb: Math.floor(Math.min(limit || installed, installed) / 1e6), cores: availableParallelism() };
}

/** Returns how many scheduled checks a worker runs in addition to `concurrency` ordinary runs. */
export const checkConcurrencyFor = (concurrency: number): number => Math.ceil(concurrency / 4);

/** How many read-only tasks a worker runs in addition to all other runs. They start ssh, and no Terraform. */
export const TASK_CONCURRENCY = 8;

export const memoryNeededMb = (concurrency: number): number =>
  WORKER_MB + (concurrency + checkConcurrencyFor(concurrency)) * RUN_MB;

/** Returns the highest number of concurrent runs that fits the host, and at least 1. */
export function concurrencyFor({ memoryMb, cores }: Capacity): number {
  let concurrency = cores * RUNS_PER_CORE;
  while (concurrency > 1 && memoryNeededMb(concurrency) > memoryMb) concurrency--;
  return concurrency;
}
