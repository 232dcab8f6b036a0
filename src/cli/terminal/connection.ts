import { isUnderWay, type TerminalAnswer } from '../../chat/terminal/store.ts';
import { UserError } from '../../lib/user-error.ts';

/** How long `say` waits for Redis or a server that has gone away. */
export const LONGEST_OUTAGE_MS = 120_000;

/** A command was sent and no answer came, so it may have been carried out. */
export class NoAnswer extends UserError {}

export interface Watch {
  /** Goes on through approval and through any outage, until the run has ended. */
  toEnd?: boolean;
  onChange?(run: TerminalAnswer): void;
  onLog?(text: string): void;
  signal?: AbortSignal;
}

/** Muster as `say` and `wait` reach it: through Redis, or through a server. */
export interface Connection {
  send(text: string): Promise<TerminalAnswer>;
  /** Returns a run's card once the run ends or needs approval. */
  follow(run: string, watch?: Watch): Promise<TerminalAnswer>;
}

/** If the answer names a queued or running run, waits until it ends or needs approval, and returns its card. */
export async function settle(answer: TerminalAnswer, follow: Connection['follow']): Promise<TerminalAnswer> {
  if (!isUnderWay(answer)) return answer;
  const { started } = answer.data;
  if (!Array.isArray(started)) return follow(answer.run);

  // The command started a run on each of several deployments, and has succeeded only if they all have.
  // One at a time, since a server limits the streams of each token.
  const all: TerminalAnswer[] = [];
  for (const id of started) all.push(await follow(String(id)));
  const worst = all.find(({ status }) => status !== 'succeeded') ?? { ...answer, status: 'succeeded' };
  const unreached = all.flatMap(({ data }) => data.unreached ?? []);
  return { ...worst, text: all.map(({ text }) => text).join('\n\n'), data: { ...answer.data, unreached } };
}
