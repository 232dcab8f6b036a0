import { setTimeout as sleep } from 'node:timers/promises';
import { fullRunCard, fullRunData } from '../../bot/views/run/run.ts';
import { withRunLink } from '../../bot/views/web.ts';
import { isUnderWay, type TerminalAnswer, terminalCardOf } from '../../chat/terminal/store.ts';
import type { Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { isActive } from '../../runs/status.ts';
import { RedisUnavailable } from '../../store/connection.ts';

const PAUSE_MS = 40;
const LONGEST_OUTAGE_MS = 120_000;
const CARD_WAIT_MS = 3000;

/** If the answer names a queued or running run, waits until it ends or needs approval, and returns its card. */
export async function outcomeOf(services: Services, answer: TerminalAnswer): Promise<TerminalAnswer> {
  if (!isUnderWay(answer)) return answer;
  const { started } = answer.data;
  if (!Array.isArray(started)) return outcomeOfRun(services, answer.run);

  // The command started a run on each of several deployments, and has succeeded only if they all have.
  const all = await Promise.all(started.map((id) => outcomeOfRun(services, String(id))));
  const worst = all.find(({ status }) => status !== 'succeeded') ?? { ...answer, status: 'succeeded' };
  const unreached = all.flatMap(({ data }) => data.unreached ?? []);
  return { ...worst, text: all.map(({ text }) => text).join('\n\n'), data: { ...answer.data, unreached } };
}

async function outcomeOfRun(services: Services, id: string): Promise<TerminalAnswer> {
  const run = await waitUntilInactive(services, id);

  // Wait for the card to be delivered, so that a script that reads the channel next finds it up to date.
  const deadline = Date.now() + CARD_WAIT_MS;
  while (run.place.platform === 'terminal' && Date.now() < deadline && (await services.marks.isSet(run))) {
    await sleep(PAUSE_MS / 2);
  }
  const card = withRunLink(await fullRunCard(run, services.now(), services.artifacts), services.config(), id);
  const data = await fullRunData(run, services.artifacts);
  return { ...terminalCardOf(card), private: false, status: run.status, run: run.id, data };
}

/** Polls until the run ends or needs approval. A run survives a Redis restart, so the polling does too. */
async function waitUntilInactive({ runs }: Services, id: string): Promise<Run> {
  let seen: string | undefined;
  for (let lastHeard = Date.now(); ; await sleep(PAUSE_MS)) {
    try {
      // Decrypting the record on every poll would take processor time from the run itself.
      const stamp = await runs.stampOf(id);
      if (stamp !== seen) {
        const run = await runs.get(id);
        if (!run) throw new Error(`Run ${id} has gone from Redis`);
        if (!isActive(run.status)) return run;
        seen = stamp;
      }
      lastHeard = Date.now();
    } catch (error) {
      if (!(error instanceof RedisUnavailable) || Date.now() - lastHeard > LONGEST_OUTAGE_MS) throw error;
    }
  }
}
