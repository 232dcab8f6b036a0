import { execBesideSsh } from '../support/exec.ts';

export const measure = (plan) =>
  execBesideSsh(plan, {
    broker: 'local',
    what: (count) => `exec on ${count} machines, against bare parallel SSH`,
    atMost: 1.5,
  });
