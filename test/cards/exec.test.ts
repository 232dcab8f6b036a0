import { expect, test } from 'vitest';
import { runCard } from '../../src/bot/views/run/run.ts';
import { fitCard } from '../../src/cards/fit.ts';
import { cardText } from '../../src/cards/plain-text.ts';
import { fits as fitsDiscord } from '../../src/chat/discord/render.ts';
import { fits as fitsSlack } from '../../src/chat/slack/limits.ts';
import { CapturedOutput } from '../../src/features/exec/output.ts';
import { execAttachment } from '../../src/features/exec/views.ts';
import { nameRanges } from '../../src/lib/words.ts';
import { newRoll, splitIntoBatches } from '../../src/runs/roll.ts';
import { Masker } from '../../src/secrets/masker.ts';
import { gate, NOON, run } from '../golden/fixtures.ts';

const names = Array.from({ length: 100 }, (_, at) => `a-deployment-with-a-long-name-${at + 1}`);
const execRun = (status, command, machine, rest) =>
  run(status, {
    command: `exec web command="${command}"`,
    request: { action: 'exec', command },
    exec: { command, values: {}, secrets: [], timeoutMs: 1000, machines: names.map((name) => ({ name, ...machine })) },
    ...rest,
  });
const waiting = (command) =>
  runCard(
    execRun(
      'awaiting-approval',
      command,
      { status: 'untouched' },
      { gate, roll: newRoll(splitIntoBatches(names, '4')) },
    ),
    NOON,
  );

test.each([
  ['Slack', fitsSlack],
  ['Discord', fitsDiscord],
])('on %s, an approver sees the longest command whole, and never a part of a longer task', (_, fits) => {
  const command = `${'*_'.repeat(495)}; reboot`;
  const { blocks } = fitCard(waiting(command), fits);
  expect(blocks).toContainEqual(expect.objectContaining({ type: 'code', text: command }));
  expect(JSON.stringify(blocks)).toContain(`${names[0]} to ${names[99]}`);

  const tooLong = fitCard(waiting(command.repeat(5)), fits);
  expect(tooLong.blocks.filter(({ type }) => type === 'code')).toEqual([]);
  expect(tooLong.attachment.content).toContain(command.repeat(5));
});

test("a task's hidden characters are spelled out for the approver", () => {
  const { blocks } = waiting('ls \u202e# \u05d0\u200b');
  expect(blocks.find(({ type }) => type === 'code').text).toBe('ls <U+202E># <U+05D0><U+200B>');
});

test('a hundred different results fit on a card, and all are attached', () => {
  const ended = execRun('succeeded', 'df', { status: 'succeeded', exitCode: 0 }, { applyBegun: true });
  const outputs = names.map((machine) => ({ machine, output: `${machine} said this\n`.repeat(50).trim() }));
  const card = runCard(ended, NOON, outputs);
  expect([fitsSlack(card), fitsDiscord(card)]).toEqual([true, true]);
  expect(cardText(card)).toContain('… and 90 more machines');
  for (const { output } of outputs) expect(execAttachment(ended, outputs).content).toContain(output);
});

test('ranges name exactly the machines given', () => {
  expect(nameRanges([10, 1, 2, 3, 4, 6, 7].map((n) => `web-${n}`).concat('db-11'))).toBe(
    'db-11, web-1 to web-4, web-6, web-7, web-10',
  );
});

function captured(lines, machines = 1) {
  const [output, masker] = [new CapturedOutput(machines), new Masker()];
  masker.add(['QZJXKWVY-QZJX-KWVY']);
  for (const line of lines) output.add(line);
  return output.text(masker);
}

test('no part of a secret is left where output is cut', () => {
  for (let pad = 0; pad < 60; pad++) {
    const line = `${'.'.repeat(pad)}QZJXKWVY-QZJX-KWVY${'.'.repeat(pad)}`;
    expect(captured(Array(20).fill(line), 10_000)).not.toMatch(/[QZJXKWVY]/);
  }
});

test.each([
  ['a secret that grep has coloured', 'QZ\x1b[01;31mJXK\x1b[mWVY-QZJX-KWVY', '[secret]'],
  ['a secret in UTF-16', [...'QZJXKWVY-QZJX-KWVY'].join('\0'), '[secret]'],
  ['a join token', `mjt_${'a1B'.repeat(18)}`, 'mjt_[secret]'],
  ['a heartbeat secret', `mhb_${'a1B'.repeat(18)}`, 'mhb_[secret]'],
  ['a private key', '-----BEGIN RSA PRIVATE KEY-----\nMIIE', '-----BEGIN RSA PRIVATE KEY-----\n[secret]'],
  ['a bell and a change of direction', 'é\x07\u202e✓', 'é\ufffd\ufffd✓'],
])('%s is not shown as it is', (_, printed, shown) => expect(captured(printed.split('\n'))).toBe(shown));

test('a private key stays masked when the cut falls inside it', () => {
  const body = Array(200).fill('b3BlbnNzaC1rZXktdjEAAAAABG5vbmU');
  const filler = Array(2000).fill('a line of a log');
  const key = ['-----BEGIN OPENSSH PRIVATE KEY-----', ...body, '-----END OPENSSH PRIVATE KEY-----'];
  const text = captured([...filler, ...key, 'the end'], 100);
  expect(text).not.toContain(body[0]);
  expect(text).toMatch(/left out.*-----END OPENSSH PRIVATE KEY-----\nthe end$/s);
});
