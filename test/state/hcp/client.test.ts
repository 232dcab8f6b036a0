import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { list } from 'tar';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { hcpNow, hcp as hcpSettings } from '../../../src/config/sections/hcp.ts';
import { writeFiles } from '../../../src/engines/folder.ts';
import { HcpApi } from '../../../src/engines/hcp/api.ts';
import { packConfiguration } from '../../../src/engines/hcp/configuration.ts';
import { LogReader } from '../../../src/engines/hcp/log.ts';
import { downloadState, uploadState } from '../../../src/engines/hcp/states.ts';
import { setVariables, variablesOf } from '../../../src/engines/hcp/variables.ts';
import { WorkspaceClient } from '../../../src/engines/hcp/workspace.ts';
import { startHcp } from '../../support/hcp/index.ts';

let hcp: Awaited<ReturnType<typeof startHcp>>;
beforeAll(async () => {
  hcp = await startHcp();
});
afterEach(() => {
  hcp.behave();
  expect(hcp.world.errors).toEqual([]);
});
afterAll(() => hcp.stop());

const apiWith = (access = {}) =>
  new HcpApi({
    host: hcp.settings.host,
    token: hcp.env.HCP_TOKEN,
    ca: readFileSync(hcp.settings.ca, 'utf8'),
    loopbackOnly: true,
    mask: () => {},
    ...access,
  });
const deskFor = (name, settings = {}, access = {}) =>
  new WorkspaceClient(apiWith(access), hcpSettings.parse({ ...hcp.settings, ...settings }), { name, id: 'x1' });

test('a certificate that no trusted authority issued is refused before the token is sent', async () => {
  const before = hcp.exchanges.length;
  await expect(deskFor('a', {}, { ca: undefined }).make()).rejects.toThrow(/certificate .* cannot be trusted.*hcp\.ca/);
  expect(hcp.exchanges).toHaveLength(before);
});

test('a wrong token, organization or project is named', async () => {
  await expect(deskFor('a', {}, { token: 'stale' }).make()).rejects.toThrow("does not accept the broker's token");
  await expect(deskFor('a', { organization: 'other' }).make()).rejects.toThrow('Check hcp.organization');
  await expect(deskFor('a', { project: 'Plat' }).make()).rejects.toThrow('sees no project "Plat"');
});

test("a team's own workspace is never taken over", async () => {
  hcp.world.addWorkspace({ name: 'billing' });
  const desk = deskFor('billing', { workspace: '{name}' });
  await expect(desk.make()).rejects.toThrow('Muster did not make');
  expect(await desk.find()).toBeUndefined();
});

test('storage that is not served over TLS is not used', async () => {
  const address = `http://${hcp.settings.host}/_archivist/v1/object/x`;
  await expect(apiWith().send({ purpose: 'read', address })).rejects.toThrow('not https');
});

test('a request waits out 429 and 503, and a POST that may have been carried out is not repeated', async () => {
  hcp.refuse(/^GET/, 429);
  hcp.refuse(/^POST/, 503);
  await deskFor('patient').make();
  expect(hcp.exchanges.slice(-4).map(({ status }) => status)).toEqual([429, 404, 503, 201]);

  hcp.refuse(/^POST/, 502);
  await expect(deskFor('once').make()).rejects.toThrow('HTTP 502');
  expect(hcp.workspaceOf('once')).toBeUndefined();
});

test("variables are sensitive and on one line, and only Muster's own are removed, on whichever page they are", async () => {
  const workspace = await deskFor('vars').make();
  const theirs = Array.from({ length: 120 }, (_, n) => ({ id: `var-${n}`, key: `T${n}`, value: '', category: 'env' }));
  hcp.workspaceOf('vars').variables.push(...theirs);
  await setVariables(workspace, variablesOf({ OLD: '1', KEY: 'first' }), { prune: true });
  const env = { KEY: '{\n "a": "b\\nc"\n}', OCI_PRIVATE_KEY: 'a\nb', TF_VAR_pem: 'a\nb' };
  await setVariables(workspace, variablesOf(env), { prune: true });

  expect(hcp.workspaceOf('vars').variables).toMatchObject([
    ...theirs,
    { category: 'env', key: 'KEY', value: '{"a":"b\\nc"}', sensitive: true },
    { category: 'env', key: 'OCI_PRIVATE_KEY', value: 'a\\nb', sensitive: true },
    { category: 'terraform', key: 'pem', value: 'a\nb', sensitive: true },
  ]);
  expect(() => variablesOf({ PEM: 'a\nb' })).toThrow('PEM has a line break');
});

