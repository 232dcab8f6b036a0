import type { Block } from '../../../../cards/card.ts';
import { revealHidden } from '../../../../lib/hidden-characters.ts';

const CONTROLS = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** For prose and logs, where right-to-left letters must stay readable. A plan's names and values take `revealHidden`. */
export const revealControls = (text: string): string => text.replace(CONTROLS, revealHidden);

export const revealedBlocks = (blocks: Block[]): Block[] =>
  JSON.parse(JSON.stringify(blocks), (_, value) => (typeof value === 'string' ? revealControls(value) : value));

/** A string of several lines, such as a script or a policy, is shown as those lines and not as JSON. */
export function valueText(value: string): string {
  try {
    const parsed: unknown = value.startsWith('"') && value.includes('\\n') ? JSON.parse(value) : undefined;
    return revealHidden(typeof parsed === 'string' && parsed.includes('\n') ? parsed : value);
  } catch {
    // Masking or shortening has cut the JSON.
    return revealHidden(value);
  }
}

/** Splits a text into what it shares with the other at its start, what differs, and what it shares at its end. */
export function aroundDifference(text: string, other: string): [string, string, string] {
  const [own, others] = [[...text], [...other]];
  const most = Math.min(own.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === others[start]) start++;
  while (end < most - start && own.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from: number, to?: number) => own.slice(from, to).join('');
  return [part(0, start), part(start, own.length - end), part(own.length - end)];
}
