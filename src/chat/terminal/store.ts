import { z } from 'zod';
import type { Attachment, Card } from '../../cards/card.ts';
import { cardText } from '../../cards/plain-text.ts';
import { RecordLists, Records } from '../../store/records.ts';
import type { Store } from '../../store/store.ts';

/** A card as a terminal shows it. */
const terminalCard = z.object({
  text: z.string(),
  buttons: z.array(z.object({ label: z.string(), command: z.string() })),
  attachment: z.object({ name: z.string(), content: z.string() }).optional(),
});
export type TerminalCard = z.infer<typeof terminalCard>;

const message = terminalCard.extend({ id: z.string() });
export type TerminalMessage = z.infer<typeof message>;

export const terminalRequest = z.object({
  id: z.string(),
  user: z.string(),
  channel: z.string(),
  text: z.string(),
  /** After this time the sender has stopped waiting, and has been told that nothing was done. */
  deadline: z.number(),
});

export const terminalAnswer = terminalCard.extend({
  private: z.boolean(),
  status: z.string(),
  run: z.string().nullable(),
  data: z.record(z.string(), z.unknown()),
});
export type TerminalAnswer = z.infer<typeof terminalAnswer>;

export const isUnderWay = (answer: TerminalAnswer): answer is TerminalAnswer & { run: string } =>
  Boolean(answer.run) && ['queued', 'running'].includes(answer.status);

/** Replaces control characters. Cards quote output of tools and machines, whose escape codes a terminal would run. */
export const replaceControlCharacters = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, '\ufffd');

export const terminalFileOf = ({ name, content }: Attachment): Attachment => ({
  name,
  content: replaceControlCharacters(content),
});

export const terminalCardOf = (card: Card): TerminalCard => ({
  text: replaceControlCharacters(cardText(card)),
  buttons: (card.buttons ?? []).map(({ label, command }) => ({ label, command })),
  attachment: card.attachment && terminalFileOf(card.attachment),
});

/** The terminal's chat service, which is a few keys in Redis: an inbox, answers, and each channel's messages. */
export class TerminalStore {
  readonly inbox: RecordLists<z.infer<typeof terminalRequest>>;
  readonly answers: RecordLists<TerminalAnswer>;
  readonly messages: Records<TerminalMessage>;
  /** Set for as long as a bot is listening. */
  readonly listeningKey: string;
  /** Counts posts and edits, so that a reader can tell cheaply whether anything has changed. */
  readonly changeCounterKey: string;

  constructor(readonly store: Store) {
    this.inbox = new RecordLists(store, 'terminal', terminalRequest);
    this.answers = new RecordLists(store, 'terminal-answer', terminalAnswer);
    this.messages = new Records(store, 'terminal-message', message);
    this.listeningKey = store.key('terminal', 'listening');
    this.changeCounterKey = store.key('terminal', 'edition');
  }

  channelKey(channel: string): string {
    return this.store.key('terminal-channel', channel);
  }

  /** Oldest first. */
  async messagesIn(channel: string, newest = 0): Promise<TerminalMessage[]> {
    return this.messages.getMany(await this.store.redis.list('LRANGE', this.channelKey(channel), -newest, -1));
  }
}
