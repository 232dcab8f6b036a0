import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Services } from '../../runs/services.ts';
import { LONG_REDIS_TIMEOUT_MS } from '../../store/open-store.ts';
import { createLogger } from '../logger.ts';
import { startInstallation } from '../sandbox.ts';
import { untilSignalled } from '../signals.ts';
import { ChatWindow } from '../terminal/chat.ts';
import { withServices } from '../with-services.ts';
import { clusterStory } from './cluster-story.ts';
import { preparePages, signInLinks } from './pages.ts';
import { Presenter } from './presenter.ts';
import { repositoryStory } from './repository-story.ts';

const STORIES = { cluster: clusterStory, repository: repositoryStory };

export async function demo(only: keyof typeof STORIES | undefined, stays = false): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'muster-demo-'));
  try {
    console.error('Starting a sandbox: Redis, moto for AWS, and a real sshd for each instance.');
    const { info, stop } = await startInstallation(dir, true, createLogger('error'));
    const show = async (services: Services) => {
      const window = new ChatWindow(services, { user: 'dev', channel: 'ops' });
      const presenter = new Presenter(window);
      const play = async () => {
        for (const story of only ? [STORIES[only]] : Object.values(STORIES)) await story(presenter, info, services);
        await preparePages(presenter);
        const printLinks = async () => presenter.print(await signInLinks(services.store));
        if (!process.stdin.isTTY || !process.stdout.isTTY) {
          presenter.narrate(
            stays
              ? `The demo runs until it is stopped. For a new link: muster say --config ${info.config} --as lead web`
              : 'There is no terminal, so the demo and its links end here. To keep them, add --stay.',
          );
          await printLinks();
          return stays && untilSignalled();
        }
        presenter.narrate(
          'Your turn. The accounts are guest, dev, lead, sre and admin, and broker=local is the quick one.',
        );
        presenter.narrate('The pages stay up until you leave with Ctrl-C. Type :links for new links.');
        await printLinks();
        window.speaker.user = 'dev';
        return window.converse(new Map([[':links', printLinks]]));
      };
      await Promise.race([play(), untilSignalled()]).finally(() => window.close());
    };
    await withServices(info.config, show, LONG_REDIS_TIMEOUT_MS).finally(stop);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
