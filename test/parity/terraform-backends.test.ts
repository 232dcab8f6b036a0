import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { NO_REAL_AWS } from '../../src/sandbox/moto.ts';
import { faultInstallation } from '../faults/installation.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { eventually } from '../support/installation.ts';
import { plainTerraform } from '../support/plain-terraform.ts';
import { killWithChildren } from '../support/processes.ts';
import { askBucket, createBucket } from '../support/state-bucket.ts';

const PASSWORD = "it's a made-up pa$$word";
const site = faultInstallation({
  lease: '4s',
  configure(settings) {
    settings.secrets = { state_password: { file: 'secrets/state' } };
  },
});

const NOTE = 'variable "note" { default = "first" }\nresource "terraform_data" "db" { input = var.note }\n';
const stackOf = (node) =>
  JSON.stringify({
    inputs: { note: { default: 'first' } },
    nodes: { app: { terraform: './app', backend: 'own', inputs: { note: '${{ inputs.note }}' }, ...node } },
  });

/** A server for the http backend. While `stalls` is set, it answers no write. */
const http = { state: '', lock: '', stalls: false, stalled: false };
const server = createServer(async (request, response) => {
  const body = await textOf(request);
  const answer = (status, content = '') => response.writeHead(status).end(content);
  if (request.headers.authorization !== `Basic ${btoa(`ci:${PASSWORD}`)}`) return answer(401);
  if (request.method === 'GET') return answer(http.state ? 200 : 404, http.state);
  if (request.method === 'LOCK' && http.lock) return answer(423, http.lock);
  if (request.method === 'POST') http.state = body;
  else http.lock = request.method === 'LOCK' ? body : '';
  http.stalled = http.stalls && request.method === 'POST';
  if (!http.stalled) answer(200);
}).listen(0, '127.0.0.1');
await once(server, 'listening');
afterAll(() => server.close());

test('a team and Muster take turns on an http backend, and its password is shown nowhere', async () => {
  const address = `http://127.0.0.1:${server.address().port}/state`;
  const backendConfig = ['backend.hcl', { username: 'ci', password: '${{ secrets.state_password }}' }];
  writeInto(site.dir, {
    'secrets/state': PASSWORD,
    'stacks/http/stack.yaml': stackOf({ backendConfig }),
    'stacks/http/app/main.tf': `terraform {\n  backend "http" {}\n}\n${NOTE}`,
    'stacks/http/app/backend.hcl': ['', 'lock_', 'unlock_'].map((each) => `${each}address = "${address}"\n`).join(''),
  });
  const login = { TF_HTTP_USERNAME: 'ci', TF_HTTP_PASSWORD: PASSWORD };
  const terraform = plainTerraform(site, join(site.dir, 'stacks/http/app'), login);
  await terraform('init', '-backend-config=backend.hcl');
  await terraform('apply', '-auto-approve');
  const doomed = await site.worker({ disk: 'lost' });
  expect((await site.expectSaid('deploy app stack=http', 'succeeded')).text).toContain('Nothing had to change');

  http.lock = JSON.stringify({ ID: 'theirs', Who: 'ana@laptop', Created: new Date() });
  expect((await site.expectSaid('deploy app note=locked', 'failed')).text).toContain('ana@laptop');
  expect(http.state).not.toContain('locked');
  http.lock = '';

  // The team applies while a plan waits.
  const { run: stale } = await site.expectSaid('destroy app', 'awaiting-approval');
  await terraform('apply', '-auto-approve', '-var=note=theirs');
  await site.expectSaid(`approve ${stale}`, 'superseded', { as: 'lead' });
  expect((await site.expectSaid('drift check app', 'succeeded')).data.findings).toEqual([]);

  http.stalls = true;
  const lost = await site.begin('deploy app note=second');
  await eventually(() => expect(http.stalled).toBe(true));
  await killWithChildren(doomed);
  http.stalls = false;
  await site.worker();
  expect((await site.outcome(lost)).status).toBe('interrupted');
  expect((await site.cli(['state', 'forget', 'app'])).stderr).toContain('recover app');
  await site.expectSaid('recover app', 'succeeded');
  expect(http.lock).toBe('');
  await terraform('plan', '-detailed-exitcode', '-var=note=second');

  const out = join(site.dir, 'exported');
  const { stdout } = await site.cli(['export', 'app', '--out', out]);
  expect(stdout).toContain("-backend-config='password=SECRET'");
  const files = readdirSync(out, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const shown = [
    files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')),
    await site.messages(),
    await site.say(`logs ${stale}`),
    site.processes.map(({ output }) => output),
  ];
  expect(JSON.stringify(shown)).not.toContain('pa$$word');
});

test('a new workspace of an s3 backend is made by the apply, and not by the preview', async () => {
  await createBucket(site.info);
  const env = {
    ...NO_REAL_AWS,
    AWS_ENDPOINT_URL: site.info.awsEndpoint,
    AWS_ACCESS_KEY_ID: 'sandbox',
    AWS_SECRET_ACCESS_KEY: 'sandbox',
  };
  const settings = { bucket: 'team-state', key: 'app.tfstate', region: 'us-east-1', use_path_style: true };
  writeInto(site.dir, {
    'stacks/s3/stack.yaml': stackOf({ workspace: 'prod', backendConfig: settings }),
    'stacks/s3/app/main.tf': `terraform {\n  backend "s3" { use_lockfile = true }\n}\n${NOTE}`,
  });
  const keys = async () => (await askBucket(site.info, '')).match(/(?<=<Key>)[^<]+/g) ?? [];
  await site.worker();

  await site.expectSaid('deploy prod stack=s3 broker=aws preview=true', 'succeeded');
  expect(await keys()).toEqual([]);
  await site.approved('deploy prod stack=s3 broker=aws');
  expect(await keys()).toEqual(['env:/prod/app.tfstate']);

  const terraform = plainTerraform(site, join(site.dir, 'stacks/s3/app'), { ...env, TF_WORKSPACE: 'prod' });
  await terraform('init', ...Object.entries(settings).map(([name, value]) => `-backend-config=${name}=${value}`));
  await terraform('plan', '-detailed-exitcode');
});
