import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  carryOverRemovals,
  machineNames,
  scaleCluster,
  withoutMachines,
  withRemovedMachine,
} from '../../src/stacks/cluster/overrides.ts';

const three = { name: 'web', spec: { count: 3 } };

test('a scale fills the gap of a machine that was lost, and not of one that was removed', () => {
  expect(machineNames(scaleCluster(withoutMachines(three, ['web-2']), 3))).toEqual(['web-1', 'web-2', 'web-3']);
  expect(machineNames(scaleCluster(withRemovedMachine(three, 'web-3'), 3))).toEqual(['web-1', 'web-2', 'web-4']);
});

test('a rollback to one machine that has been removed keeps another, with its own overrides', () => {
  const current = withRemovedMachine({ ...three, overrides: { 'web-2': { size: 'large' } } }, 'web-1');
  const earlier = carryOverRemovals(current, scaleCluster(three, 1));
  expect([machineNames(earlier), earlier.overrides]).toEqual([['web-2'], current.overrides]);
});

test('no scale or rollback brings a removed machine back, and a scale does not both add and delete', () => {
  const moves = fc.array(fc.tuple(fc.constantFrom('remove', 'scale', 'rollback'), fc.nat(6)), { size: 'medium' });
  const story = (drawn) => {
    const [history, removed] = [[three], new Set()];
    for (const [move, number] of drawn) {
      const before = history.at(-1);
      const names = machineNames(before);
      const target = names[number % names.length];
      if (move === 'remove' && !target) continue;
      const after = {
        remove: () => removed.add(target) && withRemovedMachine(before, target),
        scale: () => scaleCluster(before, number),
        rollback: () => carryOverRemovals(before, history[number % history.length]),
      }[move]();
      const now = machineNames(after);
      expect(now.filter((name) => removed.has(name))).toEqual([]);
      if (move === 'remove') expect(now).toEqual(names.filter((name) => name !== target));
      const kept = now.filter((name) => names.includes(name)).length;
      if (move === 'scale') expect([now.length, kept]).toEqual([number, Math.min(number, names.length)]);
      history.push(after);
    }
  };
  fc.assert(fc.property(moves, story), { seed: 1, numRuns: 300 });
});
