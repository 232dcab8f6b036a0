import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, normalize } from 'node:path';
import { resolvePath } from '../../config/secret.ts';
import type { PlaybookSource } from '../../config/sections/playbooks/source.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import { entryAt } from '../sources/paths.ts';
import type { Vendor } from '../sources/vendor.ts';
import { pinJobTemplate } from './awx.ts';
import { digestOf } from './digest.ts';
import { listedPlaybook } from './listed.ts';
import { type PinnedPlaybook, VAULT_SETTING, type VendoredPlaybook } from './play.ts';
import { installRequirements } from './requirements.ts';

type VendoredFiles = Pick<VendoredPlaybook, 'folder' | 'file' | 'git'>;

/**
 * Puts a playbook and all that it needs into the vendor's tree, so that it can be run again with no git host or Galaxy.
 * `from` is where a relative path starts. Returns undefined for a playbook in git while the vendor is offline.
 */
export async function pinPlaybook(
  source: PlaybookSource,
  from: string,
  vendor: Vendor,
): Promise<PinnedPlaybook | undefined> {
  if (source.listed) return pinListed(source.listed, from, vendor);
  const { path = '', repo, version, vault, awx, template, organization } = source;
  if (awx && template) return pinJobTemplate({ awx, template, organization }, from, vendor);
  if (vault) await vendor.checkSecret(vault, VAULT_SETTING, from);
  const kept = await (repo && version
    ? checkOut({ ...source, path, repo, version }, from, vendor)
    : copyLocalPlaybook(path, from, vendor));
  if (!kept) return undefined;

  const requirements = vendor.offline ? undefined : await installRequirements(kept, vendor);
  const folders = requirements ? [kept.folder, requirements] : [kept.folder];
  return { ...kept, requirements, vault, digest: await digestOf(folders.map((each) => join(vendor.tree, each))) };
}

/**
 * Pins a listed playbook for a step or a node. A restricted playbook is refused, since a step or a node has no gate of
 * its own. A fetched stack is refused, since the playbook's source may hold the installation's secrets.
 */
function pinListed(name: string, from: string, vendor: Vendor): Promise<PinnedPlaybook | undefined> {
  if (vendor.isFetched(from)) {
    throw new UserError(
      'A stack that came from elsewhere may not name a listed playbook.',
      'Copy it into the configuration folder.',
    );
  }
  const { source, approval, deployments, brokers } = listedPlaybook(vendor.config, name);
  if (approval || deployments || brokers) {
    throw new UserError(
      `The playbook ${name} is listed with approval, deployments or brokers, which only play can enforce.`,
      'Write its source out here instead.',
    );
  }
  return pinPlaybook(source, vendor.config.folder, vendor);
}

async function copyLocalPlaybook(written: string, from: string, vendor: Vendor): Promise<VendoredFiles> {
  const path = resolvePath(from, written);
  if (existsSync(join(dirname(path), 'muster.yaml'))) {
    throw new UserError(
      `The playbook ${written} is beside muster.yaml, and a playbook is stored with the whole of its folder.`,
      'Move it to a folder of its own, such as playbooks/.',
    );
  }
  const [folder, file] = [await vendor.copyIntoTree(dirname(path)), basename(path)];
  requirePlaybookFile(join(vendor.tree, folder, file), `There is no playbook file at ${written}.`);
  return { folder, file };
}

async function checkOut(
  { repo, version, auth, path }: PlaybookSource & { path: string; repo: string; version: string },
  from: string,
  vendor: Vendor,
): Promise<VendoredFiles | undefined> {
  const file = normalize(path);
  if (/^(\/|\.\.(\/|$))/.test(file)) {
    throw new UserError(`The playbook's path, ${path}, leads out of its repository.`, 'Give it from the top folder.');
  }
  const checkout = await vendor.checkout({ repo, version, auth, path: file }, from);
  if (!checkout) return undefined;
  requirePlaybookFile(
    join(vendor.tree, checkout.path, file),
    `The repository has no playbook file ${path} at ${version}.`,
  );
  return { folder: checkout.path, file, git: { repo, version, commit: checkout.commit } };
}

function requirePlaybookFile(path: string, problem: string): void {
  if (entryAt(path)?.isFile()) return;
  const near = [path, dirname(path)].find((folder) => entryAt(folder)?.isDirectory());
  const playbooks = near ? readdirSync(near).filter((name) => /(?<!^stack|^requirements)\.ya?ml$/.test(name)) : [];
  throw new UserError(problem, playbooks.length > 0 ? suggest(basename(path), playbooks) : 'Correct its path.');
}
