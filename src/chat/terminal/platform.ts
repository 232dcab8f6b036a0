import type { Logger } from 'pino';
import { repeat } from '../../lib/repeat.ts';
import type { Connection } from '../../store/connection.ts';
import type { Store } from '../../store/store.ts';
import type { Transaction } from '../../store/transaction.ts';
import { type ChatPlatform, DeliveryError, type Listener } from '../platform.ts';
import { plainFromMarkup } from '../slack/markup.ts';
import { type TerminalMessage, TerminalStore, terminalCardOf, terminalFileOf, terminalRequest } from './store.ts';

const MESSAGES_KEPT = 1000;
const KEPT_MS = 30 * 86_400_000;
const WAIT_SECONDS = 1;

/** The bot's side of `muster say` and `muster chat`. */
export function terminalPlatform({ store, log, now }: { store: Store; log: Logger; now(): number }): ChatPlatform {
  const terminalStore = new TerminalStore(store);
  const inboxKey = terminalStore.inbox.key('inbox');
  const logRedisError = (err: unknown) => log.debug({ err }, 'The terminal cannot reach Redis');
  const answering = new Set<Promise<void>>();
  let inbox: Connection | undefined;
  let stopListening: (() => Promise<void>) | undefined;

  async function respond(listener: Listener, encrypted: string): Promise<void> {
    const { id, user, channel, text, deadline } = store.decrypt(inboxKey, encrypted, terminalRequest);
    if (now() > deadline) return;
    const sender = { platform: 'terminal' as const, id: user, name: user, groups: [] };
    // Commands get pasted here from Slack, markup and all.
    const input = plainFromMarkup(text);
    const { card, error: _, ...reply } = await listener.handle({ id, sender, channel, input, replyTo: id });
    await store.transact((tx) => {
      terminalStore.answers.append(tx, id, { ...reply, ...terminalCardOf(card) });
      terminalStore.answers.expire(tx, id, 60_000);
    });
  }

  function write(tx: Transaction, message: TerminalMessage): void {
    terminalStore.messages.put(tx, message.id, message);
    terminalStore.messages.expire(tx, message.id, KEPT_MS);
    tx.write('INCR', terminalStore.changeCounterKey);
  }

  const edit = (id: string, change: (message: TerminalMessage) => TerminalMessage) =>
    store.transact(async (tx) => {
      const message = await terminalStore.messages.get(id, tx);
      if (!message) throw new DeliveryError({ kind: 'message-gone' }, `There is no message ${id}`);
      write(tx, change(message));
    });

  return {
    name: 'terminal',
    pace: { channel: 0, update: 0, message: 0 },
    fits: () => true,
    currentGroups: async () => [],

    async start(listener) {
      const connection = await store.redis.another(WAIT_SECONDS * 5000);
      inbox = connection;
      const announce = () => connection.call('SET', terminalStore.listeningKey, 1, 'EX', WAIT_SECONDS * 10);
      const listen = async () => {
        await announce();
        const [, encrypted] = await connection.list('BLPOP', inboxKey, WAIT_SECONDS);
        if (!encrypted) return;
        const work: Promise<void> = respond(listener, encrypted)
          .catch(logRedisError)
          .finally(() => answering.delete(work));
        answering.add(work);
      };
      await announce();
      stopListening = repeat(0, listen, logRedisError, 100);
    },

    async stop() {
      const stopped = stopListening?.();
      inbox?.close();
      await Promise.all([stopped, ...answering]);
      // Any other running bot sets the key again before it expires.
      await store.redis.call('EXPIRE', terminalStore.listeningKey, WAIT_SECONDS * 2).catch(logRedisError);
    },

    post: (channel, card, key) =>
      store.transact(async (tx) => {
        if (await terminalStore.messages.get(key, tx)) return key;
        write(tx, { ...terminalCardOf({ ...card, attachment: undefined }), id: key });
        tx.write('RPUSH', terminalStore.channelKey(channel), key);
        tx.write('LTRIM', terminalStore.channelKey(channel), -MESSAGES_KEPT, -1);
        return key;
      }),
    update: (_, id, card) => edit(id, ({ attachment }) => ({ ...terminalCardOf(card), attachment, id })),
    attach: (_, id, file) => edit(id, (message) => ({ ...message, attachment: terminalFileOf(file) })),
    // The bot can post in every terminal channel, so it never needs to send a private message.
    sendPrivate: async () => {},
  };
}
