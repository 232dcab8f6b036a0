import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { groupLookup } from '../../../src/chat/slack/groups.ts';

test('a group is read again before its cache lapses, and nobody waits for that or is given a lapsed answer', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const answers = [];
  const api = { groupMembers: () => new Promise((resolve) => answers.push(resolve)) };
  const groupsOf = groupLookup(api, () => ['S1'], pino({ level: 'silent' }));

  const first = groupsOf('U1');
  answers[0](['U1']);
  expect(await first).toEqual(['S1']);

  vi.advanceTimersByTime(3600);
  expect([await groupsOf('U1'), await groupsOf('U1')]).toEqual([['S1'], ['S1']]);
  expect(answers).toHaveLength(2);

  vi.advanceTimersByTime(400);
  const afterRemoval = groupsOf('U1');
  answers[1]([]);
  expect(await afterRemoval).toEqual([]);
  expect(answers).toHaveLength(2);
});
