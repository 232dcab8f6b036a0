import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, normalize, relative } from 'node:path';
import { resolvePath } from '../../config/secret.ts';
import type { PlaybookSource } from '../../config/sections/playbooks/source.ts';
import { shortDigest } from '../../lib/digest.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import { entryAt, isWithin } from '../sources/paths.ts';
import type { Vendor } from '../sources/vendor.ts';
import { pinJobTemplate } from './awx.ts';
import { digestOf } from './digest.ts';
import { listedPlaybook } from './listed.ts';
import { type PinnedPlaybook, VAULT_SETTING, type VendoredPlaybook } from './play.ts';
import { checkSettings, copyOutsidePaths, findProject, openProject } from './project.ts';
import { installRequirements } from './requirements.ts';

const STACK_FILES = ['stack.yaml', 'stack.yml'];

type FileSource = PlaybookSource & { path: string };
type VendoredFiles = Pick<VendoredPlaybook, 'folder' | 'file' | 'project' | 'inventory' | 'git'> & {
  /** The local folder that was copied. */
  origin?: string;
};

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
    : copyLocalPlaybook({ ...source, path }, from, vendor));
  if (!kept) return undefined;

  const { origin, ...files } = kept;
  const project = await openProject(files, vendor.tree, vendor.offline ? undefined : vendor.tools);
  const outside = origin ? await copyOutsidePaths(project, origin, vendor) : [];
  checkSettings(project, Boolean(vault));
  const requirements = vendor.offline ? undefined : await installRequirements(project, vendor);
  const playbook = { ...files, ...(outside.length > 0 && { outside }), requirements, vault };

  const inTree = (...paths: (string | undefined)[]) => paths.flatMap((each) => (each ? join(vendor.tree, each) : []));
  const stackFiles = origin ? STACK_FILES.map((name) => join(project.folder, relative(origin, from), name)) : undefined;
  const digest = await digestOf(inTree(files.folder, ...outside, requirements), stackFiles);
  if (source.project || source.inventory)
    return { ...playbook, digest: shortDigest(JSON.stringify([digest, files.project, files.inventory]), 64) };
  if (!origin) return { ...playbook, digest };
  // Formats 1 to 3 stored a local playbook with its own folder alone, and counted stack.yml.
  const former = await digestOf(inTree(join(files.folder, dirname(files.file)), requirements));
  return { ...playbook, digest, ...(former !== digest && { former: [basename(files.file), former] }) };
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

async function copyLocalPlaybook(source: FileSource, from: string, vendor: Vendor): Promise<VendoredFiles> {
  const path = resolvePath(from, source.path);
  const isInside = (folder: string) =>
    vendor.isFetched(path) ? vendor.isFetched(folder) : isWithin(vendor.config.folder, folder);
  const project = source.project ? resolvePath(from, source.project) : findProject(dirname(path), isInside);
  const origin = project ?? dirname(path);
  if (existsSync(join(origin, 'muster.yaml'))) {
    const isAbove = !source.project && origin !== dirname(path);
    throw new UserError(
      `${isAbove ? 'The ansible.cfg of the' : 'The'} playbook ${source.path} is beside muster.yaml, and a playbook is stored with the whole of its project's folder.`,
      `Move the project to a folder of its own, such as ansible/${isAbove ? `, or run without that ansible.cfg: project: ${dirname(source.path)}` : '.'}`,
    );
  }
  if (!isWithin(origin, path))
    throw new UserError(
      `The playbook ${source.path} is not in its project.`,
      'Name a folder that holds it as project.',
    );

  const [folder, file] = [await vendor.copyIntoTree(origin), relative(origin, path)];
  requirePlaybookFile(join(vendor.tree, folder, file), `There is no playbook file at ${source.path}.`);
  const inventory = source.inventory?.map((written) => {
    requireInventory(resolvePath(from, written), `There is no inventory at ${written}.`);
    return relative(origin, resolvePath(from, written)) || '.';
  });
  return { folder, file, project: project && '.', inventory, origin };
}

async function checkOut(
  { repo, version, auth, ...source }: FileSource & { repo: string; version: string },
  from: string,
  vendor: Vendor,
): Promise<VendoredFiles | undefined> {
  const { file, inventory, project: given } = pathsInRepository(source);
  // `track` watches the project around each of these.
  const paths = [file, ...(given ? [join(given, 'ansible.cfg')] : []), ...(inventory ?? [])];
  const checkout = await vendor.checkout({ repo, version, auth, paths }, from);
  if (!checkout) return undefined;
  const top = join(vendor.tree, checkout.path);
  const lacks = (what: string) => `The repository has no ${what} at ${version}.`;
  requirePlaybookFile(join(top, file), lacks(`playbook file ${source.path}`));
  for (const path of inventory ?? []) requireInventory(join(top, path), lacks(`inventory ${path}`));
  if (given && !entryAt(join(top, given))?.isDirectory())
    throw new UserError(lacks(`folder ${given}`), 'Correct project.');

  const found = findProject(dirname(join(top, file)), (folder) => isWithin(top, folder));
  const project = given ?? (found && (relative(top, found) || '.'));
  return { folder: checkout.path, file, project, inventory, git: { repo, version, commit: checkout.commit } };
}

/** Returns the paths of a playbook in git as they are stored. Refuses one that leads out of the repository. */
export function pathsInRepository({ path = '', project, inventory }: PlaybookSource) {
  function inside(key: string, written: string): string {
    if (!/^(\/|\.\.(\/|$))/.test(normalize(written))) return normalize(written);
    throw new UserError(
      `The playbook's ${key}, ${written}, leads out of its repository.`,
      'Give it from the top folder.',
    );
  }
  return {
    file: inside('path', path),
    project: project && inside('project', project),
    inventory: inventory?.map((each) => inside('inventory', each)),
  };
}

function requireInventory(path: string, problem: string): void {
  if (existsSync(path)) return;
  const near = entryAt(dirname(path))?.isDirectory() ? readdirSync(dirname(path)) : [];
  throw new UserError(problem, near.length > 0 ? suggest(basename(path), near) : 'Correct its path.');
}

function requirePlaybookFile(path: string, problem: string): void {
  if (entryAt(path)?.isFile()) return;
  const near = [path, dirname(path)].find((folder) => entryAt(folder)?.isDirectory());
  const playbooks = near ? readdirSync(near).filter((name) => /(?<!^stack|^requirements)\.ya?ml$/.test(name)) : [];
  throw new UserError(problem, playbooks.length > 0 ? suggest(basename(path), playbooks) : 'Correct its path.');
}
