import { asWord } from '../../bot/parsing/tokenize.ts';
import { type ConnectOptions, withConnection } from './connect.ts';
import { settle } from './connection.ts';
import { errorAnswer, report } from './report.ts';

export async function say(words: string[], options: ConnectOptions & { json?: boolean; wait: boolean }): Promise<void> {
  let run: string | null = null;
  const answer = await withConnection(options, async ({ send, follow }) => {
    const accepted = await send(textOf(words));
    run = accepted.run;
    return options.wait ? settle(accepted, follow) : accepted;
  }).catch((error) => errorAnswer(error, run));
  report(answer, options.json);
}

/** Joins the arguments into one command, and restores the quotes that the shell removed from values. */
function textOf(words: string[]): string {
  if (words.length === 1) return String(words[0]);
  const requoted = words.map((word, at) => {
    const key = /^(--)?[\w-]+=/.exec(word)?.[0] ?? '';
    const value = word.slice(key.length);
    const isValue = key !== '' || /^--[\w-]+$/.test(words[at - 1] ?? '');
    return isValue && /^[^"'“‘].*\s/s.test(value) ? key + (asWord(value) ?? value) : word;
  });
  return requoted.join(' ');
}
