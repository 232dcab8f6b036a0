import { z } from '@hono/zod-openapi';
import type { Card } from '../../cards/card.ts';
import { account } from '../../config/sections/account.ts';

const span = z.union([
  z.string(),
  z.object({ code: z.string() }),
  z.object({ strong: z.string() }),
  z.object({ mention: account, group: z.boolean().optional() }),
  z.object({ time: z.number() }),
]);
export const text = z.union([z.string(), z.array(span)]).openapi('Text');

export const block = z
  .discriminatedUnion('type', [
    z.object({ type: z.literal('text'), text }),
    z.object({ type: z.literal('fields'), fields: z.array(z.object({ label: z.string(), value: text })) }),
    z.object({ type: z.literal('list'), items: z.array(text), unlisted: z.number().optional() }),
    z.object({
      type: z.literal('table'),
      columns: z.array(z.string()),
      rows: z.array(z.array(z.string())),
      summaries: z.array(text).optional(),
      caption: z.string().optional(),
    }),
    z.object({ type: z.literal('code'), text: z.string(), keep: z.enum(['start', 'end', 'all']).optional() }),
    z.object({ type: z.literal('progress'), done: z.number(), total: z.number(), label: z.string() }),
  ])
  .openapi('Block');

export const button = z
  .object({ label: z.string(), command: z.string(), style: z.enum(['primary', 'danger']).optional() })
  .openapi('Button');

export const card = z
  .object({
    tone: z.enum(['info', 'working', 'waiting', 'success', 'warning', 'failure']),
    title: z.string(),
    blocks: z.array(block),
    link: z.object({ label: z.string(), url: z.string() }).optional(),
    footer: text.optional(),
    buttons: z.array(button).optional(),
    attachment: z.object({ name: z.string(), content: z.string() }).optional(),
  })
  .openapi('Card') satisfies z.ZodType<Card>;
