import type { Config } from '../config/config.ts';
import { Audit } from '../deployments/audit.ts';
import { Deployments } from '../deployments/deployments.ts';
import { Freezes } from '../deployments/freezes.ts';
import { Runners } from '../deployments/runners/runners.ts';
import { States } from '../deployments/states.ts';
import { Events } from '../notifications/events.ts';
import { Notices } from '../notifications/notices.ts';
import { OutboxMarks } from '../notifications/outbox-marks.ts';
import { Changes } from '../store/changes.ts';
import type { Store } from '../store/store.ts';
import { Artifacts } from './artifacts.ts';
import type { Observer } from './observer.ts';
import { Runs, type RunsParts } from './runs.ts';
import { WorkerRegistry } from './worker-registry.ts';

/** What bots and workers share: the configuration, the clock, and all that is kept in Redis. */
export interface Services {
  config(): Config;
  now(): number;
  store: Store;
  changes: Changes;
  deployments: Deployments;
  freezes: Freezes;
  states: States;
  audit: Audit;
  artifacts: Artifacts;
  marks: OutboxMarks;
  notices: Notices;
  events: Events;
  runs: Runs;
  workers: WorkerRegistry;
  runners: Runners;
  observer?: Observer;
}

export function createServices(
  given: Pick<Services, 'config' | 'now' | 'store' | 'observer'> & Pick<RunsParts, 'offer'>,
): Services {
  const { store, now } = given;
  const marks = new OutboxMarks(store);
  const parts = {
    ...given,
    changes: new Changes(store),
    deployments: new Deployments(store),
    freezes: new Freezes(store),
    states: new States(store, now),
    audit: new Audit(store, now),
    artifacts: new Artifacts(store, () => given.config().retention),
    workers: new WorkerRegistry(store, now),
    runners: new Runners(store.channels),
    marks,
    notices: new Notices(store, marks, now),
    events: new Events(store, given.config, now),
  };
  return { ...parts, runs: new Runs(parts) };
}
