import type { Redis as Client } from 'ioredis';
import { requirePackage } from '../lib/require-package.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Endpoint } from './endpoint.ts';
import { checkPrimaryRegularly, failoverOptions, isFromReplica } from './failover.ts';

const { Redis, ReplyError }: typeof import('ioredis') = requirePackage('ioredis');

export type Command = [name: string, ...args: (string | number | Buffer)[]];

/** Returns advice for a failed first connection. Redis and OpenSSL distinguish the causes only in message text. */
function remedyFor(detail: string, { options }: Endpoint): string | undefined {
  if (/sentinels/.test(detail))
    return 'Check redis.sentinel, and that the host in redis.url is the name that they know the primary by.';
  if (/WRONGPASS|NOAUTH/.test(detail)) return 'Check redis.username and redis.password, or those in redis.url.';
  // A server that wants a client's certificate may just hang up.
  if (options?.tls && /certificate|SSL|ECONNRESET|EPIPE|closed/i.test(detail))
    return 'Check the ca, serverName, cert and key under redis.tls.';
  return undefined;
}

/** Redis cannot be reached, or temporarily cannot serve. A caller that can wait may retry. */
export class RedisUnavailable extends UserError {
  constructor(detail: string, remedy = 'Try again shortly. If it lasts, check Redis and redis.url.') {
    super(`Muster cannot reach Redis (${detail}).`, remedy);
  }
}

/** The error codes with which a running Redis reports that it is temporarily unavailable. */
const TEMPORARY_ERRORS = /^(LOADING|MISCONF|BUSY|OOM|NOREPLICAS)\b/;

const RETRY_MS = 250;
/** A command may time out sooner, but a Redis that is only slow keeps its connection. */
const LEAST_SILENCE_MS = 10_000;

/** A connection that fails commands at once while Redis is down, and reconnects automatically. */
export class Connection {
  private constructor(
    private readonly redis: Client,
    readonly endpoint: Endpoint,
  ) {}

  static async open(endpoint: Endpoint, timeoutMs: number): Promise<Connection> {
    let opened = false;
    const redis = new Redis(endpoint.url, {
      ...endpoint.options,
      ...failoverOptions(Math.max(timeoutMs, LEAST_SILENCE_MS)),
      protocol: 2,
      lazyConnect: true,
      enableOfflineQueue: false,
      // A write that was cut off may have happened, so only its caller may decide to send it again.
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
      connectTimeout: timeoutMs,
      commandTimeout: timeoutMs,
      disconnectTimeout: 0,
      retryStrategy: () => RETRY_MS,
      sentinelRetryStrategy: () => (opened ? RETRY_MS : null),
    });
    let cause: unknown;
    redis.on('error', (error) => {
      cause ??= error;
    });
    try {
      await redis.connect();
    } catch (error) {
      redis.disconnect();
      const detail = messageOf(cause ?? error).trim();
      throw new RedisUnavailable(detail, remedyFor(detail, endpoint));
    }
    opened = true;
    return new Connection(redis, endpoint);
  }

  /** Another connection to the same Redis, for commands that block. */
  another(timeoutMs: number): Promise<Connection> {
    return Connection.open(this.endpoint, timeoutMs);
  }

  /** Makes the connection follow a failover. For long-lived connections that must be able to write at any time. */
  followPrimary(): void {
    checkPrimaryRegularly(this.redis);
  }

  /** For a connection that subscribes to channels. */
  onMessage(listener: (channel: string, message: Buffer) => void): void {
    this.redis.on('messageBuffer', (channel: Buffer, message: Buffer) => listener(channel.toString(), message));
  }

  onReconnect(listener: () => void): void {
    this.redis.on('ready', listener);
  }

  reconnect(): void {
    if (this.redis.status === 'ready') this.redis.disconnect(true);
  }

  async call(...[name, ...args]: Command): Promise<unknown> {
    this.#batchWrites();
    try {
      return await this.redis.call(name, args);
    } catch (error) {
      const message = messageOf(error);
      if (!(error instanceof ReplyError)) {
        const isUp = this.redis.status === 'ready' && this.redis.stream.writable;
        throw new RedisUnavailable(isUp ? message : 'the connection is down');
      }
      if (message.startsWith('NOPERM'))
        throw new UserError(`Redis refused ${name} (${message}).`, "Add what it lacks to this user's ACL.");
      if (isFromReplica(message))
        throw new RedisUnavailable(
          message,
          'Try again shortly. If it lasts, point redis.url at the primary, not at a replica.',
        );
      throw TEMPORARY_ERRORS.test(message) ? new RedisUnavailable(message) : error;
    }
  }

  /** The commands of one tick leave in one write, which also lets Redis sync its file once for them all. */
  #batchWrites(): void {
    const { stream, status } = this.redis;
    if (status !== 'ready' || stream.writableCorked) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  async text(...command: Command): Promise<string | undefined> {
    const reply = await this.call(...command);
    return reply === null ? undefined : String(reply);
  }

  async number(...command: Command): Promise<number> {
    return Number(await this.call(...command));
  }

  /** A missing entry is an empty string. */
  async list(...command: Command): Promise<string[]> {
    const reply = await this.call(...command);
    return Array.isArray(reply) ? reply.map((item) => String(item ?? '')) : [];
  }

  close(): void {
    this.redis.disconnect();
  }
}
