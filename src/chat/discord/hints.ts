import { type Card, type Span, spansOf, type Text } from '../../cards/card.ts';
import type { SlashCommands } from './commands.ts';
import { clickable } from './render.ts';

/** How a card introduces a command to type, as in "For a new plan, send: rollback web". */
const LEAD_IN = '\\b(?:with|[sS]end|again): ';

/** Returns the card with its hints as they are typed on Discord, where some commands are not under the root. */
export function withTypedHints(card: Card, { root, separate }: SlashCommands): Card {
  if (separate.size === 0) return card;
  const respell = (text: string, before: string) =>
    text.replace(
      new RegExp(`${before}(${[...separate.keys()].join('|')})(?![\\w-])`, 'g'),
      (_, name: string) => separate.get(name) ?? name,
    );
  const respellSpan = (span: Span, previous?: Span): Span => {
    if (typeof span === 'string') return respell(span, `(?<=${LEAD_IN})`);
    if (!('code' in span)) return span;
    // Without a lead-in or the root, the word may be the name of a deployment or a resource.
    const isHint = typeof previous === 'string' && new RegExp(`${LEAD_IN}$`).test(previous);
    return { code: respell(span.code, `^(?:/${root} )${isHint ? '?' : ''}`) };
  };
  const respellText = (text: Text) => spansOf(text).map((span, at, all) => respellSpan(span, all[at - 1]));

  const shownAsButtons = clickable(card.buttons ?? []);
  return {
    ...card,
    blocks: card.blocks.map((block) => (block.type === 'text' ? { ...block, text: respellText(block.text) } : block)),
    footer: card.footer && respellText(card.footer),
    buttons: card.buttons?.map((button) =>
      shownAsButtons.some(({ command }) => command === button.command)
        ? button
        : { ...button, command: respell(button.command, '^') },
    ),
  };
}
