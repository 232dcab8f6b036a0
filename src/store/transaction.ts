import type { Mask } from '../secrets/shown.ts';
import type { Command, Connection } from './connection.ts';

// ARGV is the number of guards, then each guard as (test, expected reply, word count, words), then each write
// as (word count, words). The first line makes Redis refuse the whole script, not half of it, when it is out of memory.
const COMMIT = `#!lua
local at = 2
local function run()
  local first, last = at + 1, at + tonumber(ARGV[at])
  at = last + 1
  return redis.call(unpack(ARGV, first, last))
end
for _ = 1, tonumber(ARGV[1]) do
  local test, expected = ARGV[at], ARGV[at + 1]
  at = at + 2
  local reply = run()
  if test == '=' and tostring(reply or '') ~= expected then return 0 end
  if test == '<' and reply >= tonumber(expected) then return 0 end
end
while at <= #ARGV do run() end
return 1`;

/** Writes that happen together, and only if nothing that was watched has changed. */
export class Transaction {
  /** Values read or written so far by key, so that later steps see the earlier ones. */
  readonly seen = new Map<string, unknown>();
  /** Whether the writes must be on disk, and on any replicas asked for, before the commit returns. */
  durable = false;
  /** Set by a writer that holds secrets. It is applied to the shown parts of each record that is written. */
  mask?: Mask;
  readonly #guards: [test: '=' | '<', expected: string | number, command: Command][] = [];
  readonly #writes: Command[] = [];
  readonly #followUps: (() => void)[] = [];

  constructor(private readonly reader: Connection) {}

  /** Reads a single value, which must be the same at the commit. */
  async watch(...command: Command): Promise<string | undefined> {
    const reply = await this.reader.text(...command);
    this.expect(reply ?? '', ...command);
    return reply;
  }

  expect(reply: string, ...command: Command): void {
    this.#guards.push(['=', reply, command]);
  }

  /** A count may change meanwhile, but must be under `limit` at the commit. */
  expectBelow(limit: number, ...command: Command): void {
    this.#guards.push(['<', limit, command]);
  }

  write(...command: Command): void {
    this.#writes.push(command);
  }

  isEmpty(): boolean {
    return this.#writes.length === 0;
  }

  afterCommit(followUp: () => void): void {
    this.#followUps.push(followUp);
  }

  /** Returns false, with nothing written, when something watched has changed. */
  async commit(connection: Connection, confirm?: () => Promise<void>): Promise<boolean> {
    if (this.isEmpty()) return true;
    const words = [
      this.#guards.length,
      ...this.#guards.flatMap(([test, expected, command]) => [test, expected, command.length, ...command]),
      ...this.#writes.flatMap((command) => [command.length, ...command]),
    ];
    if ((await connection.number('EVAL', COMMIT, 0, ...words)) === 0) return false;
    await confirm?.();
    for (const followUp of this.#followUps) followUp();
    return true;
  }
}
