import { readFile } from 'node:fs/promises';
import { html } from 'hono/html';
import ms from 'ms';
import { LINK_MS, SESSION_MS } from '../../bot/web-sessions.ts';
import type { Account } from '../../config/sections/account.ts';
import { revealHidden } from '../../lib/hidden-characters.ts';
import { packagePath } from '../../lib/package-root.ts';
import type { SignInHelp } from './schemas.ts';

type Markup = ReturnType<typeof html>;

/** These pages have no script, so nothing but a press of the button can use up a link. */
async function page(title: string, body: Markup): Promise<Markup> {
  const shell = await readFile(packagePath('dist', 'pages', 'index.html'), 'utf8');
  const [icon, styles] = [/\/assets\/icon[^"]+/, /\/assets\/main[^"]+\.css/].map((name) => name.exec(shell)?.[0]);
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <meta name="robots" content="noindex">
    <title>Sign in · Muster</title>
    <link rel="icon" href="${icon}">
    <link rel="stylesheet" href="${styles}">
  </head>
  <body>
    <main>
      <div class="sign-in panel"><img src="${icon}" alt="Muster" width="40" height="40"><h1>${title}</h1>${body}</div>
    </main>
  </body>
</html>`;
}

/** A person chooses their own name, so the id is shown too. */
const accountId = ({ platform, id }: Account) => html`<code>${platform}:${id}</code>`;

/** `current` is who this browser is signed in as already. */
export function confirmPage(code: string, account: Account, current?: Account): Promise<Markup> {
  const isAnother = current && (current.platform !== account.platform || current.id !== account.id);
  const title = `Sign in as ${revealHidden(account.name)}`;
  return page(
    title,
    html`<p>This browser will act as ${accountId(account)} for ${ms(SESSION_MS, { long: true })}.</p>
      ${isAnother && html`<p class="sign-in-warning">You are signed in as ${revealHidden(current.name)}. This link is for another account, and signs ${accountId(current)} out of this browser.</p>`}
      <form method="post" action="/sign-in?code=${code}"><button type="submit" class="button primary">${title}</button></form>
      <p class="muted small">If you did not ask for this link yourself, close this page.</p>`,
  );
}

export const deadLinkPage = (ways: SignInHelp['ways'], current?: Account): Promise<Markup> =>
  page(
    'This link no longer works',
    html`<p>It has been used, or it is over ${ms(LINK_MS, { long: true })} old.</p>
      ${ways.map(({ where, command }) => html`<p>For a new one, type <code>${command}</code> in ${where}.</p>`)}
      ${current && html`<a class="button primary" href="/">Continue as ${revealHidden(current.name)}</a>`}
      <p class="muted small">If someone else may have used it, add <code>off=true</code> to that command to sign out of every browser.</p>`,
  );
