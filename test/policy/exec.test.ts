import { expect, test } from 'vitest';
import { decide } from '../../src/policy/decide.ts';
import { decision, proposalOf } from './support.ts';

const typed = { digest: 'd', needsApproval: false, readOnly: false };
const task = { ...typed, task: 'restart' };
const isProtected = { deployment: { name: 'web', protectedBy: { name: 'admin' } } };

test.each([
  ['a typed command, by default', typed, {}, {}, 'refuse'],
  ['a typed command, under approve', typed, { execCommands: 'approve' }, {}, 'wait'],
  ['a typed command, under allow', typed, { execCommands: 'allow' }, {}, 'go'],
  ['a typed command on a protected deployment', typed, { execCommands: 'allow' }, isProtected, 'wait'],
  ['a typed command, when every change waits', typed, { execCommands: 'allow', approveEveryChange: true }, {}, 'wait'],
  ['an approved command, once they are off', typed, {}, { votes: { reasons: ['x'], needed: 1, given: 1 } }, 'refuse'],
  ['a task', task, {}, {}, 'go'],
  ['a task that needs approval', { ...task, readOnly: true, needsApproval: true }, {}, {}, 'wait'],
  ['a task, when every change waits', task, { approveEveryChange: true }, {}, 'wait'],
  ['a read-only task, when every change waits', { ...task, readOnly: true }, { approveEveryChange: true }, {}, 'go'],
])('%s', (_, exec, policy, facts, verdict) => expect(decision({ exec }, policy, facts).verdict).toBe(verdict));

test.each([
  ['allow', 'go'],
  ['approve', 'wait'],
  ['off', 'refuse'],
])("a stack's second broker with %s decides a typed command", (execCommands, verdict) => {
  const config = { policy: { execCommands: 'allow' }, brokers: { other: { policy: { execCommands } } } };
  const proposal = proposalOf({ exec: typed, brokers: ['prod', 'other'] });
  expect(decide(proposal, config, { machinesElsewhere: {}, endsLifetime: false }).verdict).toBe(verdict);
});
