import { randomUUID } from 'node:crypto';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { type TerminalAnswer, terminalAnswer } from '../../chat/terminal/store.ts';
import { UserError } from '../../lib/user-error.ts';
import { isActive, isFinal, runStatus } from '../../runs/status.ts';
import { type Connection, LONGEST_OUTAGE_MS, NoAnswer, type Watch } from '../terminal/connection.ts';
import { Server, Unavailable } from './server.ts';
import { idempotencyKeyOf, originOf, tokenOf } from './settings.ts';

/** The server sends a heartbeat several times in `silenceMs`. */
const LIMITS = { silenceMs: 45_000, sendMs: 60_000, outageMs: LONGEST_OUTAGE_MS };

const answerBody = terminalAnswer.extend({ private: z.boolean().default(false) });
const runBody = answerBody.extend({ status: runStatus });
const logBody = z.object({ text: z.string(), cursor: z.string() });

export function remoteConnection(
  options: { server?: string; allowHttp?: boolean; idempotencyKey?: string },
  env: NodeJS.ProcessEnv,
  { silenceMs, sendMs, outageMs } = LIMITS,
  warn: (line: string) => void = console.error,
): Connection {
  const origin = originOf(options.server, options.allowHttp);
  const server = new Server({ origin, token: tokenOf(env.MUSTER_TOKEN), silenceMs, warn });

  async function send(text: string): Promise<TerminalAnswer> {
    const key = idempotencyKeyOf(options.idempotencyKey ?? randomUUID());
    const headers = { 'content-type': 'application/json', 'idempotency-key': key };
    let mayBeCarriedOut = false;
    const attempt = () =>
      server
        .json('/commands', answerBody, { method: 'POST', headers, body: JSON.stringify({ text }) })
        .catch((error) => {
          mayBeCarriedOut ||= error instanceof Unavailable && !error.details.notCarriedOut;
          throw error;
        });
    return server
      .retry(attempt, () => sendMs)
      .catch((error) => {
        if (!mayBeCarriedOut || !(error instanceof UserError)) throw error;
        const nextStep = `The command may have been carried out. To send it again safely, add: --idempotency-key ${key}`;
        throw new NoAnswer(error.problem, nextStep);
      });
  }

  function follow(id: string, { toEnd, onChange, onLog, signal }: Watch = {}): Promise<TerminalAnswer> {
    const path = `/runs/${encodeURIComponent(id)}`;
    const isOver = ({ status }: z.infer<typeof runBody>) => (toEnd ? isFinal(status) : !isActive(status));
    const query = new URLSearchParams({ log: String(Boolean(onLog)) });

    async function listen(): Promise<TerminalAnswer> {
      const events: EventSourceMessage[] = [];
      const parser = createParser({ onEvent: (event) => events.push(event) });
      for await (const chunk of server.read(`${path}/events?${query}`, {
        headers: { accept: 'text/event-stream' },
        signal,
      })) {
        parser.feed(chunk);
        for (const { event, data } of events.splice(0)) {
          if (event === 'log') {
            const { text, cursor } = server.parse(data, logBody);
            onLog?.(text);
            query.set('after', cursor);
          }
          if (event !== 'run') continue;
          const run = server.parse(data, runBody);
          if (isOver(run)) return run;
          onChange?.(run);
        }
      }
      throw new Unavailable(`${origin} has closed the connection.`);
    }

    /** A proxy that holds a stream back still passes a plain request on. */
    async function askIfSilent(error: unknown): Promise<TerminalAnswer> {
      if (!(error instanceof Unavailable && error.details.isSilent)) throw error;
      const run = await server.json(path, runBody, { signal });
      if (isOver(run)) return run;
      onChange?.(run);
      throw error;
    }

    // An address at which Muster has never answered may be wrong.
    const patienceMs = () => (toEnd && server.isKnown ? Infinity : outageMs);
    return server.retry(() => listen().catch(askIfSilent), patienceMs, signal);
  }

  return { send, follow };
}
