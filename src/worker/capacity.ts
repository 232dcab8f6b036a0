import { availableParallelism, totalmem } from 'node:os';

/** What a process may use of its host. */
export interface Capacity {
  memoryMb: number;
  cores: number;
}

/** Terraform with the AWS provider, at the height of a plan. */
const RUN_MB = 700;
/** The worker itself, and a bot in the same process. */
const OWN_MB = 300;
/** A run spends most of its time waiting for a cloud. */
const RUNS_PER_CORE = 4;

/** With no cgroup limit, Node gives nothing, 0 or a huge number as `limit`, depending on its version. */
export function capacityHere(limit = process.constrainedMemory(), installed = totalmem()): Capacity {
  return { memoryMb: Math.floor(Math.min(limit || installed, installed) / 1e6), cores: availableParallelism() };
}

/** How many scheduled checks a worker runs beside this many of people's runs. */
export const checksBeside = (concurrency: number): number => Math.ceil(concurrency / 4);

export const memoryNeededMb = (concurrency: number): number =>
  OWN_MB + (concurrency + checksBeside(concurrency)) * RUN_MB;

/** The most runs at once that fit, and 1 where none does. */
export function concurrencyFor({ memoryMb, cores }: Capacity): number {
  let concurrency = cores * RUNS_PER_CORE;
  while (concurrency > 1 && memoryNeededMb(concurrency) > memoryMb) concurrency--;
  return concurrency;
}
