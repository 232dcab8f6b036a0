import { shortDigest } from '../lib/digest.ts';

const HEAD_LENGTH = 32_000;
const TAIL_LENGTH = 224_000;

/** How much of the text before a cursor is compared, to see that it is still the same log. */
const COMPARED_LENGTH = 200;

const gapText = (length: number) => (length > 0 ? `… ${length} characters left out …\n` : '');

/** A log that keeps its start and its end, however much is written to it. */
export class RunLog {
  #head = '';
  #tail = '';
  #dropped = 0;
  /** Grows with every write. */
  edition = 0;

  constructor(earlier = '') {
    if (earlier) this.write(earlier.trimEnd());
  }

  write(line: string): void {
    this.edition++;
    if (!this.#tail && this.#head.length + line.length < HEAD_LENGTH) this.#head += `${line}\n`;
    else this.#tail += `${line}\n`;
    if (this.#tail.length > 2 * TAIL_LENGTH) this.#trim();
  }

  text(): string {
    this.#trim();
    return this.#head + gapText(this.#dropped) + this.#tail;
  }

  #trim(): void {
    this.#dropped += Math.max(0, this.#tail.length - TAIL_LENGTH);
    this.#tail = this.#tail.slice(-TAIL_LENGTH);
  }
}

/**
 * Returns what a stored log has gained since `cursor`, and the next cursor. With `reset`, the text is the whole log, and
 * replaces what the reader has: there was no cursor, or another worker has rewritten the log.
 */
export function logSince(log: string, cursor = ''): { text: string; reset: boolean; cursor: string } {
  // A tail that has been cut has an exact length, so a line that only looks like the gap is not taken for it.
  const gap = /… (\d+) characters left out …\n$/.exec(log.slice(0, -TAIL_LENGTH));
  const [head, tail] = gap ? [log.slice(0, gap.index), log.slice(-TAIL_LENGTH)] : [log, ''];
  // A position counts every character that was written, and so stays the same when the middle is dropped.
  const tailStart = head.length + Number(gap?.[1] ?? 0);
  const end = tailStart + tail.length;
  const cursorAt = (position: number) => {
    const [part, at] = position <= head.length ? [head, position] : [tail, position - tailStart];
    return `${position}-${shortDigest(part.slice(Math.max(0, at - COMPARED_LENGTH), at))}`;
  };

  const from = Number(/^\d+(?=-)/.exec(cursor)?.[0] ?? Number.POSITIVE_INFINITY);
  const isDropped = gap && from > head.length && from < tailStart + COMPARED_LENGTH;
  if (from > end || !(isDropped || cursor === cursorAt(from))) return { text: log, reset: true, cursor: cursorAt(end) };
  const missed = gapText(tailStart - Math.max(from, head.length));
  const text = head.slice(from) + missed + tail.slice(Math.max(0, from - tailStart));
  return { text, reset: false, cursor: cursorAt(end) };
}
