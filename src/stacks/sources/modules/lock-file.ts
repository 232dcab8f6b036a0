import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { LOCK_FILE } from '../../../engines/terraform/state-file.ts';
import { UserError } from '../../../lib/user-error.ts';
import { block, literal, quoted } from '../../hcl.ts';
import { blocksByLabel, readBody } from './module-files.ts';

const locked = z.object({ version: z.string(), hashes: z.array(z.string()).default([]) });

/** A lock file's entries, by provider address. */
export type ProviderLocks = Record<string, z.infer<typeof locked>>;

export async function readLocks(folder: string, shown: string): Promise<ProviderLocks | undefined> {
  if (!existsSync(join(folder, LOCK_FILE))) return undefined;
  const { provider } = await readBody(folder, LOCK_FILE, shown);
  const locks = z.record(z.string(), locked).safeParse(Object.fromEntries(blocksByLabel(provider))).data;
  if (locks) return locks;
  throw new UserError(`${shown}/${LOCK_FILE} is not a whole lock file.`, 'Write it again with: terraform init');
}

export const lockFile = (locks: ProviderLocks): string =>
  Object.entries(locks)
    .map(([address, { version, hashes }]) =>
      block(`provider ${quoted(address)}`, {
        version: quoted(version),
        hashes: hashes.length > 0 ? literal(hashes) : undefined,
      }),
    )
    .join('\n');
