import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Endpoint } from '../store/endpoint.ts';
import { checkPrimaryRegularly, failoverOptions } from '../store/failover.ts';
import { isBackground, isReadOnly } from './kinds.ts';
import type { Run } from './run.ts';
import { brokersNeeded, serves, type WorkerPool } from './worker-registry.ts';

/** Checks have a queue of their own, so that they hold up no command. So do read-only tasks, which wait for none. */
export type QueueName = 'runs' | 'checks' | 'tasks';

/** A job carries a run's id and nothing else. The schedule's own job carries nothing. */
const jobData = z.object({ run: z.string().optional() });

const SCHEDULE = 'drift';
const FORGET = { removeOnComplete: true, removeOnFail: true };
/** BullMQ blocks for up to 10 seconds, on a copy of the connection that it is given. */
const SILENCE_MS = 15_000;
const RETRY_MS = 250;

/** Each worker pool has its own queues, so that no worker is woken for a run that it may not take. */
const nameOf = (name: QueueName, pool: WorkerPool) => [name, ...(pool?.toSorted() ?? [])].join('.');

/** The BullMQ queues that wake workers. The run record, not the job, says whether there is anything to do. */
export class RunQueue {
  readonly #prefix: string;
  readonly #connections = new Set<Redis>();
  readonly #queues = new Map<string, Queue>();
  readonly #shared: Redis;

  constructor(
    private readonly endpoint: Endpoint,
    prefix: string,
    private readonly log: Logger,
  ) {
    this.#prefix = `${prefix}:bull`;
    this.#shared = this.#connect();
  }

  /**
   * Offers a run to each running worker pool that serves its brokers. The first worker to get the lease takes the run.
   * Offering a run again is harmless, because its job id stays the same until the run changes.
   */
  async offer(run: Run, running: WorkerPool[]): Promise<void> {
    // With no worker running, the job waits for the first worker that serves every broker.
    const workers = running.length > 0 ? running.filter((pool) => serves(pool, brokersNeeded(run))) : [undefined];
    for (const pool of workers) {
      const queue = this.#queue(isBackground(run) ? 'checks' : isReadOnly(run) ? 'tasks' : 'runs', pool);
      await queue.add('run', { run: run.id }, { ...FORGET, jobId: `${run.id}-${run.edition}` });
    }
  }

  /** Sets the drift schedule. An unchanged schedule is left alone, so that an overdue check still runs, once. */
  async keepSchedule(pattern: string, tz: string): Promise<void> {
    const checks = this.#queue('checks');
    const current = await checks.getJobScheduler(SCHEDULE);
    if (pattern === 'off') {
      if (current) await checks.removeJobScheduler(SCHEDULE);
    } else if (current?.pattern !== pattern || current.tz !== tz) {
      await checks.upsertJobScheduler(SCHEDULE, { pattern, tz }, { opts: FORGET });
    }
  }

  /** Returns a function that stops taking jobs. It does not wait for those under way. */
  consume(
    name: QueueName,
    options: { concurrency: number; leaseMs: number; pool?: WorkerPool },
    handle: (runId: string | undefined) => Promise<void>,
  ): () => Promise<void> {
    const connection = this.#connect();
    const worker = new Worker(nameOf(name, options.pool), (job) => handle(jobData.parse(job.data).run), {
      connection,
      prefix: this.#prefix,
      concurrency: options.concurrency,
      lockDuration: options.leaseMs,
      stalledInterval: options.leaseMs,
      // The queue never repeats a job. What becomes of a lost worker's run is for the sweep to decide.
      maxStalledCount: 0,
      // By default, BullMQ takes no job for 15 seconds after a lost connection.
      runRetryDelay: RETRY_MS,
    });
    worker.on('error', this.#logError);
    worker.on('failed', (job, err) => this.log.warn({ err, run: job?.data.run }, 'A job failed'));
    return async () => {
      await worker.close(true);
      this.#connections.delete(connection);
      connection.disconnect();
    };
  }

  close(): void {
    for (const connection of this.#connections) connection.disconnect();
  }

  #queue(kind: QueueName, pool?: WorkerPool): Queue {
    const name = nameOf(kind, pool);
    const queue =
      this.#queues.get(name) ??
      new Queue(name, { connection: this.#shared, prefix: this.#prefix }).on('error', this.#logError);
    this.#queues.set(name, queue);
    return queue;
  }

  #connect(): Redis {
    const { url, options } = this.endpoint;
    const retry = () => RETRY_MS;
    const connection = new Redis(url, {
      ...options,
      ...failoverOptions(SILENCE_MS),
      maxRetriesPerRequest: null,
      retryStrategy: retry,
      sentinelRetryStrategy: retry,
    });
    checkPrimaryRegularly(connection);
    this.#connections.add(connection.on('error', this.#logError));
    return connection;
  }

  readonly #logError = (err: unknown) => this.log.debug({ err }, 'The queue cannot reach Redis');
}
