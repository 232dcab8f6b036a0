import { expect, test } from 'vitest';
import { planRepairs } from '../../../src/features/heal/faults.ts';

const tainted = { step: 'install', problem: 'ended with exit status 1' };
const [beating, silent] = [false, true].map((silent) => ({ quietMs: 1000, silent }));
const well = { login: true };

test.each([
  ['one that never joined', { login: true, machine: { joined: false } }, well, 'join'],
  ['one that failed to join again', { login: true, machine: { joined: false, unhealed: 'unjoined' } }, well, 'replace'],
  ['one that answers again', { login: true, machine: { joined: false, unhealed: 'unreachable' } }, well, 'join'],
  ['one that would not start', { power: 'stopped', machine: { unhealed: 'stopped' } }, well, 'replace'],
  ['one whose playbook keeps failing', { lacks: 'site', machine: { unhealed: 'unconfigured' } }, well, 'steps'],
  ['a silent one beside one that calls', { login: 'No route.', heartbeat: silent }, { heartbeat: beating }, 'join'],
  ['one that calls, as all do', { login: 'No route.', heartbeat: beating }, { heartbeat: beating }, undefined],
  ['one alone on its broker', { login: 'Timed out.', machine: { broker: 'far' } }, well, undefined],
  ["a module's, tainted again", { machine: { foreign: 'a.b', tainted, unhealed: 'tainted' } }, well, 'steps'],
  ["a module's, out of reach", { login: 'Timed out.', machine: { foreign: 'a.b' } }, well, undefined],
])('the repair for %s', (_, signs, neighbour, repair) => {
  const all = [
    { ...signs, machine: { name: 'web-1', joined: true, ...signs.machine } },
    { ...neighbour, machine: { name: 'web-2', joined: true } },
  ];
  expect(planRepairs(all, { name: 'web', isProtected: false })).toMatchObject([{ machine: 'web-1', repair }]);
});

test.each([
  ['a tainted machine', { login: true, machine: { tainted } }, undefined, 'steps'],
  ['a machine that lacks a playbook', { login: true, lacks: 'site' }, undefined, 'steps'],
  ['a machine that is gone', { power: 'gone' }, 'create', 'create'],
])('after a cut, the repairs for %s without and with a person', (_, signs, automatic, asked) => {
  const all = [{ ...signs, machine: { name: 'web-1', joined: true, cutOff: ['install'], ...signs.machine } }];
  const repairs = [true, false].map((isAutomatic) => planRepairs(all, { name: 'web', isAutomatic })[0].repair);
  expect(repairs).toEqual([automatic, asked]);
});
