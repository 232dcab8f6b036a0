import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withState } from '../../src/deployments/from-state.ts';
import { expectedMachines } from '../../src/provisioning/expected-machines.ts';
import { withRetiredAccounts } from '../../src/stacks/compile/provider-configs.ts';
import { withRetiredProviders } from '../../src/stacks/compile/root-folder.ts';
import { compileStack } from '../../src/stacks/compile/stack.ts';
import { environmentFor } from '../../src/stacks/environment.ts';
import { MACHINE } from '../../src/stacks/mappers/item.ts';
import { resolveStackRequest } from '../../src/stacks/resolve-request.ts';
import { rootMoveOf } from '../../src/state/root-move.ts';
import { compiledOn } from './on-brokers.ts';

const credentials = { accessKeyId: 'AKIAEXAMPLE', secretAccessKey: { env: 'SECRET' } };
const AWS = { cloud: 'aws', credentials, settings: { region: 'eu-west-1' } };
const TOPIC = 'variable "name" { default = "a" }\nresource "aws_sns_topic" "this" { name = var.name }\n';
const S3 = 'terraform {\n  backend "s3" { bucket = "states" }\n}\n';
const IMPORT = 'import {\n  to = aws_sns_topic.this\n  id = "arn"\n}\n';
const lock = (version) => `provider "registry.terraform.io/hashicorp/aws" {\n  version = "${version}"\n}\n`;

/** Compiles a stack whose node `app` is a folder with one topic and `files`. */
function compiled(keys = {}, files = {}, { broker = {}, nodes = {}, inputs = {} } = {}) {
  const all = {
    '../stack.yaml': JSON.stringify({ inputs, nodes: { app: { terraform: './app', ...keys }, ...nodes } }),
    '../other/main.tf': TOPIC,
    'main.tf': TOPIC,
    ...files,
  };
  const placed = Object.entries(all).map(([path, text]) => [join('stacks/shop/app', path), text]);
  return compiledOn(
    { aws: { ...AWS, ...broker } },
    Object.fromEntries(placed),
    { SECRET: 'made-up' },
    { secrets: { key: { env: 'SECRET' } } },
  );
}
const isRoot = async (...args) => Boolean((await compiled(...args)).revision.root);
const OTHER = { nodes: { other: { terraform: './other' } } };

describe.each([
  ['an empty provider block', { 'more.tf': 'provider "aws" {}' }],
  ['a backend', { 'more.tf': S3 }],
  ['a cloud block', { 'more.tf': 'terraform {\n  cloud { organization = "team" }\n}' }],
  ['a lock file', { '.terraform.lock.hcl': lock('6.0.0') }],
  ['a variables file', { 'prod.auto.tfvars': 'name = "b"' }],
  ['a state', { 'terraform.tfstate': '{}' }],
  ['path.root', { 'more.tf': 'locals { here = path.root }' }],
  ['a relative path', { 'more.tf': 'locals { text = file("main.tf") }' }],
])('a folder with %s', (_, files) => {
  test('is a root', async () => expect(await isRoot({}, files)).toBe(true));

  test('is a module where a root could not do what the stack asks', async () => {
    expect(await isRoot({}, files, OTHER)).toBe(false);
    expect(await isRoot({ inputs: { name: { hcl: 'upper("a")' } } }, files)).toBe(false);
    expect(await isRoot({ root: false }, files)).toBe(false);
  });
});

test('a folder with no sign of a root is a module', async () => {
  expect(await isRoot({}, { 'more.tf': 'locals { text = file("${path.module}/main.tf") }' })).toBe(false);
});

test('a folder is not made the root if Terraform would then show what it derives from a secret', async () => {
  const withVariable = (body) =>
    isRoot({ inputs: { key: '${{ secrets.key }}' } }, { 'more.tf': `${S3}variable "key" { ${body} }` });
  expect(await withVariable('sensitive = true')).toBe(true);
  expect(await withVariable('')).toBe(false);
});

test('a deployment of a module stays one, unless it needs to be the root', async () => {
  const { revision: previous } = await compiled({ root: false }, { 'more.tf': S3 });
  const upgraded = async (text) => {
    const { config, given } = await compiled({}, { 'more.tf': text });
    return compileStack(resolveStackRequest(config, { name: 'shop', inputs: {} }), { ...given, previous });
  };
  expect((await upgraded(S3)).nodes).toMatchObject([{ address: 'module.app' }]);
  expect((await upgraded(IMPORT)).nodes).toMatchObject([{ address: '' }]);
});

