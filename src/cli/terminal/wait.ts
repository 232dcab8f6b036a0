import { stripVTControlCharacters } from 'node:util';
import { replaceControlCharacters, type TerminalAnswer } from '../../chat/terminal/store.ts';
import { duration } from '../../config/values.ts';
import { NotFound, UserError } from '../../lib/user-error.ts';
import { type ConnectOptions, withConnection } from './connect.ts';
import { errorAnswer, report } from './report.ts';

const REJECTED = 4;
/** As the `timeout` program exits. */
const TIMED_OUT = 124;
/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface WaitOptions extends ConnectOptions {
  timeout?: string;
  log?: boolean;
  json?: boolean;
}

export async function wait(given: string, options: WaitOptions): Promise<void> {
  let latest: TerminalAnswer | undefined;
  let signal: AbortSignal | undefined;
  let followed: string | undefined;
  try {
    const id = runIdOf(given);
    signal = options.timeout === undefined ? undefined : AbortSignal.timeout(timeoutOf(options.timeout));
    followed = id;
    const ended = await withConnection(options, ({ follow }) =>
      follow(id, {
        toEnd: true,
        signal,
        onLog: options.log ? printLog : undefined,
        onChange(run) {
          // The first card is shown whole, for its link to the run's page.
          const news = latest ? progressOf(run) : run.text;
          if (!latest || news !== progressOf(latest)) console.error(replaceControlCharacters(news));
          latest = run;
        },
      }),
    );
    report(ended, options.json, ended.status === 'rejected' ? REJECTED : undefined);
  } catch (error) {
    // The run may be going on, unless Muster says that there is no such run.
    const lost = error instanceof NotFound ? latest?.run : followed;
    if (!signal?.aborted) return report(await errorAnswer(error, lost), options.json);
    const run = runIdOf(given);
    const text = `Timed out. This does not stop ${run}. To go on waiting, run: muster wait ${run}`;
    if (latest) console.error(text);
    report(latest ?? { status: 'unknown', run, text, data: {}, buttons: [], private: true }, options.json, TIMED_OUT);
  }
}

/** A card that waits says what for. Of one that is running, only the first line is news. */
const progressOf = ({ status, text }: TerminalAnswer) => (status === 'running' ? text.replace(/\n.*/s, '') : text);

const printLog = (text: string) =>
  void process.stderr.write(replaceControlCharacters(stripVTControlCharacters(text).replaceAll('\r\n', '\n')));

/** `jq` without `-r` leaves the quotes on. */
function runIdOf(given: string): string {
  const id = /^"?(r-[a-z\d]+)"?$/.exec(given.trim().toLowerCase())?.[1];
  if (id) return id;
  throw new UserError(`"${given}" is not the id of a run.`, 'Give the "run" of muster say --json, such as r-4f9k2x.');
}

function timeoutOf(given: string): number {
  const ms = duration.safeParse(given.trim().replace(/^[\d.]+$/, '$&s')).data;
  if (ms) return Math.min(Math.ceil(ms), LONGEST_TIMER_MS);
  throw new UserError(`--timeout cannot be "${given}".`, 'Give a length of time, such as 90s, 30m or 2h.');
}
