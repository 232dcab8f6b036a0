import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { install } from '../../../support/installation.ts';
import { approved, ECHO, writeInto } from './support.ts';

const PASSWORD = 'hunter2-${x}-correct-horse';

const shop = (version, extra = '') => `
version: ${version}
description: A greeting and some machines
inputs:
  greeting: { label: What to say }
  count: { type: integer, default: 2 }
  tier: { choices: [gold, silver], default: silver }
  password: { secret: true }
nodes:
  web:
    cluster:
      count: \${{ inputs.count }}
    depends_on: words
  words:
    terraform: ./echo
    inputs:
      value: "\${{ inputs.greeting }}, \${{ inputs.tier }} ${version}"
  vault:
    terraform: ./echo
    inputs:
      value: db://app:\${{ inputs.password }}@db
  peers:
    stack: relay@1.0.0
    inputs:
      private_ips: <<web
${extra}
outputs:
  words: \${{ nodes.words.value }}
  url: \${{ nodes.vault.value }}
  peers: \${{ nodes.peers.joined }}
`;

const RELAY = `
version: 1.0.0
inputs:
  private_ips: { type: list }
nodes:
  echo:
    terraform: ../shop/1.9/echo
    inputs:
      value:
        hcl: join(" ", var.private_ips)
outputs:
  joined: \${{ nodes.echo.value }}
`;

let muster: Awaited<ReturnType<typeof install>>;
const outputs = async (name) => (await muster.expectSaid(`outputs ${name}`, 'succeeded')).data.outputs;
const machines = async (name) => (await muster.say(`machines ${name}`)).data.machines;

beforeAll(async () => {
  muster = await install({
    env: { SHOP_PASSWORD: PASSWORD },
    configure(settings) {
      settings.secrets = { password: { env: 'SHOP_PASSWORD' } };
      settings.stacks = { shop: { values: { staging: { greeting: 'from the set', tier: 'gold' } } } };
    },
  });
  writeInto(muster.dir, {
    'stacks/shop/1.9/stack.yaml': shop('1.9'),
    'stacks/shop/1.9/echo/main.tf': ECHO,
    'stacks/relay/stack.yaml': RELAY,
    'stacks/broken/stack.yaml': 'nodes:\n  a:\n    terrafrom: ./a\n',
  });
});
afterAll(() => muster?.stop());

