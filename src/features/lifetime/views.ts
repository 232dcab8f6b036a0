import { statusButton, textBlocks } from '../../cards/blocks.ts';
import type { Block, Button, Card } from '../../cards/card.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { DAY_MS, lengthText } from '../../deployments/lifetime.ts';
import { timeSpan } from '../../lib/words.ts';
import type { NoticeBody } from '../../notifications/notices.ts';
import { expiryOf, type Run } from '../../runs/run.ts';

export function extendButton(name: string, lengthMs: number): Button {
  const ttl = lengthText(lengthMs);
  return { label: `Extend by ${ttl}`, command: `extend ${name} ttl=${ttl}`, style: 'primary' };
}

export function warningCard(body: Extract<NoticeBody, { kind: 'lifetime' }>): Card {
  const { deployment: name, endsAt, offerMs, unattended, fate } = body;
  switch (fate?.is) {
    case 'extended': {
      const blocks = textBlocks([`${fate.by} extended it until `, { time: fate.endsAt }, '.']);
      return { tone: 'success', title: `${name} was extended`, blocks, buttons: [statusButton(name)] };
    }
    case 'protected': {
      const blocks = textBlocks('It stays, whatever its lifetime.');
      return { tone: 'info', title: `${name} is protected`, blocks, buttons: [statusButton(name)] };
    }
    case 'held': {
      const blocks = textBlocks(['It now ends ', { time: fate.endsAt }, ', and has a new warning.']);
      return { tone: 'info', title: `A freeze held the lifetime of ${name}`, blocks, buttons: [statusButton(name)] };
    }
    case 'gone':
      return {
        tone: 'info',
        title: `${name} is gone`,
        blocks: textBlocks(
          fate.isForgotten ? 'Muster has forgotten it. Its resources still exist.' : 'It has been destroyed.',
        ),
      };
  }
  const then = unattended ? 'destroys it, with no approval' : 'asks for approval to destroy it';
  return {
    tone: 'warning',
    title: `The lifetime of ${name} is ending`,
    blocks: textBlocks(['It ends ', { time: endsAt }, `. Muster then ${then}.`]),
    buttons: [extendButton(name, offerMs)],
  };
}

export function extendedCard(name: string, made: { endsAt: number; cappedAt?: number; withdrawn: string[] }): Card {
  const cap = made.cappedAt ? `, since no more than ${lengthText(made.cappedAt)} may be left at a time` : '';
  const withdrawn = made.withdrawn.flatMap((id) => textBlocks(['Its destroy, run ', { code: id }, ', is withdrawn.']));
  const blocks = [...textBlocks(['Its lifetime now ends ', { time: made.endsAt }, `${cap}.`]), ...withdrawn];
  return { tone: 'success', title: `${name} is extended`, blocks, buttons: [statusButton(name)] };
}

/** Why Muster opened a destroy by itself, and how to keep the deployment. */
export function expiryBlocks(run: Run): Block[] {
  const time = expiryOf(run);
  if (time === undefined) return [];
  const open = run.status === 'awaiting-approval' || run.status === 'rejected' || run.status === 'expired';
  const keep = open
    ? [' Muster asks daily until it is destroyed or extended: ', { code: `extend ${run.deployment} ttl=1d` }]
    : [];
  const setBy = run.request.action === 'destroy' && run.request.setBy?.map(({ name }) => name).join(' and ');
  const asker = setBy && run.status === 'awaiting-approval' ? ` This counts as asked for by ${setBy}.` : '';
  return textBlocks([`The lifetime of ${run.deployment} ended `, { time }, `.${asker}`, ...keep]);
}

/** For a table, whose cells cannot hold a time in the reader's zone. */
export function timeLeft({ lifetime, protectedBy }: Deployment, now: number): string {
  if (!lifetime) return '-';
  if (protectedBy) return 'protected';
  const days = Math.floor((lifetime.endsAt - now) / DAY_MS);
  if (days >= 2) return `${days}d`;
  return lifetime.endsAt > now ? timeSpan(lifetime.endsAt - now) : 'ended';
}
