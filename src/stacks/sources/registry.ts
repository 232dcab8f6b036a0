import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { EngineName } from '../../config/schema.ts';
import type { GitCredentials } from '../../engines/git/environment.ts';
import { parseJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { newestFirst, parseConstraint } from '../../lib/version-constraint.ts';
import { parseUrl } from './address.ts';
import type { FetchContext } from './credentials.ts';
import { type DownloadResponse, DownloadStatusError, httpGet, resolveServerLink } from './web.ts';

export const PUBLIC_REGISTRIES: Record<EngineName, string> = {
  terraform: 'registry.terraform.io',
  opentofu: 'registry.opentofu.org',
};

/** Large, since a registry's version list may describe every submodule of every version. */
const MOST_REPLY_BYTES = 32 * 1024 * 1024;

const discovery = z.object({ 'modules.v1': z.string() });
const versionList = z.object({ modules: z.array(z.object({ versions: z.array(z.object({ version: z.string() })) })) });
const download = z.object({ location: z.string() });

export interface RegistryModule {
  host: string;
  name: string;
  constraint: string;
}

/** Asks a module registry for the newest version that a constraint allows, and the source address of its files. */
export async function findRelease(context: FetchContext, wanted: RegistryModule, credentials: GitCredentials) {
  const { host, name, constraint } = wanted;
  const ask = (url: URL, missing: UserError) =>
    httpGet(context, url, credentials, MOST_REPLY_BYTES, withJson).catch((error) => {
      throw error instanceof DownloadStatusError && error.status === 404 ? missing : error;
    });

  const noRegistry = new UserError(`${host} is not a module registry.`, 'Correct the host in the address.');
  const services = await ask(parseUrl(`https://${host}/.well-known/terraform.json`), noRegistry);
  const base = discovery.safeParse(services.json).data?.['modules.v1'];
  if (!base) throw noRegistry;
  const module = resolveServerLink(services.url, `${base.replace(/\/?$/, '/')}${name}/`);

  const noModule = new UserError(
    `${host} has no module ${name}.`,
    'Correct the address or, if it is private, check auth.',
  );
  const listed = versionList.safeParse((await ask(new URL('versions', module), noModule)).json).data?.modules[0];
  if (!listed) throw noModule;
  const versions = newestFirst(listed.versions.map(({ version }) => version));
  const version = versions.find(parseConstraint(constraint));
  if (!version) {
    const newest = versions.length > 0 ? `The newest are ${versions.slice(0, 5).join(', ')}.` : 'It has none yet.';
    throw new UserError(`${host}/${name} has no version that matches "${constraint}".`, newest);
  }

  const noFiles = new UserError(`${host} does not say where ${name} ${version} is.`, 'Try another version.');
  const { url, headers, json } = await ask(new URL(`./${version}/download`, module), noFiles);
  const source = download.safeParse(json).data?.location ?? headers['x-terraform-get'];
  if (typeof source !== 'string' || !source) throw noFiles;
  return { version, source: /^\.{0,2}\//.test(source) ? new URL(source, url).href : source };
}

const withJson = async (reply: DownloadResponse) => ({ ...reply, json: parseJson(await text(reply.body)) });
