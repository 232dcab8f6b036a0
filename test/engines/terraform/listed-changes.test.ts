import { expect, test } from 'vitest';
import { ListedChanges } from '../../../src/engines/terraform/listed-changes.ts';

function listed(destroys, ...changes) {
  const list = new ListedChanges(destroys);
  for (const [addr, action, reason] of changes) {
    const resource = { addr, resource_type: 'disk', resource_key: null };
    list.read(JSON.stringify({ type: 'planned_change', change: { resource, action, reason } }));
  }
  return list.all().map(({ action, address }) => `${action} ${address}`);
}

test('only changes to objects are listed', () => {
  const changes = [
    ['disk.a', 'delete', 'delete_because_no_resource_config'],
    ['disk.b', 'remove'],
    ['disk.c', 'move'],
    ['data.disk.d', 'read'],
  ];
  expect(listed(false, ...changes)).toEqual(['delete disk.a', 'forget disk.b']);
  expect(listed(true, ['disk.a', 'delete'])).toEqual(['delete disk.a']);
});

test.each([
  ['a deposed object', false, ['disk.b', 'delete']],
  ['a deposed object in a destroy', true, ['disk.a', 'delete']],
  ['an action that Muster does not know', false, ['disk.b', 'shred']],
])('nothing is listed beside %s', (_, destroys, change) => {
  expect(listed(destroys, ['disk.a', 'delete', 'delete_because_count_index'], change)).toEqual([]);
});
