import type { Logger } from 'pino';
import type { ChatPlatform, Listener } from '../chat/platform.ts';
import type { Services } from '../runs/services.ts';
import { startOutbox } from './outbox/outbox.ts';

/** Starts answering commands and sending cards on every platform. Returns a function that stops the bot. */
export async function startBot(
  services: Services,
  listener: Listener,
  platforms: ChatPlatform[],
  log: Logger,
): Promise<() => Promise<void>> {
  const stopPlatforms = () => Promise.allSettled(platforms.map((platform) => platform.stop()));

  const starts = await Promise.allSettled(platforms.map((platform) => platform.start(listener)));
  const failed = starts.find((start) => start.status === 'rejected');
  if (failed) {
    await stopPlatforms();
    throw failed.reason;
  }

  const outboxes = platforms.map((platform) => startOutbox(services, platform, log));
  log.info(`The bot is ready, on ${platforms.map(({ name }) => name).join(', ')}`);
  return async () => {
    await Promise.all(outboxes.map((stop) => stop()));
    await stopPlatforms();
  };
}
