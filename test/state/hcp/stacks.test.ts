import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { writeFiles } from '../../../src/engines/folder.ts';
import { hcpInstallation } from './installation.ts';

const PASSWORD = 'correct-horse\nbattery-staple';

const site = hcpInstallation((settings) => {
  settings.secrets = { db_password: { file: 'db.password' } };
  settings.terraform.engines = { tofu: { engine: 'opentofu' } };
});

const STORE = `
variable "label" { type = string }
variable "password" {
  type      = string
  sensitive = true
}
resource "terraform_data" "store" {
  input            = var.password
  triggers_replace = var.label
}
output "address" { value = "\${var.label}.internal" }
output "password_length" { value = nonsensitive(length(var.password)) }
output "login" {
  value     = "app:\${var.password}"
  sensitive = true
}`;

const SHOP = `
version: 1.0.0
inputs:
  label: { type: string, default: db }
  db_password: { type: string, secret: true }
nodes:
  store:
    terraform: ./store
    inputs:
      label: \${{ inputs.label }}
      password: \${{ inputs.db_password }}
  web:
    cluster: { count: 1 }
outputs:
  address: \${{ nodes.store.address }}
  length: \${{ nodes.store.password_length }}
  login: \${{ nodes.store.login }}
`;

beforeAll(() =>
  writeFiles(site.dir, {
    'db.password': PASSWORD,
    'stacks/shop/stack.yaml': SHOP,
    'stacks/shop/store/main.tf': STORE,
  }),
);

test('a check that fails in a remote apply is on the card, and an OpenTofu engine is refused', async () => {
  const check =
    'check "fresh" {\n assert {\n condition = terraform_data.a.output > 30\n error_message = "Too old."\n }\n}';
  await writeFiles(site.dir, {
    'stacks/checked/stack.yaml': 'nodes: { app: { terraform: ./app } }',
    'stacks/checked/app/main.tf': `resource "terraform_data" "a" { input = 3 }\n${check}`,
  });
  expect((await site.expectSaid('deploy checked stack=checked', 'succeeded')).text).toContain('fresh: Too old.');

  await writeFiles(site.dir, { 'stacks/checked/stack.yaml': 'engine: tofu\nnodes: { app: { terraform: ./app } }' });
  expect((await site.expectSaid('deploy checked', 'refused')).text).toContain(
    'is OpenTofu, which HCP Terraform cannot',
  );
});

test('a stack deploys with its modules and secrets, and gives outputs though its state is slow to come', async () => {
  site.hcp.misbehave({ processingRequests: 2 });
  const { run } = await site.expectSaid('deploy shop stack=shop', 'succeeded');
  expect(site.hcp.exchanges.filter(({ status }) => status === 503)).toHaveLength(2);
  expect((await site.say('machines shop')).data.machines).toMatchObject([{ name: 'shop-web-1', joined: true }]);
  const outputs = await site.say('outputs shop');
  expect(outputs.data.outputs).toMatchObject({ address: 'db.internal', length: PASSWORD.length });

  const uploaded = await execa(
    'grep',
    ['-rl', '--exclude=plan.bin', 'correct-horse', site.lastRun('shop').runner.root],
    {
      reject: false,
    },
  );
  expect(uploaded.exitCode, uploaded.all).toBe(1);
  expect(JSON.stringify([outputs, await site.say(`logs ${run}`)])).not.toContain('correct-horse');
});

test('it is changed through the gate, and destroyed after its files are gone', async () => {
  await site.approved('deploy shop label=other');
  expect((await site.say('outputs shop')).data.outputs.address).toBe('other.internal');

  rmSync(join(site.dir, 'stacks/shop'), { recursive: true });
  await site.approved('destroy shop');
  expect(site.inCloud('shop-web')).toEqual([]);
  await site.untilNoWorkspace('shop');
});

test.skipIf(!process.env.MUSTER_SPECS)("all that was exchanged fits HashiCorp's description", () => {
  expect(site.departuresFromSpec()).toEqual([]);
});
