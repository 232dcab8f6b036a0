import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { messageOf } from '../lib/user-error.ts';
import type { Config } from './config.ts';

/** What a process connects to, or sets up, when it starts. */
const readAtStart = ({ command, redis, encryption, platforms, terraform, worker, health, web }: Config) => ({
  command,
  redis,
  encryption,
  platforms,
  health,
  web: Boolean(web),
  'terraform.engine': terraform.engine,
  'terraform.binary': terraform.binary,
  'worker.concurrency': worker.concurrency,
  'worker.brokers': worker.brokers,
});

export interface LiveConfig {
  (): Config;
  /** Reloads the configuration even if its file is unchanged, as after an edit to a file that it refers to. */
  reload(): void;
}

/** The configuration as its file is now. An edit that does not load is logged once, and the last good one stays. */
export function liveConfig(load: () => Config, log: Logger): LiveConfig {
  let current = load();
  const started = new Map(Object.entries(readAtStart(current)));
  let seen = stampOf(current.file);

  function reload(): void {
    seen = stampOf(current.file);
    try {
      const next = load();
      if (next.logLevel !== current.logLevel) log.level = next.logLevel;
      // A worker's queues were chosen by its brokers.
      current = { ...next, worker: { ...next.worker, brokers: current.worker.brokers } };
      log.info('The configuration was read again');
      for (const [setting, value] of Object.entries(readAtStart(next))) {
        if (!isDeepStrictEqual(value, started.get(setting))) log.warn(`The edit to ${setting} needs a restart`);
      }
    } catch (error) {
      log.error(`The edited configuration is ignored. ${messageOf(error)}`);
    }
  }

  const config = () => {
    if (stampOf(current.file) !== seen) reload();
    return current;
  };
  return Object.assign(config, { reload });
}

function stampOf(file: string): string {
  const stat = statSync(file, { throwIfNoEntry: false });
  return `${stat?.ino} ${stat?.size} ${stat?.mtimeMs}`;
}
