import type { types } from '@slack/bolt';
import { type Block, type Button, type Card, type Link, spansOf, type Text, TONE_MARKS } from '../../cards/card.ts';
import { forPhone } from '../../cards/narrow.ts';
import { andMore, plainText, progressBar } from '../../cards/plain-text.ts';
import { escapeMarkup } from './markup.ts';
import { mrkdwn, richText } from './spans.ts';

export const BUTTON_ACTION = 'command';

const section = (text: Text): types.RichTextSection => ({ type: 'rich_text_section', elements: richText(text) });
const hasContent = ({ elements }: { elements: unknown[] }): boolean => elements.length > 0;

const richBlock = (element: types.RichTextBlockElement): types.KnownBlock[] =>
  hasContent(element) ? [{ type: 'rich_text', elements: [element] }] : [];

const paragraph = (text: Text) => richBlock(section(text));

const preformatted = (text: string) =>
  richBlock({ type: 'rich_text_preformatted', elements: text ? [{ type: 'text', text }] : [] });

function renderBlock(block: Block): types.KnownBlock[] {
  switch (block.type) {
    case 'text':
      return paragraph(block.text);
    case 'fields':
      // One line per field looks the same on a phone and a desktop. Slack's two-column fields do not.
      return paragraph(
        block.fields.flatMap(({ label, value }, at) => [
          at ? '\n' : '',
          { strong: `${label}:` },
          ' ',
          ...spansOf(value),
        ]),
      );
    case 'list': {
      const elements = block.items.map(section).filter(hasContent);
      return [
        ...richBlock({ type: 'rich_text_list', style: 'bullet', elements }),
        ...paragraph(andMore(block.unlisted)),
      ];
    }
    case 'table':
      return forPhone(block).flatMap(renderBlock);
    case 'code':
      return preformatted(block.text);
    case 'progress':
      return paragraph([{ code: progressBar(block.done, block.total) }, ` ${block.label}`]);
  }
}

function renderButtons(buttons: Button[]): types.KnownBlock[] {
  const elements = buttons.map(
    ({ label, command, style }, at): types.Button => ({
      type: 'button',
      action_id: `${BUTTON_ACTION}-${at}`,
      text: { type: 'plain_text', text: label, emoji: false },
      value: command,
      style,
    }),
  );
  return elements.length > 0 ? [{ type: 'actions', elements }] : [];
}

/** A link in text can be copied to another browser, and unlike a URL button it sends no action to acknowledge. */
const renderLink = ({ label, url }: Link) =>
  richBlock({ type: 'rich_text_section', elements: [{ type: 'link', url, text: label }] });

function renderFooter(footer: Text): types.KnownBlock[] {
  if (plainText(footer) === '') return [];
  const smallPrint = mrkdwn(footer);
  return smallPrint ? [{ type: 'context', elements: [smallPrint] }] : paragraph(footer);
}

export function render(card: Card) {
  const mark = TONE_MARKS[card.tone];
  return {
    // The text is shown only in notifications.
    text: escapeMarkup(`${mark} ${card.title}`),
    blocks: [
      ...paragraph([`${mark} `, { strong: card.title }]),
      ...card.blocks.flatMap(renderBlock),
      ...(card.link ? renderLink(card.link) : []),
      ...renderButtons(card.buttons ?? []),
      ...renderFooter(card.footer ?? ''),
    ],
    mrkdwn: false as const,
    parse: 'none' as const,
    unfurl_links: false,
    unfurl_media: false,
  };
}
