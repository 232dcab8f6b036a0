import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { install } from '../../../support/installation.ts';
import { plainTerraform } from '../../../support/plain-terraform.ts';
import { writeInto } from './support.ts';

const muster = await install();
afterAll(() => muster.stop());

const resourcesOf = async (name) => (await muster.say(`status ${name}`)).data.resources;

test('a node becomes the root and a module again, and keeps its resources', async () => {
  const stackWith = (keys = '', others = '') =>
    writeInto(muster.dir, { 'stacks/switch/stack.yaml': `nodes:\n  db: { terraform: ./db, ${keys} }\n${others}` });
  writeInto(muster.dir, {
    'stacks/switch/db/inner/main.tf': 'resource "terraform_data" "this" {}',
    'stacks/switch/db/main.tf': `
      module "db" { source = "./inner" }
      resource "terraform_data" "new" { depends_on = [module.db] }
      moved {
        from = terraform_data.old
        to   = terraform_data.new
      }`,
  });
  stackWith();
  await muster.expectSaid('deploy switch stack=switch', 'succeeded');
  const wrapped = await resourcesOf('switch');

  stackWith('root: true');
  const { text } = await muster.expectSaid('deploy switch', 'succeeded');
  expect(text).toContain('deploy switch: 2 moved.');
  const atRoot = wrapped.map((each) => ({ ...each, address: each.address.replace('module.db.', '') }));
  expect(await resourcesOf('switch')).toEqual(atRoot);

  stackWith('', '  more: { terraform: ./db/inner }');
  await muster.expectSaid('deploy switch', 'succeeded');
  expect(await resourcesOf('switch')).toEqual(expect.arrayContaining(wrapped));
});

test('a state in the folder is not used in silence, and can be imported with its workspace', async () => {
  writeInto(join(muster.dir, 'stacks/ws'), {
    'stack.yaml': 'nodes: { m: { terraform: ./m, workspace: prod, varFiles: env/prod.tfvars } }',
    'm/env/prod.tfvars': 'copies = 2',
    'm/main.tf': `
      variable "copies" { default = 1 }
      resource "terraform_data" "db" {
        count            = var.copies
        triggers_replace = terraform.workspace
      }`,
  });
  const terraform = plainTerraform(muster, join(muster.dir, 'stacks/ws/m'));
  await terraform('workspace', 'new', 'prod');
  await terraform('apply', '-auto-approve', '-var-file=env/prod.tfvars');

  const file = 'terraform.tfstate.d/prod/terraform.tfstate';
  const { run, text } = await muster.expectSaid('deploy ws stack=ws', 'awaiting-approval');
  expect(text).toContain(`the node m starts from an empty state, though it has the file ${file}`);
  await muster.say(`reject ${run}`, { as: 'lead' });

  expect((await muster.cli(['state', 'import', 'ws', join(muster.dir, 'stacks/ws/m', file)])).stderr).toBe('');
  expect((await muster.expectSaid('deploy ws stack=ws', 'succeeded')).text).toContain('Nothing had to change');
  expect((await muster.expectSaid('drift check ws', 'succeeded')).data.findings).toEqual([]);
});

test.each([true, false])('a lock that cannot be met is named, with root: %s', async (root) => {
  writeInto(join(muster.dir, 'stacks/locked'), {
    'stack.yaml': `nodes: { m: { terraform: ./m, root: ${root} } }`,
    'm/main.tf': 'resource "aws_sns_topic" "t" {}',
    'm/.terraform.lock.hcl': 'provider "registry.terraform.io/hashicorp/aws" {\n  version = "5.100.0"\n}\n',
  });
  const { text } = await muster.expectSaid('deploy locked stack=locked broker=aws preview=true', 'failed');
  expect(text).toContain('5.100.0');
});
