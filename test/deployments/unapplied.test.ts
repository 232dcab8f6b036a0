import { expect, test } from 'vitest';
import { afterSteps, shortfallOf } from '../../src/deployments/unapplied.ts';

const unapplied = {
  run: 'r-000001',
  destroys: false,
  changes: [
    { address: 'a.updated', action: 'update', id: '1' },
    { address: 'a.replaced', action: 'replace', id: 'name' },
    { address: 'a.made', action: 'create' },
  ],
};
const resources = [
  { address: 'a.updated', id: '1', tainted: false },
  { address: 'a.replaced', id: 'name', tainted: false },
];

test('what an apply has finished is no longer outstanding, but what it made must be in the state', () => {
  expect(shortfallOf({ unapplied, resources })).toMatchObject({ outdated: ['a.updated', 'a.replaced'] });
  const steps = unapplied.changes.map(({ address, action }) => ({
    address,
    stage: 'done',
    action: action === 'update' ? action : 'create',
  }));
  const left = afterSteps(unapplied, steps);
  expect(shortfallOf({ unapplied: left, resources })).toEqual({ missing: ['a.made'], lost: [], outdated: [] });
  const whole = [...resources, { address: 'a.made', id: '2', tainted: false }];
  expect(shortfallOf({ unapplied: left, resources: whole })).toBeUndefined();
});
