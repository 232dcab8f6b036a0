import { expect, test } from 'vitest';
import { logSince, RunLog } from '../../src/jobs/run-log.ts';

const lines = (from, count) => Array.from({ length: count }, (_, at) => `line ${from + at} ${'x'.repeat(90)}`);

function reader(log) {
  let cursor = '';
  return (...written) => {
    for (const line of written) log.write(line);
    const read = logSince(log.text(), cursor);
    cursor = read.cursor;
    return read;
  };
}

test('a reader that keeps up gets every line once, though the log drops its middle', () => {
  const log = new RunLog();
  const read = reader(log);
  expect(read()).toMatchObject({ text: '', reset: true });
  for (let from = 0; from < 10_000; from += 250)
    expect(read(...lines(from, 250))).toMatchObject({ text: `${lines(from, 250).join('\n')}\n`, reset: false });
  expect(log.text()).toContain('characters left out');
  expect(read()).toMatchObject({ text: '', reset: false });
});

test.each([10, 1000])('a reader that falls behind after %i lines is told how much it has missed', (count) => {
  const read = reader(new RunLog());
  const first = read(...lines(0, count));
  const { text, reset } = read(...lines(count, 5000));
  const [gap, missed] = /… (\d+) characters left out …\n/.exec(text);
  expect(reset).toBe(false);
  expect(first.text.length + text.length - gap.length + Number(missed)).toBe(
    lines(0, count + 5000).join('\n').length + 1,
  );
});

test('a line that looks like the gap is only a line', () => {
  const read = reader(new RunLog());
  read('one');
  expect(read('… 99 characters left out …', 'two').text).toBe('… 99 characters left out …\ntwo\n');
});

test.each(['', 'nonsense', '2-wrong', '9999-wrong'])('the cursor "%s" gets the whole log', (cursor) => {
  expect(logSince('one\ntwo\n', cursor)).toMatchObject({ text: 'one\ntwo\n', reset: true });
});
