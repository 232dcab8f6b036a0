import type { Logger } from 'pino';
import type { ChatPlatform } from '../chat/platform.ts';
import { brokerNamed, checkBrokers } from '../clouds/brokers.ts';
import { type Config, loadConfig } from '../config/config.ts';
import { liveConfig } from '../config/live-config.ts';
import { endDueFreezes } from '../features/freeze/end.ts';
import { startHealth } from '../health/health.ts';
import { repeat } from '../lib/repeat.ts';
import { startAll } from '../lib/start-all.ts';
import { UserError } from '../lib/user-error.ts';
import { startJoinEndpoint } from '../provisioning/endpoint/endpoint.ts';
import { fillIndexes } from '../runs/indexes/fill.ts';
import { runLogger } from '../runs/observer.ts';
import { RunQueue } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import { createServices, type Services } from '../runs/services.ts';
import { newSweepCursor, SWEEP_PAUSE_MS, sweep } from '../runs/sweep.ts';
import { WorkerRegistry } from '../runs/worker-registry.ts';
import { requireDurability } from '../store/durability.ts';
import { endpointOf } from '../store/endpoint.ts';
import { LONG_REDIS_TIMEOUT_MS, openStore, SHORT_REDIS_TIMEOUT_MS } from '../store/open-store.ts';

export type Role = 'all' | 'bot' | 'worker';

export function loadCheckedConfig(file: string, env: NodeJS.ProcessEnv): Config {
  const config = loadConfig(file, env);
  checkBrokers(config);
  return config;
}

export interface ServiceOptions {
  /** Takes the place of `worker.brokers`. */
  brokers?: string[];
  /** Is given the function that reads the configuration again. */
  onReloadRequest?(reload: () => void): void;
}

function restrictToBrokers(config: Config, role: Role, brokers: string[] | undefined): Config {
  if (!brokers) return config;
  if (role === 'bot') throw new UserError('--brokers is for a worker.', 'Leave it out, or change --role.');
  if (brokers.length === 0) throw new UserError('--brokers names no broker.', 'Write it like: --brokers prod,test');
  for (const name of brokers) brokerNamed(config, name);
  return { ...config, worker: { ...config.worker, brokers } };
}

/** Starts a bot, a worker or both. */
export async function startService(
  file: string,
  role: Role,
  env: NodeJS.ProcessEnv,
  log: Logger,
  { brokers, onReloadRequest }: ServiceOptions = {},
): Promise<{ stop(): Promise<void> }> {
  const config = liveConfig(() => restrictToBrokers(loadCheckedConfig(file, env), role, brokers), log);
  onReloadRequest?.(config.reload);

  return startAll(async (onStop) => {
    const health = await startHealth(config(), env, log);
    onStop(() => health?.close());
    const observer = runLogger(log, health?.observer);
    const queue = new RunQueue(endpointOf(config()), config().redis.prefix, log);
    onStop(() => queue.close());
    // A bot must answer at once, while a worker would rather wait for a slow Redis, so each has its own connection.
    const connect = async (timeoutMs: number): Promise<Services> => {
      const store = await openStore(config(), timeoutMs);
      onStop(() => store.close());
      await requireDurability(store, config().redis.allowNoPersistence, log);
      const workers = new WorkerRegistry(store, Date.now);
      const offer = async (run: Run) => queue.offer(run, await workers.running());
      return createServices({ config, store, now: Date.now, offer, observer });
    };

    const services = await connect(role === 'worker' ? LONG_REDIS_TIMEOUT_MS : SHORT_REDIS_TIMEOUT_MS);
    await fillIndexes(services);
    const cursor = newSweepCursor();
    const onSweepError = (err: unknown) => log.debug({ err }, 'The sweep will try again');
    onStop(repeat(SWEEP_PAUSE_MS, () => sweep(services, cursor), onSweepError));
    onStop(repeat(SWEEP_PAUSE_MS, () => endDueFreezes(services), onSweepError));
    let platforms: ChatPlatform[] = [];
    if (role !== 'worker') {
      onStop(await startJoinEndpoint(services, log));
      if (config().gitHost) {
        const { startGitHost } = await import('../git-host/host.ts');
        onStop(await startGitHost(await connect(LONG_REDIS_TIMEOUT_MS), env, log));
      }
      const [{ startBot }, { loadCommands }, { createListener }, { platformsOf }] = await Promise.all([
        import('../bot/bot.ts'),
        import('../bot/command.ts'),
        import('../bot/dispatch.ts'),
        import('./platforms.ts'),
      ]);
      const commands = await loadCommands();
      const listener = createListener(services, commands, log);
      platforms = await platformsOf(services, log);
      if (config().web) {
        const { startWeb } = await import('../web/server.ts');
        onStop(await startWeb({ services, commands, listener, platforms, log }));
      }
      onStop(await startBot(services, listener, platforms, log));
    }
    if (role !== 'bot') {
      const { startWorker } = await import('../worker/worker.ts');
      const workerServices = role === 'all' ? await connect(LONG_REDIS_TIMEOUT_MS) : services;
      onStop(await startWorker({ services: workerServices, queue, env, log }));
    }
    // The readiness probe must report an outage at once, so it uses a connection with the short timeout.
    if (health) onStop(health.ready(role === 'worker' ? await connect(SHORT_REDIS_TIMEOUT_MS) : services, platforms));
  });
}
