import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { freeName } from '../../clouds/discovery/proposals.ts';
import type { Config } from '../../config/config.ts';
import { decodeText } from '../../config/files/text-file.ts';
import { isWithin } from '../../stacks/sources/paths.ts';
import { nameFromPath } from './names.ts';
import type { Repository } from './repository.ts';
import { SAMPLES_FOLDER } from './roots.ts';

export interface PlaybookProposal {
  name: string;
  status: 'new' | 'present' | 'added';
  path: string;
  /** The host patterns of its plays. */
  hosts: string[];
  /** Its entry under `playbooks` in muster.yaml. */
  entry: object;
}

const NOT_PLAYBOOKS = /(^|\/)(\.[^/]+|roles|collections|tasks|handlers|vars|defaults|group_vars|host_vars)\//;

const hosts = z.union([z.string(), z.array(z.string())]);
const plays = z
  .array(
    z.union([
      z.object({ hosts }),
      z.object({ import_playbook: z.string() }),
      z.object({ 'ansible.builtin.import_playbook': z.string() }),
    ]),
  )
  .min(1);

/** Proposes to list each playbook for `play`. Each needs approval, since nobody has said yet that it is safe to run. */
export function proposePlaybooks(repository: Repository, listed: Config['playbooks']): PlaybookProposal[] {
  const { folder, files, subfolder, remote, ref, auth } = repository;
  const proposals: PlaybookProposal[] = [];
  for (const path of files) {
    if (!/\.ya?ml$/.test(path) || NOT_PLAYBOOKS.test(path) || SAMPLES_FOLDER.test(path)) continue;
    const found = isWithin(subfolder, path) && playsIn(join(folder, path));
    if (!found) continue;

    const present = Object.entries(listed).find(([, { source }]) => source.repo === remote.url && source.path === path);
    const isTaken = (name: string) => name in listed || proposals.some((other) => other.name === name);
    proposals.push({
      name: present?.[0] ?? freeName(nameFromPath(path.replace(/\.ya?ml$/, ''), 'playbook'), isTaken),
      status: present ? 'present' : 'new',
      path,
      hosts: [...new Set(found.flatMap((play) => ('hosts' in play ? play.hosts : [])))],
      entry: { source: { repo: remote.url, version: ref, path, ...(auth && { auth }) }, approval: true },
    });
  }
  return proposals;
}

function playsIn(file: string) {
  const document = parseDocument(decodeText(readFileSync(file)), {
    schema: 'failsafe',
    merge: true,
    uniqueKeys: false,
  });
  return document.errors.length > 0 ? undefined : plays.safeParse(document.toJS({ maxAliasCount: -1 })).data;
}
