import { randomUUID } from 'node:crypto';
import type { Connection } from './connection.ts';

const CHECK_EVERY_MS = 5000;
const TIMEOUT_MS = 10_000;

export type Subscriber = (message: Buffer) => void;

/**
 * Redis's publish and subscribe, for data that must not be stored. All of a process's subscriptions share one
 * connection, which opens with the first. A message that is published while that connection is down is lost.
 */
export class Channels {
  readonly #subscribers = new Map<string, Set<Subscriber>>();
  #connection?: Promise<Connection>;
  #check?: NodeJS.Timeout;
  #isClosed = false;

  constructor(
    private readonly redis: Connection,
    private readonly prefix: string,
  ) {}

  /** Returns whether any process subscribes to the channel. */
  async publish(name: string, message: Buffer): Promise<boolean> {
    return (await this.redis.number('PUBLISH', this.#channel(name), message)) > 0;
  }

  /** Returns the function that ends the subscription. */
  async subscribe(name: string, subscriber: Subscriber): Promise<() => void> {
    if (this.#isClosed) throw new Error('The store is closed');
    this.#connection ??= this.#connect().catch((error: unknown) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#subscribeOn(await this.#connection, name, subscriber);
  }

  close(): void {
    this.#isClosed = true;
    this.#connection?.then(
      (connection) => {
        clearInterval(this.#check);
        connection.close();
      },
      () => {},
    );
  }

  #channel(name: string): string {
    return `${this.prefix}:${name}`;
  }

  async #subscribeOn(connection: Connection, name: string, subscriber: Subscriber): Promise<() => void> {
    const channel = this.#channel(name);
    const all = this.#subscribers.get(channel) ?? new Set();
    this.#subscribers.set(channel, all.add(subscriber));
    const unsubscribe = () => {
      if (!all.delete(subscriber) || all.size > 0) return;
      this.#subscribers.delete(channel);
      connection.call('unsubscribe', channel).catch(() => {});
    };
    await connection.call('subscribe', channel).catch((error: unknown) => {
      unsubscribe();
      throw error;
    });
    return unsubscribe;
  }

  async #connect(): Promise<Connection> {
    const connection = await this.redis.another(TIMEOUT_MS);
    connection.onMessage((channel, message) => {
      for (const subscriber of this.#subscribers.get(channel) ?? []) subscriber(message);
    });
    connection.onReconnect(() => {
      connection.call('subscribe', ...this.#subscribers.keys()).catch(() => {});
    });
    await this.#followPrimary(connection).catch((error: unknown) => {
      connection.close();
      throw error;
    });
    return connection;
  }

  /** A connection that only listens would not notice a failover, so the process regularly publishes to itself. */
  async #followPrimary(connection: Connection): Promise<void> {
    const own = `process:${randomUUID()}`;
    let unheard = 0;
    await this.#subscribeOn(connection, own, () => {
      unheard = 0;
    });
    this.#check = setInterval(async () => {
      const isSubscribed = await this.publish(own, Buffer.of()).catch(() => undefined);
      if (isSubscribed === undefined || (isSubscribed && unheard++ < 2)) return;
      unheard = 0;
      connection.reconnect();
    }, CHECK_EVERY_MS).unref();
  }
}
