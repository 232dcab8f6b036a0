import type { Refusal } from '../lib/user-error.ts';
import { RUN_ID } from '../runs/run.ts';
import { type Context, subjectOf } from './context.ts';
import { deploymentOfMachine } from './one-machine.ts';
import { asWord } from './parsing/tokenize.ts';

/** Anyone in the workspace can be refused, and a script can be in a loop, so without a limit either could fill Redis. */
const MOST_REFUSALS = 20;
const HOUR_MS = 3_600_000;
const LONGEST_COMMAND = 1000;

export async function auditRefusal(context: Context, args: Record<string, unknown>, refusal: Refusal): Promise<void> {
  const { store, audit } = context.services;
  const { via } = context.incoming;
  const count = via || context.grants.length === 0 ? await countRefusal(context) : 0;
  if (via && count === MOST_REFUSALS + 1) {
    const detail = `Further refusals of this account are left out, since it has had ${MOST_REFUSALS} within an hour.`;
    await store.transact((tx) =>
      audit.record(tx, { event: 'refused', by: context.account, command: context.command.name, detail }),
    );
  }
  if (count > MOST_REFUSALS) return;
  const subject = context.subject.broker ? context.subject : await subjectNamedIn(context, args);
  const command = withoutInputValues(context, args).slice(0, LONGEST_COMMAND);
  const { reason } = context.subject;
  const entry = { event: 'refused', by: context.account, command, reason, detail: refusal.problem, ...subject };
  await store.transact((tx) => audit.record(tx, entry));
}

/** Returns the command text without its input values, because it is not yet known which inputs are secrets. */
function withoutInputValues({ command, text }: Context, args: Record<string, unknown>): string {
  const gathered = Object.entries(command.args).flatMap(([key, { gathers }]) =>
    gathers ? Object.entries(args[key] ?? {}) : [],
  );
  const pairs = gathered.map(([key, value]) => ({ key, pair: `${key}=${asWord(String(value))}` }));
  // Longest first, because `key=abc` is also a part of `my_key=abcdef`.
  pairs.sort((a, b) => b.pair.length - a.pair.length);
  return pairs.reduce((rest, { key, pair }) => rest.replaceAll(pair, `${key}=…`), text);
}

/** Returns the number of this refusal in the account's present hour. */
async function countRefusal({ services: { store }, account }: Context): Promise<number> {
  const key = store.key('refusals', account.platform, account.id);
  const [count] = await Promise.all([
    store.redis.number('INCR', key),
    store.redis.number('PEXPIRE', key, HOUR_MS, 'NX'),
  ]);
  return count;
}

/**
 * Looks up the deployment or run that the arguments name. A sender without the role is refused before any lookup, but
 * the refusal must still appear in the deployment's audit history.
 */
async function subjectNamedIn({ services }: Context, args: Record<string, unknown>): Promise<Context['subject']> {
  const name =
    typeof args.machine === 'string' ? await deploymentOfMachine(services, args.machine) : (args.run ?? args.name);
  if (typeof name !== 'string') return {};
  if (!RUN_ID.test(name)) return { deployment: name, broker: (await services.deployments.get(name))?.broker };
  const run = await services.runs.get(name);
  return run ? { ...subjectOf(run), run: run.id } : {};
}
