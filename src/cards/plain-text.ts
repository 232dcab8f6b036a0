import { type Block, type Card, type Span, spansOf, type Text, TONE_MARKS } from './card.ts';

const BAR_WIDTH = 12;

export function progressBar(done: number, total: number): string {
  const filled = total > 0 ? Math.floor((BAR_WIDTH * Math.min(done, total)) / total) : 0;
  return '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
}

export const andMore = (unlisted = 0): string[] => (unlisted > 0 ? [`… and ${unlisted} more`] : []);

/** A table as lines of padded columns, for a fixed-width font. */
export function tableLines(columns: string[], rows: string[][]): string[] {
  const lines = [columns, ...rows];
  const widths = columns.map((_, at) => lines.reduce((widest, line) => Math.max(widest, line[at]?.length ?? 0), 0));
  return lines.map((line) =>
    line
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

function plainSpan(span: Span): string {
  if (typeof span === 'string') return span;
  if ('code' in span) return span.code;
  if ('strong' in span) return span.strong;
  if ('mention' in span) return span.mention.name;
  return `${new Date(span.time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export const plainText = (text: Text): string => spansOf(text).map(plainSpan).join('');

function plainBlock(block: Block): string {
  switch (block.type) {
    case 'text':
      return plainText(block.text);
    case 'fields':
      return block.fields.map(({ label, value }) => `${label}: ${plainText(value)}`).join('\n');
    case 'list':
      return [...block.items.map((item) => `• ${plainText(item)}`), ...andMore(block.unlisted)].join('\n');
    case 'table':
      return tableLines(block.columns, block.rows).join('\n');
    case 'code':
      return block.text;
    case 'progress':
      return `${progressBar(block.done, block.total)} ${block.label}`;
  }
}

export function cardText(card: Card): string {
  const link = card.link ? [`${card.link.label}: ${card.link.url}`] : [];
  const footer = card.footer ? [plainText(card.footer)] : [];
  return [`${TONE_MARKS[card.tone]} ${card.title}`, ...card.blocks.map(plainBlock), ...link, ...footer].join('\n');
}
