import { join } from 'node:path';
import { mirrorProviders } from '../../src/sandbox/tools/providers.ts';
import { launchersFor } from './launchers.ts';
import { testEnvironment } from './test-environment.ts';

const PROVIDERS = [
  { name: 'google', source: 'hashicorp/google', version: '7.33.0' },
  { name: 'azurerm', source: 'hashicorp/azurerm', version: '4.74.0' },
  { name: 'oci', source: 'oracle/oci', version: '8.3.0' },
  { name: 'digitalocean', source: 'digitalocean/digitalocean', version: '1.20.0' },
];
const PLATFORM = `linux_${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** conda-forge files every provider under hashicorp, except DigitalOcean's, which is older than that layout. */
const folderOf = (prefix: string, { name, version }: (typeof PROVIDERS)[number]) =>
  name === 'digitalocean'
    ? join(prefix, 'bin')
    : join(prefix, 'plugins', 'registry.terraform.io', 'hashicorp', name, version, PLATFORM);

/**
 * A filesystem mirror of the providers that only tests need, for Terraform and OpenTofu alike. They are installed once,
 * in an environment of their own that is never on PATH, because DigitalOcean's brings Terraform 0.12 with it.
 */
export async function providerMirror(providers = PROVIDERS): Promise<string> {
  const packages = providers.map(({ name, version }) => `terraform-provider-${name}=${version}`);
  const { cache, prefix } = await testEnvironment('test-providers', packages);
  const mirror = await mirrorProviders(
    cache,
    providers.map((each) => ({ source: each.source, version: each.version, folder: folderOf(prefix, each) })),
  );
  return launchersFor(mirror);
}
