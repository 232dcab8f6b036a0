import { setTimeout as sleep } from 'node:timers/promises';
import type { ViewResponseAction } from '@slack/bolt';
import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import pTimeout from 'p-timeout';
import type pino from 'pino';
import type { Card } from '../../cards/card.ts';
import type { Form } from '../../cards/form.ts';
import { messageOf } from '../../lib/user-error.ts';
import { DeliveryError, type Listener, type Reply } from '../platform.ts';
import type { SlackApi } from './api.ts';
import { isTransient } from './errors.ts';
import { homeView } from './home.ts';
import type { MembershipCheck } from './membership.ts';
import { FORM_FIELDS, failureInModal, modalOf, nextInModal } from './modal.ts';
import type { SlackRequest, SlackUserContext } from './requests.ts';
import { fitAnswer, type Responder, responseBody, type SlackAnswer, withFileNote } from './responder.ts';

/** Slack waits 3 s for the acknowledgement, including the network round trip. */
const ACK_WITHIN_MS = 2000;
const RETRIES = 2;
const RETRY_MS = 500;
const LONGEST_WAIT_MS = 30_000;

const refused = (text: string): Card => ({ tone: 'failure', title: 'Refused', blocks: [{ type: 'text', text }] });

type AckBody = ReturnType<typeof responseBody> | ViewResponseAction;
type Ack = (body?: AckBody) => Promise<void>;

/** Replies do not pass through the outbox, so they get a few tries of their own. */
const withRetries = <Result>(attempt: () => Promise<Result>): Promise<Result> =>
  pRetry(attempt, {
    retries: RETRIES,
    // The pause depends on the fault, so `shouldRetry` makes it.
    minTimeout: 0,
    shouldRetry({ error }) {
      if (!(error instanceof DeliveryError && isTransient(error.fault))) return false;
      const waitMs = error.fault.kind === 'rate-limited' ? error.fault.retryAfterMs : RETRY_MS;
      return waitMs <= LONGEST_WAIT_MS && sleep(waitMs, true);
    },
  });

type Decision = SlackAnswer & Partial<Pick<Reply, 'form' | 'status'>> & { isUnverified?: boolean };

/** Takes requests to the listener and its replies back to the sender. Nothing here rejects. */
export function answerer(parts: {
  refusalOf: MembershipCheck;
  listener: Listener;
  groupsOf: (user: string) => Promise<string[]>;
  api: SlackApi;
  respond: Responder;
  log: pino.Logger;
}) {
  const { refusalOf, listener, groupsOf, api, respond, log } = parts;

  const senderOf = async ({ user }: SlackUserContext) => ({
    platform: 'slack' as const,
    ...user,
    groups: await groupsOf(user.id),
  });

  // The bot can be invited to a channel later, but never to a direct message. It can post in its own direct message
  // with the sender.
  const openToBot = new LRUCache<string, boolean>({ max: 2000 });
  async function isClosedToCards({ channel, isDirect }: SlackRequest): Promise<boolean> {
    if (!isDirect) return false;
    const isOpen = openToBot.get(channel) ?? (await api.isIn(channel));
    openToBot.set(channel, isOpen);
    return !isOpen;
  }

  async function decide(request: SlackRequest): Promise<Decision> {
    const { id, channel, input, mentions, from } = request;
    const refusal = await refusalOf(request);
    if (refusal) return { card: refused(refusal), private: true, isUnverified: true };
    const [sender, closedToCards] = await Promise.all([senderOf(request), isClosedToCards(request)]);
    const replyTo = JSON.stringify(from);
    return listener.handle({
      id,
      sender,
      channel,
      input,
      mentions,
      replyTo,
      formFields: FORM_FIELDS,
      closedToCards,
      groupsOf,
    });
  }

  /** Opens the modal and returns whether that worked. If the trigger has expired, the card's button gets a new one. */
  const tryOpenModal = ({ id, from }: SlackRequest, form: Form): Promise<boolean> =>
    api.openModal(id, modalOf(form, from)).then(
      () => true,
      (error) => {
        log.warn({ request: id, cause: messageOf(error) }, 'Cannot open a Slack modal');
        return false;
      },
    );

  /** Returns the reply, or nothing if a modal was opened. A file is sent first, so the reply can say where it is. */
  async function prepare(request: SlackRequest): Promise<Decision | undefined> {
    const reply = await decide(request);
    if (reply.form && request.kind !== 'submission' && (await tryOpenModal(request, reply.form))) return undefined;
    const answer = { ...reply, card: fitAnswer(reply.card) };
    const file = answer.card.attachment;
    if (!file) return answer;
    const place = await withRetries(() => respond.sendFile(request.from, answer, file)).catch((error) => {
      log.error({ request: request.id, cause: messageOf(error) }, 'Cannot deliver the file of a Slack reply');
      return 'lost' as const;
    });
    return { ...answer, card: withFileNote(answer.card, place) };
  }

  /** Returns whether the acknowledgement carried the answer. */
  async function acknowledge(request: SlackRequest, ack: Ack, answer: Promise<Decision | undefined>) {
    try {
      // Slack ignores the body of a click's acknowledgement.
      const ready =
        request.kind === 'command' || request.kind === 'submission'
          ? await pTimeout(answer, { milliseconds: ACK_WITHIN_MS, message: false })
          : undefined;
      const body = ready && ackBody(request, ready);
      await ack(body);
      return body !== undefined;
    } catch (error) {
      log.warn({ request: request.id, cause: messageOf(error) }, 'Cannot acknowledge a Slack request');
      return false;
    }
  }

  async function publish(visit: SlackUserContext, reply?: Card): Promise<void> {
    const cards = await listener.home({ sender: await senderOf(visit), channel: visit.channel });
    await withRetries(() => api.publishHome(visit.user.id, homeView(visit.channel, cards, reply)));
  }

  return {
    async answer(request: SlackRequest, ack: Ack): Promise<void> {
      const pending = prepare(request);
      try {
        const [answer, answered] = await Promise.all([pending, acknowledge(request, ack, pending)]);
        if (!answer || answered) return;
        if (request.kind === 'home click' && !answer.isUnverified) await publish(request, answer.card);
        else await withRetries(() => respond.send(request.from, answer));
      } catch (error) {
        log.error({ request: request.id, cause: messageOf(error) }, 'Cannot deliver a Slack reply');
      }
    },

    async showHome(visit: SlackUserContext): Promise<void> {
      if (await refusalOf(visit)) return;
      await publish(visit).catch((error) => log.error({ cause: messageOf(error) }, 'Cannot publish a Slack Home tab'));
    },
  };
}

/** Builds the acknowledgement's body. For a submission, a body keeps the modal open and an empty one closes it. */
function ackBody({ input, from }: SlackRequest, answer: Decision): AckBody | undefined {
  if (typeof input === 'string') return responseBody(answer);
  const shown = Object.keys(input.values);
  if (answer.form) return nextInModal(answer.form, shown, from);
  return answer.status === 'refused' || answer.status === 'failed' ? failureInModal(answer.card, shown) : undefined;
}