test('a state goes there and back whole, its signed address is masked, and a lock is respected', async () => {
  const masked = [];
  const workspace = await deskFor('state', {}, { mask: (secrets) => masked.push(...secrets) }).make();
  const state = (lineage) => `{"serial":1,"lineage":"${lineage}","resources":[],"big":12345678901234567890}`;
  expect(await downloadState(workspace)).toBeUndefined();
  await uploadState(workspace, state('first'));
  await uploadState(workspace, state('second'));
  expect(await downloadState(workspace)).toMatch(/"serial": 2,.*"second".*12345678901234567890/s);
  expect(masked).toContain([...hcp.world.storage.blobs.keys()].at(-1));

  hcp.workspaceOf('state').lock = { reason: 'maintenance' };
  await expect(uploadState(workspace, state('third'))).rejects.toThrow('is locked');
  hcp.misbehave({ mayReadState: false });
  await expect(downloadState(workspace)).rejects.toThrow('may not read the state');
});

test('a log is read as it grows, even when a read ends inside a character', async () => {
  const whole = Buffer.from('\x02first\n\x1b[1mnaïve\x1b[0m\nlast\x03');
  let length = whole.indexOf('ï') + 1;
  const stage = { attributes: { 'log-read-url': hcp.world.storage.offer(() => whole.subarray(0, length)) } };
  const lines = [];
  const log = new LogReader(apiWith(), (line) => lines.push(line));
  await log.catchUp(stage);
  expect([lines, log.isWhole]).toEqual([['first'], false]);
  length = whole.length;
  await log.catchUp(stage);
  expect([lines, log.isWhole]).toEqual([['first', 'naïve', 'last'], true]);
});

test('a reply of another shape is reported', async () => {
  const read = apiWith().get('read a user', 'users/user-lead', z.object({ email: z.string() }));
  await expect(read).rejects.toThrow('cannot read what HCP Terraform answered');
});

test("an upload has the modules, and no state, providers or backend of Muster's", async () => {
  const tree = mkdtempSync(join(tmpdir(), 'muster-pack-'));
  const kept = ['@scope/a.tf', 'lib/terraform.tfvars', 'root/.terraform/modules/modules.json', 'root/main.tf'];
  const others = ['terraform.tfstate', 'terraform.tfvars.json', '~muster_override.tf.json', '.terraform/providers/p'];
  await writeFiles(tree, Object.fromEntries([...kept, ...others.map((name) => `root/${name}`)].map((n) => [n, '{}'])));
  const files = [];
  const onReadEntry = ({ type, path }) => type === 'File' && files.push(path.replace(/^\.\//, ''));
  list({ sync: true, onReadEntry }).end(await packConfiguration(tree, 'root'));
  rmSync(tree, { recursive: true });
  expect(files.sort()).toEqual([...kept, 'root/0.auto.tfvars.json'].sort());
});

test('settings are checked, and a broker that moves elsewhere does not lend its token to the old host', () => {
  const problem = (settings) => hcpSettings.safeParse({ ...hcp.settings, ...settings }).error?.issues[0].message;
  expect(problem({ host: 'https://tfe.example.com' })).toContain('must be a host name');
  expect(problem({ workspace: 'shared' })).toContain('must hold {name} or {id}');
  expect(problem({ workspace: 'a/{name}' })).toContain('may hold only');

  const kept = hcpSettings.parse(hcp.settings);
  const edited = { ...kept, token: { env: 'NEW' }, workspace: '{id}' };
  expect(hcpNow(kept, edited)).toEqual({ ...kept, token: { env: 'NEW' } });
  expect(hcpNow(kept, { ...edited, host: 'tfe.example.com' })).toEqual(kept);
});
