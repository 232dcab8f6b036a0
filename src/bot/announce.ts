import { distinctPlaces } from '../notifications/events.ts';
import type { Answer } from './command.ts';
import type { Context } from './context.ts';
import { placeOfAnswer } from './places.ts';

/**
 * In chat, the answer to a change such as `freeze` is how its channel learns of it. If the change came through the API
 * or the pages, this posts that answer in the channel of what was changed.
 */
export async function announce(context: Context, { card, alsoFor = [] }: Answer): Promise<void> {
  const { services, incoming, subject, actor: by, text: command } = context;
  const { via } = incoming;
  if (!via) return;
  const deployment = subject.deployment ? await services.deployments.get(subject.deployment) : undefined;
  const places = [placeOfAnswer(context, deployment ?? subject), ...alsoFor].filter((each) => each !== undefined);
  await services.store.transact((tx) => {
    for (const place of distinctPlaces(places))
      services.notices.post(tx, place, { kind: 'answer', card, command, by, via });
  });
}
