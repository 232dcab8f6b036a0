import { expect, test } from 'vitest';
import { dueHosts, hostsAfter } from '../../src/deployments/last-play.ts';

const old = { digest: 'old', instances: ['a', 'b', 'c'], succeeded: true };
const play = (last, all, played, succeeded = true) => ({
  digest: 'new',
  ...hostsAfter(last, ['new'], { all, played }, succeeded),
});

test('a playbook that failed on one batch stays due there and on the later ones only', () => {
  const all = ['a', 'b', 'c'];
  const failed = play(play(old, all, ['a']), all, ['b'], false);
  expect(dueHosts(failed, ['new'], all)).toEqual(['b', 'c']);
  expect(dueHosts(failed, ['corrected'], all)).toEqual(all);
  expect(play(failed, all, ['b', 'c'])).toEqual({ digest: 'new', instances: all, succeeded: true });
});

test('a host is due again once a later batch has replaced another', () => {
  const second = play(play(old, ['x', 'b'], ['x']), ['x', 'y'], ['y']);
  expect(dueHosts(second, ['new'], ['x', 'y'])).toEqual(['x']);
  expect(dueHosts(play(second, ['x', 'y'], ['x']), ['new'], ['x', 'y'])).toEqual([]);
});
