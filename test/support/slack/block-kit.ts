import { z } from 'zod';

// Slack publishes no Block Kit schema. These are its documented shapes and limits, for the blocks that a card can hold.

export const text = (max) => z.string().min(1).max(max);
export const object = (type, shape) => z.strictObject({ type: z.literal(type), ...shape });
export const oneOf = (...options) => z.discriminatedUnion('type', options);
export const some = (item, max = Number.MAX_SAFE_INTEGER) => z.array(item).min(1).max(max);

export const plain = (max) => object('plain_text', { text: text(max), emoji: z.boolean().optional() });
const textObject = oneOf(plain(3000), object('mrkdwn', { text: text(3000), verbatim: z.boolean().optional() }));

const style = z.partialRecord(z.enum(['bold', 'italic', 'strike', 'code']), z.boolean()).optional();
const literal = object('text', { text: text(3000), style });
const section = object('rich_text_section', {
  elements: some(
    oneOf(
      literal,
      object('link', { url: z.url().max(3000), text: text(3000) }),
      object('user', { user_id: z.string().regex(/^[UW][A-Z0-9]+$/) }),
      object('usergroup', { usergroup_id: z.string().regex(/^S[A-Z0-9]+$/) }),
      object('date', { timestamp: z.int(), format: text(3000), fallback: z.string().optional() }),
    ),
  ),
});

const button = object('button', {
  action_id: text(255),
  text: plain(75),
  value: text(2000),
  style: z.enum(['primary', 'danger']).optional(),
});
const distinct = (buttons) => new Set(buttons.map((each) => each.action_id)).size === buttons.length;

export const block = oneOf(
  object('rich_text', {
    elements: some(
      oneOf(
        section,
        object('rich_text_list', { style: z.enum(['bullet', 'ordered']), elements: some(section) }),
        object('rich_text_preformatted', { elements: some(literal) }),
      ),
    ),
  }),
  object('section', { text: textObject }),
  object('context', { elements: some(textObject, 10) }),
  object('actions', { elements: some(button, 25).refine(distinct, 'an action_id is repeated') }),
);

/** Slack gives no number for `msg_blocks_too_long`. This one is the stand-in's own. */
const MAX_BLOCKS_JSON = 13_000;

/** The error that Slack would give for a message, if any. */
export function refusal({ text = '', blocks }) {
  if (text.length > 4000) return { error: 'msg_too_long', detail: `${text.length} characters of text` };
  if (!blocks) return text ? undefined : { error: 'no_text', detail: 'an empty message' };
  const checked = some(block, 50).safeParse(blocks);
  if (!checked.success) return { error: 'invalid_blocks', detail: z.prettifyError(checked.error) };
  const { length } = JSON.stringify(blocks);
  return length > MAX_BLOCKS_JSON ? { error: 'msg_blocks_too_long', detail: `${length} characters` } : undefined;
}
