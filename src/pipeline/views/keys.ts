import { listBlocks } from '../../cards/blocks.ts';
import type { Block } from '../../cards/card.ts';
import { accountText, type PersonalKey } from '../../deployments/personal-keys.ts';

/** People can change their names, so each key is shown with its account too. */
export const keyBlocks = (keys: PersonalKey[] = []): Block[] =>
  listBlocks(
    keys.map(({ owner, fingerprint, comment }) => [
      `${owner.name} (${accountText(owner)}): `,
      { code: fingerprint },
      comment && ` ${comment}`,
    ]),
  );
