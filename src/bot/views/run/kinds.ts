import { acceptView, checkView, scanView } from '../../../features/drift/views/run.ts';
import { execView } from '../../../features/exec/views.ts';
import { healView } from '../../../features/heal/views.ts';
import { keysView } from '../../../features/keys/views.ts';
import {
  changeView,
  createView,
  deployView,
  destroyView,
  rollbackView,
} from '../../../features/lifecycle/views/run.ts';
import { powerView, restartView } from '../../../features/machines/views/run.ts';
import { playView } from '../../../features/play/views/run.ts';
import { recoverView } from '../../../features/recovery/views.ts';
import { scheduleView, switchView } from '../../../features/schedule/views.ts';
import type { RunView } from '../../../pipeline/views/run-view.ts';
import type { Action, RequestOf } from '../../../runs/run.ts';

const VIEWS: { [A in Action]: (request: RequestOf<A>) => RunView } = {
  create: () => createView,
  update: () => changeView,
  deploy: () => deployView,
  rollback: () => rollbackView,
  scale: () => changeView,
  destroy: () => destroyView,
  join: () => changeView,
  check: () => checkView,
  scan: () => scanView,
  revert: () => changeView,
  accept: () => acceptView,
  adopt: () => ({ ...changeView, allOrNothing: true }),
  stop: powerView,
  start: powerView,
  restart: restartView,
  remove: () => changeView,
  replace: () => changeView,
  share: keysView,
  revoke: keysView,
  schedule: scheduleView,
  switch: switchView,
  recover: () => recoverView,
  heal: () => healView,
  examine: () => healView,
  play: playView,
  exec: execView,
};

export const viewOf = <A extends Action>(request: RequestOf<A>): RunView => VIEWS[request.action as A](request);