describe('a stack from first deploy to destroy', () => {
  const greeting = 'hi ${upper("x")} %{ y } ${{ secrets.password }}';

  test('a refusal lists all that is wrong, and keeps the name free', async () => {
    const { text } = await muster.expectSaid('deploy shop stack=shop count=many teir=gold password=x1y2z3', 'refused');
    expect(text).toContain('shop has no input "teir". Did you mean "tier"?');
    expect(text).toContain('password is a secret, and those never come from chat.');
    expect(text).toContain('greeting is missing: What to say (text).');
    expect(text).toContain('count must be a whole number.');
    expect(text).not.toContain('x1y2z3');
    expect((await muster.say('list')).data.deployments).toEqual([]);
  });

  test('a preview shows the plan and makes nothing', async () => {
    const { text } = await muster.expectSaid('deploy shop stack=shop greeting=hi preview=true', 'succeeded');
    expect(text).toContain('create shop-web-2');
    expect(text).toContain('create module.peers.module.echo.terraform_data.kept');
    expect((await muster.say('list')).data.deployments).toEqual([]);
  });

  test('it deploys, wires its nodes, keeps typed text as text and shows no secret', async () => {
    const { run, text } = await muster.expectSaid(`deploy shop stack=shop greeting='${greeting}'`, 'succeeded');
    expect(text).toContain('shop is ready: shop 1.9, 2 machines');
    const made = await machines('shop');
    expect(made.map(({ name, joined }) => [name, joined])).toEqual([
      ['shop-web-1', true],
      ['shop-web-2', true],
    ]);
    expect(await outputs('shop')).toEqual({
      words: `${greeting}, silver 1.9`,
      url: '(sensitive)',
      peers: made.map(({ privateIp }) => privateIp).join(' '),
    });
    expect((await muster.cli(['ssh', 'shop-web-2', '--', 'hostname'])).stdout).toBe('shop-web-2');
    expect((await muster.cli(['state', 'pull', 'shop'])).stdout).toContain(`db://app:${PASSWORD}@db`);

    const seen = [await muster.messages(), await muster.say(`logs ${run}`), await muster.say('status shop')];
    expect(JSON.stringify(seen)).not.toContain('correct-horse');
    expect((await muster.say('drift check shop')).data.findings).toEqual([]);
  });

  test("a cluster cannot take the name of a node's machines", async () => {
    expect((await muster.expectSaid('create shop-web', 'refused')).text).toContain('status shop');
  });

  test('it stays on its version and keeps its inputs and its scale until told', async () => {
    writeInto(muster.dir, {
      'stacks/shop/1.10/stack.yaml': shop('1.10', '  extra:\n    terraform: ./echo\n    inputs: { value: 1 }'),
      'stacks/shop/1.10/echo/main.tf': ECHO,
    });
    await muster.expectSaid('scale shop count=3', 'succeeded');
    await muster.expectSaid('deploy shop tier=gold', 'succeeded');
    expect((await outputs('shop')).words).toBe(`${greeting}, gold 1.9`);
    expect((await outputs('shop')).peers.split(' ')).toHaveLength(3);

    await muster.expectSaid('deploy shop version=1.10 values=staging', 'succeeded');
    expect((await outputs('shop')).words).toBe('from the set, gold 1.10');
    expect(muster.inCloud('shop-web')).toHaveLength(3);
  });

  test('the catalog lists versions and inputs, and a broken stack spoils only itself', async () => {
    const { data, text } = await muster.expectSaid('catalog', 'succeeded', { as: 'guest' });
    expect(data.stacks.map(({ name, versions }) => [name, versions])).toEqual([
      ['broken', []],
      ['relay', ['1.0.0']],
      ['shop', ['1.10', '1.9']],
    ]);
    expect(text).toContain('Inputs: greeting, count, tier, password.');
    expect((await muster.say('catalog shop')).text).toContain('tier (gold | silver, default silver)');
    const { text: refusal } = await muster.expectSaid('deploy b stack=broken', 'refused');
    expect(refusal).toMatch(/stack\.yaml:3: nodes\.a\.terrafrom is not a kind of node\. Did you mean "terraform"\?/);
  });

  test('a rollback that deletes waits for approval', async () => {
    const { text } = await approved(muster, 'deploy shop version=1.9 count=1');
    expect(text).toContain('3 deleted');
    expect(muster.inCloud('shop-web')).toEqual(['shop-web-1']);
  });

  test('a stopped machine is drift, and is put right', async () => {
    const [{ instanceId }] = await machines('shop');
    const path = `data/local-cloud/${instanceId}.json`;
    const record = JSON.parse(readFileSync(join(muster.dir, path), 'utf8'));
    writeInto(muster.dir, { [path]: JSON.stringify({ ...record, running: false }) });
    expect((await muster.say('drift check shop')).data.findings).toMatchObject([
      { kind: 'stopped', resource: 'shop-web-1' },
    ]);
    await muster.expectSaid('drift revert shop', 'succeeded');
    expect((await muster.say('drift check shop')).data.findings).toEqual([]);
  });

  test('another deployment takes its outputs, and so holds it in place', async () => {
    writeInto(muster.dir, {
      'stacks/client/stack.yaml': `
nodes:
  shop:
    existing: { deployment: shop }
  echo:
    terraform: ./echo
    inputs:
      value: \${{ nodes.shop.url }}
outputs:
  words: <<shop
  url: \${{ nodes.echo.value }}
`,
      'stacks/client/echo/main.tf': ECHO,
    });
    await muster.expectSaid('deploy client stack=client broker=aws', 'succeeded');
    expect(await outputs('client')).toEqual({ words: 'from the set, gold 1.9', url: '(sensitive)' });
    expect((await muster.expectSaid('destroy shop', 'refused')).text).toContain('its outputs are used by: client');
    await approved(muster, 'destroy client');
  });

  test('with its files gone it is still checked, exported and destroyed', async () => {
    rmSync(join(muster.dir, 'stacks'), { recursive: true });
    expect((await muster.expectSaid('drift check shop', 'succeeded')).data.findings).toEqual([]);

    const cwd = join(muster.dir, 'exported');
    await muster.cli(['export', 'shop', '--out', cwd]);
    const env = { ...muster.info.env, TF_VAR_muster_secrets: `{"inputs.password"="${PASSWORD.replace('$', '$$$$')}"}` };
    await execa('terraform', ['init'], { cwd, env });
    expect((await execa('terraform', ['plan', '-detailed-exitcode'], { cwd, env, reject: false })).exitCode).toBe(0);

    await approved(muster, 'destroy shop');
    expect(muster.inCloud('shop-web')).toEqual([]);
  });
});

test('a root folder with its own provider and backend runs unchanged', async () => {
  writeInto(muster.dir, {
    'stacks/legacy/stack.yaml': `
inputs:
  name: { default: plain }
nodes:
  all:
    terraform: ./envs/prod
    inputs:
      name: \${{ inputs.name }}
      password: x\${{ secrets.password }}
outputs:
  said: it said \${{ nodes.all.said }}
  hidden: \${{ nodes.all.hidden }}
`,
    'stacks/legacy/envs/prod/main.tf': `
terraform {
  backend "s3" { bucket = "theirs" }
}
# The one provider that needs no download. Terraform does not check the arguments of one that is unused.
provider "terraform" {
  alias  = "own"
  region = "theirs"
}
variable "name" {}
variable "suffix" {}
variable "password" { sensitive = true }
module "echo" {
  source = "../../modules/echo"
  value  = "\${var.name}\${var.suffix}"
}
output "said" { value = module.echo.value }
output "hidden" {
  value     = var.password
  sensitive = true
}
`,
    'stacks/legacy/envs/prod/terraform.tfvars': 'suffix = "!"\nname = "overruled"\n',
    'stacks/legacy/modules/echo/main.tf': ECHO,
  });
  await approved(muster, 'deploy old stack=legacy name=hello');
  expect(await outputs('old')).toEqual({ said: 'it said hello!', hidden: '(sensitive)' });
  expect((await muster.say('status old')).data.resources).toMatchObject([
    { address: 'module.echo.terraform_data.kept' },
  ]);
  await approved(muster, 'destroy old');
});
