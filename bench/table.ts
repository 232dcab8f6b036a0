import { amount } from './figure.ts';

const HEADINGS = ['Measure', 'Result', 'Goal', 'Met', 'From'];

/** A Markdown table that also lines up in a terminal. */
export function table(figures) {
  const rows = figures.map(({ what, value, unit, goal = '', met, basis }) => [
    what,
    amount(value, unit),
    goal,
    goal && (met ? 'yes' : 'NO'),
    basis,
  ]);
  const widths = HEADINGS.map((heading, at) => Math.max(heading.length, ...rows.map((row) => row[at].length)));
  const line = (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`;
  return [HEADINGS, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}
