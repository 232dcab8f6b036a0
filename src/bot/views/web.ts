import ms from 'ms';
import { textBlocks } from '../../cards/blocks.ts';
import type { Card } from '../../cards/card.ts';
import type { Config } from '../../config/config.ts';
import type { Account } from '../../config/sections/account.ts';
import { LINK_MS, SESSION_MS } from '../web-sessions.ts';

/** Links a run's card to the run's page, if the pages are on. */
export const withRunLink = (card: Card, { web }: Pick<Config, 'web'>, run: string | null | undefined): Card =>
  web && run ? { ...card, link: { label: 'Open in browser', url: `${web.url}/runs/${run}` } } : card;

export const signInCard = ({ name }: Account, url: string): Card => ({
  tone: 'info',
  title: `Sign in to Muster's pages as ${name}`,
  blocks: textBlocks(
    `The link works once, for ${ms(LINK_MS, { long: true })}. Do not share it: whoever uses it acts as you for ${ms(SESSION_MS, { long: true })}.`,
  ),
  link: { label: 'Sign in', url },
});

export const signedOutCard = (): Card => ({
  tone: 'success',
  title: 'Signed you out of every browser',
  blocks: textBlocks('Your unused sign-in links no longer work either. For a new link, send: web'),
});
