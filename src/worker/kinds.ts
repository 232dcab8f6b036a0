import { acceptDrift } from '../features/drift/accept.ts';
import { adoptStray } from '../features/drift/adopt.ts';
import { checkDrift } from '../features/drift/check.ts';
import { revertDrift } from '../features/drift/revert.ts';
import { scanBroker } from '../features/drift/scan-command.ts';
import { proposeExec } from '../features/exec/worker.ts';
import { checkHealthAutomatically } from '../features/heal/automatic.ts';
import { heal } from '../features/heal/worker.ts';
import { revoke, share, withCreatorKeys } from '../features/keys/worker.ts';
import { create, deploy, destroy, join, rollback, scale, update } from '../features/lifecycle/worker.ts';
import { removeMachine } from '../features/machines/remove.ts';
import { restartMachine } from '../features/machines/restart.ts';
import { replaceMachine, switchMachine } from '../features/machines/worker.ts';
import { proposePlay } from '../features/play/worker.ts';
import { recover } from '../features/recovery/worker.ts';
import { setSchedule, switchMachines } from '../features/schedule/worker.ts';
import type { Propose } from '../pipeline/run-kind.ts';
import type { Action, RequestOf } from '../runs/run.ts';

const KINDS: { [A in Action]: (request: RequestOf<A>) => Propose } = {
  create: (request) => withCreatorKeys(create(request)),
  update,
  deploy: (request) => (request.first ? withCreatorKeys(deploy(request)) : deploy(request)),
  rollback,
  scale,
  destroy: () => destroy,
  join: () => join,
  check: () => checkDrift,
  scan: () => scanBroker,
  revert: () => revertDrift,
  accept: () => acceptDrift,
  adopt:
    ({ instance }) =>
    (job) =>
      adoptStray(job, instance),
  stop: ({ machine }) => switchMachine(machine, 'stopped'),
  start: ({ machine }) => switchMachine(machine, 'running'),
  restart: ({ machine }) => restartMachine(machine),
  remove: ({ machine }) => removeMachine(machine),
  replace: ({ machine }) => replaceMachine(machine),
  share,
  revoke,
  schedule: setSchedule,
  switch: switchMachines,
  recover: () => recover,
  heal: () => heal,
  examine: () => checkHealthAutomatically,
  play: (request) => (job, approved) => proposePlay(job, request, approved),
  exec: (request) => (job, approved) => proposeExec(job, request, approved),
};

/** Returns the worker's code for a request. */
export const kindOf = <A extends Action>(request: RequestOf<A>): Propose => KINDS[request.action as A](request);
