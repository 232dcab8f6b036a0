import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { secretReader } from '../config/secret.ts';
import type { SourceAuth } from '../config/sections/source-auth.ts';
import { baseEnvironment } from '../engines/environment.ts';
import type { VendorConfig } from '../stacks/sources/options.ts';
import { Vendor } from '../stacks/sources/vendor.ts';

export interface AuthFlags {
  tokenEnv?: string;
  user?: string;
  sshKey?: string;
  ca?: string;
}

export function authOf({ tokenEnv, user, sshKey, ca }: AuthFlags): SourceAuth | undefined {
  const auth = {
    ...(tokenEnv && { token: { env: tokenEnv } }),
    ...(user && { user }),
    ...(sshKey && { sshKey: { file: resolve(sshKey) } }),
    ...(ca && { ca: resolve(ca) }),
  };
  return Object.keys(auth).length > 0 ? auth : undefined;
}

/** Fetches sources as a worker would, into the temporary folder `work`. Local sources must be inside `folder`. */
export async function withVendor<T>(
  given: VendorConfig | undefined,
  folder: string,
  use: (vendor: Vendor, work: string) => Promise<T>,
): Promise<T> {
  const work = await mkdtemp(join(tmpdir(), 'muster-sources-'));
  const config: VendorConfig = {
    file: join(work, 'muster.yaml'),
    folder,
    loopbackOnly: given?.loopbackOnly ?? false,
    readSecret: given?.readSecret ?? secretReader(folder, process.env),
    worker: { folder: work },
    terraform: { engine: given?.terraform.engine ?? 'terraform' },
  };
  const tools = { env: baseEnvironment(process.env, { ...config, home: work }), log() {}, mask() {} };
  const folders = { tree: join(work, 'tree'), scratch: join(work, 'scratch') };
  try {
    return await use(new Vendor({ config, tools, ...folders, offline: false }), work);
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
