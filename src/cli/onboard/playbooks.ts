import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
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
  inventory?: string;
  /** The host patterns of its plays. */
  hosts: string[];
  /** Its entry under `playbooks` in muster.yaml. */
  entry: object;
}

const NOT_PLAYBOOKS = /(^|\/)(\.[^/]+|roles|collections|tasks|handlers|vars|defaults|group_vars|host_vars)\//;

/** Matches `inventories/prod/hosts`, `envs/prod/group_vars/all.yml` and the like. */
const INVENTORY =
  /^((?:inventory|inventories|envs?|environments)\/(?!group_vars|host_vars)[^/]+)\/(?:(?:hosts|inventory)(?:\.(?:ini|ya?ml))?$|group_vars\/)/;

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

    const inventories = inventoriesFor(path, files);
    for (const inventory of inventories.length > 0 ? inventories : [undefined]) {
      const environment = inventory && inventories.length > 1 ? nameFromPath(basename(inventory), 'main') : undefined;
      const present = Object.entries(listed).find(
        ([, { source }]) => source.repo === remote.url && source.path === path && source.inventory?.[0] === inventory,
      );
      const isTaken = (name: string) => name in listed || proposals.some((other) => other.name === name);
      const wanted = nameFromPath(join(path.replace(/\.ya?ml$/, ''), environment ?? ''), 'playbook');
      proposals.push({
        name: present?.[0] ?? freeName(wanted, isTaken),
        status: present ? 'present' : 'new',
        path,
        inventory,
        hosts: [...new Set(found.flatMap((play) => ('hosts' in play ? play.hosts : [])))],
        entry: {
          source: { repo: remote.url, version: ref, path, inventory, auth },
          // The variables of staging must not reach the machines of prod.
          deployments: environment && [environment, `${environment}-*`],
          approval: true,
        },
      });
    }
  }
  return proposals;
}

/** Returns the inventories of the nearest folder, at or above a playbook, that keeps them by environment. */
function inventoriesFor(path: string, files: string[]): string[] {
  const folder = dirname(path);
  const found = files.flatMap((file) => {
    const [, inventory] = INVENTORY.exec(relative(folder, file)) ?? [];
    return inventory ? join(folder, inventory) : [];
  });
  return found.length > 0 || folder === '.' ? [...new Set(found)] : inventoriesFor(folder, files);
}

function playsIn(file: string) {
  const document = parseDocument(decodeText(readFileSync(file)), {
    schema: 'failsafe',
    merge: true,
    uniqueKeys: false,
  });
  return document.errors.length > 0 ? undefined : plays.safeParse(document.toJS({ maxAliasCount: -1 })).data;
}
