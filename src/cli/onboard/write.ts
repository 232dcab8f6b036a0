import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Config, loadConfig } from '../../config/config.ts';
import { editedConfig } from '../../config/files/edited-config.ts';
import { withEntries } from '../../config/files/yaml-splice.ts';
import { errorCodeOf, messageOf, UserError } from '../../lib/user-error.ts';
import { readStack } from '../../stacks/stack-file.ts';
import type { PlaybookProposal } from './playbooks.ts';
import type { StackProposal } from './stacks.ts';

/** Writes the stacks and lists the playbooks, all of them or none. */
export function writeProposals(config: Config, stacks: StackProposal[], playbooks: PlaybookProposal[]): void {
  const made: string[] = [];
  try {
    for (const { file, yaml } of stacks) {
      const path = join(config.folder, file);
      const created = mkdirSync(dirname(path), { recursive: true });
      if (created) made.push(created);
      writeFileSync(path, yaml, { flag: 'wx' });
      readStack(path);
    }
    if (playbooks.length === 0) return;
    const entries = Object.fromEntries(playbooks.map(({ name, entry }) => [name, entry]));
    const edit = (text: string) => withEntries(text, entries, 'playbooks');
    // In place, so that the file keeps its owner, its mode and any link or mount that leads to it.
    writeFileSync(
      config.file,
      editedConfig(config.file, 'playbooks', edit, (draft) => loadConfig(draft, process.env)),
    );
  } catch (error) {
    for (const folder of made) rmSync(folder, { recursive: true, force: true });
    if (!errorCodeOf(error)) throw error;
    throw new UserError(
      `Nothing was written to ${config.folder} (${messageOf(error)}).`,
      'Run this as a user who may write muster.yaml and the folder stacks beside it.',
    );
  }
}
