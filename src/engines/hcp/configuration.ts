import { readdir } from 'node:fs/promises';
import { join, normalize } from 'node:path';
import { z } from 'zod';
import { poll } from '../../lib/poll.ts';
import { UserError } from '../../lib/user-error.ts';
import { timeSpan } from '../../lib/words.ts';
import { readIfThere } from '../folder.ts';
import { PLAN_FILE, STATE_FILE } from '../terraform/state-file.ts';
import { resource } from './api.ts';
import { TITLE } from './errors.ts';
import type { Workspace } from './workspace.ts';

const UPLOAD_WAIT_MS = 600_000;
/**
 * Terraform Enterprise overwrites these files with its own variables. The new names sort first among the files that
 * Terraform loads automatically.
 */
const RENAMED = { 'terraform.tfvars': '0.auto.tfvars', 'terraform.tfvars.json': '0.auto.tfvars.json' };
/**
 * Files that are not uploaded. Muster's backend override is only for the worker: in a remote run it could take
 * precedence over the workspace's backend, and the state would be lost.
 */
const LEFT_OUT = [STATE_FILE, `${STATE_FILE}.backup`, PLAN_FILE, '~muster_override.tf.json'];
/** Matches everything that `init` creates except modules, whose sources the workspace may be unable to reach. */
const OF_INIT = /(^|\/)\.terraform\/(?!modules(\/|$))./;

const version = resource({
  status: z.string(),
  'upload-url': z.string().nullish(),
  'error-message': z.string().nullish(),
});

/** A tar.gz of the whole tree, whose root module is in `workdir`. */
export async function packConfiguration(tree: string, workdir: string): Promise<Buffer> {
  const { create } = await import('tar');
  const inRoot = (name: string) => join(workdir, name);
  const renamed = new Map<string, string>();
  for (const [from, to] of Object.entries(RENAMED)) {
    if ((await readIfThere(join(tree, inRoot(to)))) === undefined) renamed.set(inRoot(from), inRoot(to));
  }
  const pack = create(
    {
      cwd: tree,
      gzip: true,
      portable: true,
      // tar compresses each read on the event loop, and by default reads 16 MB at once.
      maxReadSize: 256 * 1024,
      filter: (path) => !OF_INIT.test(path) && !LEFT_OUT.map(inRoot).includes(normalize(path)),
      onWriteEntry(entry) {
        entry.path = renamed.get(entry.path) ?? entry.path;
      },
    },
    // tar reads a name that starts with @ as another archive.
    (await readdir(tree)).map((name) => (name.startsWith('@') ? `./${name}` : name)),
  );
  return pack.concat();
}

/** Uploads a configuration version, and returns its id once it can be run. */
export async function uploadConfiguration(
  { api, id }: Workspace,
  archive: Buffer,
  { speculative, signal }: { speculative: boolean; signal?: AbortSignal },
): Promise<string> {
  const purpose = 'upload the configuration';
  // By default, the upload would start a run that Muster does not track.
  const data = { type: 'configuration-versions', attributes: { 'auto-queue-runs': false, speculative } };
  const made = await api.create(purpose, `workspaces/${id}/configuration-versions`, data, version);
  const address = made.attributes['upload-url'];
  if (!address) throw new UserError(`${TITLE} gave no address to upload the configuration to.`, 'Try again.');
  const body = { type: 'application/octet-stream', content: archive };
  await api.send({ purpose, method: 'PUT', address, body, signal });

  return poll(async (waitedMs) => {
    const { attributes } = await api.get(purpose, `configuration-versions/${made.id}`, version);
    if (attributes.status === 'uploaded') return made.id;
    if (attributes.status === 'errored')
      throw new UserError(
        `${TITLE} could not take the configuration.`,
        'Try again.',
        attributes['error-message'] ?? '',
      );
    if (waitedMs < UPLOAD_WAIT_MS) return undefined;
    throw new UserError(`${TITLE} has not taken the configuration after ${timeSpan(waitedMs)}.`, 'Try again later.');
  }, signal);
}
