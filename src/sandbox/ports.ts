import { randomInt } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { readIfThere } from '../engines/folder.ts';
import { parseJson } from '../lib/json.ts';
import { poll } from '../lib/poll.ts';
import { type Release, tryReserveAddress } from '../lib/sockets.ts';
import { UserError } from '../lib/user-error.ts';

const portsSchema = z.object({
  redis: z.int(),
  aws: z.int(),
  ssh: z.int(),
  join: z.int(),
  metadata: z.int(),
  web: z.int(),
});
export type Ports = z.infer<typeof portsSchema>;

/** Below the range that Linux gives to outgoing connections, so that none takes a port between two starts. */
const RANGE = [20_000, 32_000] as const;
/** The programs of a killed sandbox take a moment to save their data and release their ports. */
const HANDOVER_MS = 6000;

const tryPort = (port: number) => tryReserveAddress({ host: '127.0.0.1', port });

/** The sandbox's ports, chosen on its first start and then kept, since muster.yaml and deployments name them. */
export async function loadOrChoosePorts(file: string): Promise<Ports> {
  const text = await readIfThere(file);
  if (!text) return choosePorts(file, {});
  const kept = portsSchema.partial({ join: true, metadata: true, web: true }).safeParse(parseJson(text)).data;
  if (kept) return portsSchema.safeParse(kept).data ?? choosePorts(file, kept);
  throw new UserError(
    `${file} is damaged.`,
    'Give it the ports in muster.yaml, as {"redis": N, "aws": N, "ssh": N, "join": N}.',
  );
}

async function choosePorts(file: string, kept: Partial<Ports>): Promise<Ports> {
  const ports = { ...kept };
  const held: Release[] = [];
  for (const name of portsSchema.keyof().options) {
    while (ports[name] === undefined) {
      const port = randomInt(...RANGE);
      const release = !Object.values(kept).includes(port) && (await tryPort(port));
      if (!release) continue;
      held.push(release);
      ports[name] = port;
    }
  }
  await Promise.all(held.map((release) => release()));
  await writeFile(file, `${JSON.stringify(ports)}\n`);
  return portsSchema.parse(ports);
}

export function holdPort(port: number, purpose: string): Promise<Release> {
  return poll(async (waitedMs) => {
    const release = await tryPort(port);
    if (release || waitedMs < HANDOVER_MS) return release;
    throw new UserError(
      `Port ${port}, which this sandbox keeps for ${purpose}, is in use.`,
      'End the program that listens there, or start a sandbox in another folder.',
    );
  });
}

export async function awaitFreePort(port: number, purpose: string): Promise<void> {
  const release = await holdPort(port, purpose);
  await release();
}
