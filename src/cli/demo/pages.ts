import { sendTerminalCommand } from '../../chat/terminal/client.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Store } from '../../store/store.ts';
import type { Presenter } from './presenter.ts';

/** A browser keeps one session for each host name, so each person gets a name of their own for loopback. */
const PEOPLE = [
  { user: 'dev', host: '127.0.0.1', may: 'asks for changes' },
  { user: 'lead', host: 'localhost', may: 'approves them' },
];

/** Leaves a deployment that will expire, and a run that waits for lead. */
export async function preparePages(presenter: Presenter): Promise<void> {
  presenter.narrate('One more change is left waiting, for you to approve in a browser.');
  await presenter.say('dev', 'create api count=3 broker=local ttl=8h');
  await presenter.say('dev', 'scale api count=2 reason="Traffic is down"', 'awaiting-approval');
}

export async function signInLinks(store: Store): Promise<string> {
  const lines = PEOPLE.map(async ({ user, host, may }) => {
    const { data, text } = await sendTerminalCommand(store, { user, channel: 'ops' }, 'web');
    if (typeof data.url !== 'string') throw new UserError(`The demo got no link for ${user}.`, text);
    return `${user} ${may}:\n  ${Object.assign(new URL(data.url), { hostname: host })}`;
  });
  const heading = 'Open both in one browser. Each link works once, for a few minutes.';
  return [heading, ...(await Promise.all(lines)), ''].join('\n');
}
