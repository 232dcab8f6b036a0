import { execBesideSsh } from '../support/exec.ts';

export const measure = (plan) =>
  execBesideSsh(plan, {
    broker: 'local-runner',
    what: (count) => `exec on ${count} machines through runners, against bare parallel SSH`,
    atMost: 2,
  });
