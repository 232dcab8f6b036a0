import { readdirSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { baseEnvironment } from '../../../src/engines/environment.ts';
import { QUIET_ENVIRONMENT } from '../../../src/engines/terraform/engine.ts';
import { packagePath } from '../../../src/lib/package-root.ts';
import { ensureTools } from '../../../src/sandbox/tools.ts';
import { writeRevision } from '../../../src/stacks/layout.ts';
import { compiledOn } from '../../stacks/on-brokers.ts';
import { inline } from '../../support/inline-content.ts';
import { providerMirror } from '../../support/providers.ts';

const GUID = '0a1b2c3d-0000-4000-8000-123456789abc';
const SECRET = { env: 'SECRET' };
const FINGERPRINT = Array(16).fill('0a').join(':');

const BROKERS = [
  { cloud: 'google', credentials: { key: SECRET }, settings: { project: 'shop-prod' } },
  { cloud: 'azure', credentials: { appId: GUID, password: SECRET, tenant: GUID, subscription: GUID } },
  {
    cloud: 'oracle',
    credentials: {
      tenancy: 'ocid1.tenancy.oc1..a',
      user: 'ocid1.user.oc1..a',
      fingerprint: FINGERPRINT,
      privateKey: SECRET,
    },
  },
  { cloud: 'digitalocean', credentials: { token: SECRET } },
];

const STACKS = {
  'stacks/shop/stack.yaml': `
nodes:
  web: { cluster: { count: 2 } }
  part: { stack: pool, broker: two, depends_on: web }
outputs:
  names: <<web
  instance_ids: <<web
  private_ips: <<part
  public_ips: <<web
`,
  'stacks/pool/stack.yaml': 'nodes:\n  db: { cluster: { count: 1 } }\noutputs:\n  private_ips: <<db\n',
};

/** The only DigitalOcean provider to be had here is older than its cloud.yaml asks for. */
function olderDigitalOcean() {
  const folder = packagePath('templates/clouds/digitalocean');
  const files = readdirSync(folder).map((file) => [
    `clouds/digitalocean/${file}`,
    readFileSync(`${folder}/${file}`, 'utf8').replace('>= 2.44, < 3.0', '1.20.0'),
  ]);
  return Object.fromEntries(files);
}

test.each(BROKERS)("clusters on two $cloud brokers are valid by the real provider's schema", async (broker) => {
  const files = { ...STACKS, ...olderDigitalOcean() };
  const { config, tree, revision } = await compiledOn({ one: broker, two: broker }, files);
  const cwd = await writeRevision(inline, tree, revision, 'terraform');
  expect(readFileSync(`${cwd}/providers.tf`, 'utf8')).toMatch(/"brokers\.one\..*alias = "two".*"brokers\.two\./s);
  // A fact whose resource was not found would be a plain null, which is valid too.
  expect(revision.files['clusters/web/muster-outputs.tf'].match(/\btry\(/g)).toHaveLength(3);

  const { path } = await ensureTools({ env: process.env, report: console.error });
  const env = { ...baseEnvironment({ PATH: path }, { home: config.folder, loopbackOnly: true }), ...QUIET_ENVIRONMENT };
  const terraform = (...args) =>
    execa('unshare', ['--map-root-user', '--net', 'terraform', ...args], { cwd, env, extendEnv: false, reject: false });
  const init = await terraform('init', '-no-color', `-plugin-dir=${await providerMirror()}`);
  expect(init.exitCode, init.stderr).toBe(0);
  expect(JSON.parse((await terraform('validate', '-json')).stdout).diagnostics).toEqual([]);
});
