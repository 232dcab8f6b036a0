import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { refuseSharedState, requireUnchanged } from '../../../../src/state/own-state.ts';
import { expectRefused } from '../../../safety/support.ts';
import { install } from '../../../support/installation.ts';
import { plainTerraform } from '../../../support/plain-terraform.ts';
import { writeInto } from './support.ts';

const muster = await install();
afterAll(() => muster.stop());

const MAIN = `
terraform {
  backend "local" {}
}
variable "copies" { default = 1 }
variable "note" { default = "none" }
resource "terraform_data" "db" {
  count            = var.copies
  input            = var.note
  triggers_replace = terraform.workspace
}
output "name" { value = "db-\${terraform.workspace}" }
`;
const STACK = `
inputs:
  env: {}
  note: { default: none }
nodes:
  app:
    terraform: ./app
    backend: own
    backendConfig: ../backend.hcl
    workspace: \${{ inputs.env }}
    varFiles: ["../vars/\${{ inputs.env }}.tfvars"]
    inputs:
      note: \${{ inputs.note }}
outputs:
  name: <<app
`;

/** Writes a stack whose states are in a folder outside it, and returns plain Terraform in its root. */
async function team(stack) {
  const states = join(muster.dir, `${stack}-states`);
  mkdirSync(states);
  writeInto(join(muster.dir, 'stacks', stack), {
    'stack.yaml': STACK,
    'app/main.tf': MAIN,
    'backend.hcl': `workspace_dir = "${states}"`,
    'vars/prod.tfvars': 'copies = 2',
    'vars/dev.tfvars': 'copies = 1',
  });
  const terraform = plainTerraform(muster, join(muster.dir, 'stacks', stack, 'app'));
  await terraform('init', '-backend-config=../backend.hcl');
  await terraform('workspace', 'new', 'prod');
  return { states, terraform };
}

test('a team tries Muster on its own backend, and leaves again', async () => {
  const { states, terraform } = await team('own');
  await terraform('apply', '-auto-approve', '-var-file=../vars/prod.tfvars');
  const stored = () => readFileSync(join(states, 'prod/terraform.tfstate'), 'utf8');
  const before = stored();

  const preview = await muster.expectSaid('deploy prod stack=own env=prod preview=true', 'succeeded');
  expect(preview.text).toMatch(/no changes/i);
  expect(stored()).toBe(before);
  await muster.expectSaid('deploy prod stack=own env=prod note=muster', 'succeeded');
  expect((await muster.say('outputs prod')).data.outputs).toEqual({ name: 'db-prod' });
  expect(await muster.services.states.current.get((await muster.services.deployments.get('prod')).id)).toBeUndefined();

  const { lineage } = JSON.parse(stored());
  writeInto(states, { 'prod/terraform.tfstate': stored().replace(lineage, 'another') });
  await expectRefused(muster, 'destroy prod', 'a state of another lineage');
  writeInto(states, { 'prod/terraform.tfstate': stored().replace('another', lineage) });

  // The backend refused the state of a lost apply, and then the team applied.
  const { store, deployments, states: kept } = muster.services;
  const lose = async (state, stateVersion) => {
    const deployment = await deployments.get('prod');
    const changes = [{ address: 'terraform_data.db[0]', action: 'update' }];
    const unapplied = { run: 'lost', destroys: false, stateVersion, changes };
    await store.transact(async (tx) => {
      deployments.put(tx, { ...deployment, unsettledBy: 'lost', unapplied });
      const content = JSON.stringify({ ...state, serial: 50 });
      kept.current.put(tx, deployment.id, { version: 1, fence: 1, writer: 'lost', savedAt: 1, content });
    });
  };
  const teams = stored();
  await lose({ ...JSON.parse(teams), resources: [] }, `${lineage}/1`);
  await muster.expectSaid('recover prod', 'succeeded');
  expect(stored()).toBe(teams);
  await lose(JSON.parse(teams), `${lineage}/1`);
  const waiting = await muster.expectSaid('recover prod', 'awaiting-approval');
  expect(waiting.text).toContain("it writes over the team's own state");
  expect(stored()).toBe(teams);
  await muster.expectSaid(`approve ${waiting.run}`, 'succeeded', { as: 'lead' });
  await expect(requireUnchanged({ pullState: stored }, { name: 'prod' }, teams)).rejects.toThrow('changed meanwhile');
  expect(JSON.parse(stored()).serial).toBeGreaterThan(50);

  // One first deploy commits while another has passed the check.
  const prod = await deployments.get('prod');
  const claim = (tx, id) =>
    refuseSharedState(muster, { id, name: id, stack: {}, nodes: [], root: { backend: { location: 'both' } } }, tx);
  const second = store.transact(async (tx) => {
    await claim(tx, 'second');
    await store.transact(async (first) => {
      await claim(first, prod.id);
      deployments.put(first, { ...prod, stateLocation: 'both' });
    });
  });
  await expect(second).rejects.toThrow('prod already uses this state');
  await store.transact(async (tx) => deployments.put(tx, prod));

  await expectRefused(muster, 'deploy twin stack=own env=prod', 'The deployment prod already uses this state.');
  await expectRefused(muster, 'deploy prod env=dev', 'is in the workspace prod, and this would use dev');
  writeInto(muster.dir, { 'stacks/own/backend.hcl': `workspace_dir = "${states}-new"` });
  await expectRefused(muster, 'deploy prod', 'now name another state');
  writeInto(muster.dir, { 'stacks/own/stack.yaml': STACK.replace(/ +backend.*\n/g, '') });
  await expectRefused(muster, 'deploy prod', 'so it needs backend: own');

  expect(JSON.parse((await muster.cli(['state', 'pull', 'prod'])).stdout)).toEqual(JSON.parse(stored()));
  expect((await muster.cli(['state', 'forget', 'prod'])).stdout).toContain('Muster has forgotten prod.');
  expect(await muster.services.deployments.get('prod')).toBeUndefined();
  await terraform('plan', '-detailed-exitcode', '-var-file=../vars/prod.tfvars', '-var=note=muster');
});

test('a workspace that does not exist is made only after approval', async () => {
  const { states } = await team('fresh');
  const preview = await muster.expectSaid('deploy dev stack=fresh env=dev preview=true', 'succeeded');
  expect(preview.text).toContain('It starts from an empty state');
  const { run, text } = await muster.expectSaid('deploy dev stack=fresh env=dev', 'awaiting-approval');
  expect(text).toContain('it starts from an empty state in the workspace dev');
  expect(readdirSync(states)).toEqual(['prod']);

  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  const resources = () => JSON.parse(readFileSync(join(states, 'dev/terraform.tfstate'), 'utf8')).resources;
  expect(resources()).toMatchObject([{ instances: [{ attributes: { triggers_replace: { value: 'dev' } } }] }]);
  expect(existsSync(join(states, 'prod/terraform.tfstate'))).toBe(false);
  await muster.cli(['state', 'mv', 'dev', 'terraform_data.db', 'terraform_data.old'], { reject: true });
  expect(resources()).toMatchObject([{ name: 'old' }]);
  const destroy = await muster.expectSaid('destroy dev', 'awaiting-approval');
  expect(destroy.text).toMatch(/your team's own.*muster state forget dev/);
  await muster.expectSaid(`approve ${destroy.run}`, 'succeeded', { as: 'lead' });
  expect(resources()).toEqual([]);
});