test("a root that configures no provider gets the broker's settings, and the node's region", async () => {
  const broker = { settings: { ...AWS.settings, roleArn: 'arn:aws:iam::123456789012:role/deploy' } };
  const { revision } = await compiled({ root: true, region: 'us-west-2' }, {}, { broker });
  expect(Object.values(revision.files).join()).toMatch(/region = "us-west-2".*role_arn += "arn:aws:iam::1/s);
});

test("a root's own provider block gets the broker's region, unless a profile may have one", async () => {
  const regionWith = async (argument) => {
    const { config, revision } = await compiled({}, { 'more.tf': `provider "aws" { ${argument} }` });
    expect(revision.files).toEqual({});
    return environmentFor(config, revision, 'aws', {}).env.AWS_DEFAULT_REGION;
  };
  expect(await regionWith('max_retries = 3')).toBe('eu-west-1');
  expect(await regionWith('profile = "prod"')).toBeUndefined();
});

test('a rollback keeps the settings of a provider whose resources it deletes', async () => {
  const broker = { settings: { ...AWS.settings, roleArn: 'arn:aws:iam::123456789012:role/deploy' } };
  const { revision: earlier } = await compiled({ root: true }, { 'main.tf': 'locals { a = 1 }' }, { broker });
  const { revision: current } = await compiled({ root: true }, {}, { broker });
  const accounts = withRetiredAccounts(earlier.accounts, current.accounts);
  const { files, root } = withRetiredProviders({ ...earlier, accounts }, current);
  expect(earlier.files).toEqual({});
  expect(files['~muster_providers_override.tf']).toMatch(/region = "eu-west-1".*role\/deploy/s);
  expect(root.env).toEqual({ AWS_DEFAULT_REGION: 'eu-west-1' });
});

test.each([
  ['pg', 'conn_str = "postgres://ann:PASSWORD@SERVER/states?sslpassword=PASSWORD"'],
  ['pg', `conn_str = "password='a host=PASSWORD' host=SERVER"`],
  ['s3', 'endpoints = { s3 = "https://SERVER", sts = "https://PASSWORD" }'],
  ['http', 'address = "https://ann:PASSWORD@SERVER/state"'],
])('a %s state is named by its server, and not by its password: %s', async (type, argument) => {
  const location = async (server, password) => {
    const files = {
      'more.tf': `terraform {\n  backend "${type}" {}\n}`,
      'backend.hcl': argument.replace('SERVER', server).replaceAll('PASSWORD', password),
    };
    return (await compiled({ backend: 'own', backendConfig: 'backend.hcl' }, files)).revision.root.backend.location;
  };
  const prod = await location('prod', 'old');
  expect(await location('prod', 'new')).toBe(prod);
  expect(await location('staging', 'old')).not.toBe(prod);
});

test('a moved machine keeps its record, though a new one takes its address', async () => {
  const { revision } = await compiled({ root: true });
  const recorded = (of, ids) => {
    const resources = Object.entries(ids).map(([address, id]) => ({ address, id, tainted: false }));
    const items = resources.map(({ address, id }) => ({ address, kind: MACHINE, fields: { instanceId: id } }));
    return withState(of, revision, { resources, secrets: [] }, items);
  };
  const first = recorded({ machines: [], resources: [] }, { 'aws_instance.a': 'i-1' });
  first.machines[0].facts = { kept: 'yes' };
  expect(recorded(first, { 'aws_instance.a': 'i-2', 'aws_instance.b': 'i-1' }).machines).toMatchObject([
    { name: 'shop-app-1', instanceId: 'i-1', foreign: 'aws_instance.b', facts: { kept: 'yes' } },
    { name: 'shop-app-2', instanceId: 'i-2' },
  ]);

  const operations = [{ kind: 'move', source: 'aws_instance.a', address: 'aws_instance.b' }];
  const plan = { changes: [], drift: [], operations };
  const proposal = { power: [], items: [], outputs: [], operations };
  expect(expectedMachines({ run: {}, pending: {} }, revision, first.machines, plan, proposal)).toMatchObject([
    { name: 'shop-app-1', instanceId: 'i-1' },
  ]);
});

test('a move that reached the backend without its revision is undone by the next plan', async () => {
  const { revision } = await compiled({ root: false });
  const deployment = { movingNode: 'app', resources: [{ address: 'module.app.aws_sns_topic.this' }] };
  const resources = [{ mode: 'managed', type: 'aws_sns_topic', name: 'this', instances: [{ attributes: {} }] }];
  const moved = JSON.stringify({ version: 4, terraform_version: '1.9.0', serial: 2, lineage: 'a', resources });
  const { edit } = rootMoveOf(deployment, revision, revision);
  expect(JSON.parse(edit(moved)).resources).toMatchObject([{ module: 'module.app', name: 'this' }]);
  expect(edit(edit(moved))).toBe(edit(moved));
});

const local = (argument) => ({ 'more.tf': `terraform {\n  backend "local" { ${argument} }\n}` });
const typed = (value) => ({ inputs: { env: { default: value } } });
const HCP = { broker: { hcp: { host: '127.0.0.1:1', organization: 'team', token: { env: 'SECRET' } } } };

test.each([
  ['has import blocks, so it cannot share a stack with other', {}, { 'more.tf': IMPORT }, OTHER],
  ['root cannot be false, since the node has a workspace', { root: false, workspace: 'prod' }],
  ['the folder declares no backend', { backend: 'own' }],
  ['an absolute path', { backend: 'own' }, local('path = "../prod.tfstate"')],
  ['an absolute workspace_dir', { backend: 'own', workspace: 'prod' }, local('path = "/srv/prod.tfstate"')],
  ['an HCP Terraform workspace', { backend: 'own' }, { 'more.tf': 'terraform {\n  cloud {}\n}' }],
  ['aws runs in HCP Terraform', { backend: 'own' }, { 'more.tf': S3 }, HCP],
  ['workspace cannot be set in HCP Terraform', { workspace: 'prod' }, {}, HCP],
  ['backendConfig has no effect without backend: own', { backendConfig: { key: 'a' } }],
  ['There is no file or folder stacks/shop/app/prod.tfvars', { varFiles: 'prod.tfvars' }],
  ['prod.tfvars:1:', { varFiles: 'prod.tfvars' }, { 'prod.tfvars': 'name = = 1' }],
  ['is not UTF-8', { varFiles: 'prod.tfvars' }, { 'prod.tfvars': Buffer.from('name = "Zürich"', 'latin1') }],
  ['is a folder', { varFiles: '../other' }],
  ["one of Muster's own private files", { varFiles: '../../../muster.yaml' }],
  ['outside the configuration folder', { varFiles: '../../../../prod.tfvars' }],
  ['an input may not add ".."', { varFiles: '${{ inputs.env }}.tfvars' }, {}, typed('../other/prod')],
  ['may hold only letters', { workspace: '${{ inputs.env }}' }, {}, typed('../prod')],
  ['names "evn", which is not an input', { workspace: '${{ inputs.evn }}' }, {}, typed('prod')],
  [
    'locks registry.terraform.io/hashicorp/aws at 6.1.0, and app at 6.0.0',
    {},
    { '.terraform.lock.hcl': lock('6.0.0'), '../other/.terraform.lock.hcl': lock('6.1.0') },
    OTHER,
  ],
])('refused: %s', async (words, ...args) => {
  await expect(compiled(...args)).rejects.toThrow(words);
});

test('what a .terraformignore names is left out, unless the stack itself names it', async () => {
  const kept = ['docs/keep.md', 'app.py', 'prod.tfvars'];
  const left = ['docs/notes.md', 'cache/big.bin', 'broken.tf', 'dev.tfvars', '.terraform/x', 'terraform.tfstate'];
  const { tree } = await compiled(
    { varFiles: 'prod.tfvars' },
    {
      ...Object.fromEntries([...kept, ...left].map((path) => [path, path === 'broken.tf' ? '{' : ''])),
      '../.terraformignore': '*.tfvars\r\ncache/\r\n',
      '.terraformignore': '# Notes\ndocs/\n!docs/keep.md\n/broken.tf\n',
    },
  );
  expect([...kept, ...left].filter((path) => existsSync(join(tree, 'sources/stacks/shop/app', path)))).toEqual(kept);
});
