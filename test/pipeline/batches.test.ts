import { expect, test } from 'vitest';
import { SHARED_OUTPUT } from '../../src/engines/terraform/state-file.ts';
import { batchesByCluster, mayGoWithBatch } from '../../src/features/roll/batches.ts';
import { sharedSoFar, unknownNewInput } from '../../src/features/roll/shared-values.ts';
import { targetsFor } from '../../src/pipeline/targets.ts';

test('a batch has machines of one cluster, and a share is of that whole cluster', () => {
  const all = ['db-1', 'db-2', 'web-1', 'web-2', 'web-3', 'web-4'];
  const batches = batchesByCluster(['db-1', 'db-2', 'web-2', 'web-3', 'web-4'], '50%', all);
  expect(batches.map(({ machines }) => machines.join())).toEqual(['db-1', 'db-2', 'web-2,web-3', 'web-4']);
});

test("a batch targets its own instance of each resource that its cluster's machines have", () => {
  const addresses = ['vm.machine["web-1"]', 'nic.machine["web-2"]', 'vm.other["db-1"]', 'rule.port["443"]', 'net.own'];
  expect(targetsFor(['web-1'], addresses, new Set(['web-1', 'web-2', 'db-1']))).toEqual([
    'vm.machine["web-1"]',
    'nic.machine["web-1"]',
  ]);
});

test("a resource is not created with a batch if that would give it the old machines' values", () => {
  const whole = { 'dns.all': { action: 'create', after: { ips: [null, null] } } };
  const planned = (ips) => ({ address: 'dns.all', action: 'create', after: { ips } });
  expect(mayGoWithBatch(planned([null, '10.0.0.2']), [], whole)).toBe(false);
  expect(mayGoWithBatch(planned([null, null]), [], whole)).toBe(true);
});

test('half-way, a step gets the new values, and the earlier ones of machines that are still to be replaced', () => {
  const open = (value) => ({ value, sensitive: false });
  const unknown = { 'site/ips': { value: [false, true, true] }, '/url': { value: true } };
  const planned = { 'site/ips': open(['new-1', '?', '?']), 'site/text': open('autumn'), '/url': open('?') };
  const earlier = { 'site/ips': open(['old-1', 'old-2']), 'site/text': open('spring') };
  const plan = { outputs: { [SHARED_OUTPUT]: planned }, unknownOutputs: { [SHARED_OUTPUT]: unknown } };
  expect(sharedSoFar(plan, earlier)).toEqual({ 'site/ips': open(['new-1', 'old-2']), 'site/text': open('autumn') });
  expect(unknownNewInput(unknown, earlier)).toBeUndefined();
  expect(unknownNewInput(unknown, {})).toBe('site/ips');
});
