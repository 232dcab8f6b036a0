import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { NO_REAL_AWS } from '../../src/sandbox/moto.ts';
import { startGitServer } from '../support/git/index.ts';
import { makeRepository } from '../support/git/repository.ts';
import { install } from '../support/installation.ts';
import { plainTerraform } from '../support/plain-terraform.ts';
import { askBucket, createBucket } from '../support/state-bucket.ts';

const muster = await install();
const host = await startGitServer();
afterAll(() => Promise.all([muster.stop(), host.close()]));

const root = (name, output = 'image') => `
terraform {
  backend "s3" {
    bucket         = "team-state"
    key            = "${name}.tfstate"
    region         = "us-east-1"
    use_lockfile   = true
    use_path_style = true
  }
}
variable "copies" {}
module "app" {
  source = "../../modules/app"
  name   = "${name}"
  copies = var.copies
}
output "${output}" { value = module.app.image }
`;
const app = (image) => `
variable "name" {}
variable "copies" {}
resource "terraform_data" "server" {
  count            = var.copies
  input            = "\${var.name} runs ${image}"
  triggers_replace = [path.module, path.root, terraform.workspace]
}
output "image" { value = "${image}" }
`;

test('a repository goes from onboard through a branch preview, apply, promote and rollback, and back to plain Terraform', async () => {
  const aws = { ...NO_REAL_AWS, AWS_ENDPOINT_URL: muster.info.awsEndpoint, AWS_ACCESS_KEY_ID: 'sandbox' };
  muster.edit(({ brokers }) => {
    Object.assign(brokers.local.env, aws, { AWS_SECRET_ACCESS_KEY: { file: 'secrets/aws-secret.key' } });
  });
  await createBucket(muster.info);
  const origin = host.repository('infra', { token: 'read-only-token' });
  const first = origin.commit({
    'envs/staging/main.tf': root('staging'),
    'envs/staging/terraform.tfvars': 'copies = 1',
    'envs/prod/main.tf': root('prod'),
    'envs/prod/terraform.tfvars': 'copies = 2',
    'modules/app/main.tf': app('v1'),
  });
  const clone = makeRepository(join(muster.dir, 'clone'));
  clone.git('pull', '--quiet', origin.folder, 'main');
  clone.git('remote', 'add', 'origin', origin.url);
  const terraform = (name, ...args) =>
    plainTerraform(muster, join(clone.folder, 'envs', name), {
      ...aws,
      AWS_SECRET_ACCESS_KEY: muster.info.env.AWS_SECRET_ACCESS_KEY,
    })(...args);
  const servers = async (name) =>
    JSON.parse(await askBucket(muster.info, `/${name}.tfstate`)).resources[0].instances.map(
      ({ attributes }) => attributes,
    );
  const running = async (name) => (await servers(name)).map(({ input }) => input.value);
  for (const name of ['staging', 'prod']) {
    await terraform(name, 'init');
    await terraform(name, 'apply', '-auto-approve');
  }
  const ids = (await servers('prod')).map(({ id }) => id);

  // `.env` is read by every process with this configuration.
  writeFileSync(join(muster.dir, '.env'), 'GIT_TOKEN=read-only-token\n');
  const onboarded = await muster.cli(['onboard', clone.folder, '--token-env', 'GIT_TOKEN', '--ca', host.ca, '--write']);
  expect(onboarded.stdout).toContain('muster say deploy prod stack=prod preview=true');
  expect((await muster.expectSaid('deploy prod stack=prod preview=true', 'succeeded')).text).toMatch(/no changes/i);
  await muster.expectSaid('deploy staging stack=staging', 'succeeded');
  await muster.expectSaid('deploy prod stack=prod', 'succeeded');

  origin.git('switch', '--quiet', '--create', 'upgrade');
  const previewed = origin.commit({
    'modules/app/main.tf': app('v2'),
    'envs/staging/main.tf': root('staging', 'release'),
  });
  const preview = await muster.expectSaid('deploy staging ref=upgrade preview=true', 'succeeded');
  expect(preview.text).toContain(previewed.slice(0, 7));
  expect(await running('staging')).toEqual(['staging runs v1']);

  origin.commit({ 'modules/app/main.tf': app('v3') });
  const approved = async (text) => {
    const { run } = await muster.expectSaid(text, 'awaiting-approval');
    await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  };
  await approved(`apply ${preview.run} reason="Try v2"`);
  expect(await running('staging')).toEqual(['staging runs v2']);
  expect((await muster.say('outputs staging')).data.outputs).toEqual({ release: 'v2' });

  await approved('promote staging to=prod');
  expect(await running('prod')).toEqual(['prod runs v2', 'prod runs v2']);

  await host.stop();
  await muster.expectSaid('rollback prod', 'succeeded');
  await host.start();
  expect(await running('prod')).toEqual(['prod runs v1', 'prod runs v1']);
  expect((await servers('prod')).map(({ id }) => id)).toEqual(ids);

  const { runs } = (await muster.say('history prod', { as: 'guest' })).data;
  expect(runs.slice(0, 3).map(({ command, commit }) => [command, commit])).toEqual([
    [expect.stringMatching(/^rollback prod/), first],
    ['promote staging to=prod', previewed],
    ['deploy prod stack=prod', first],
  ]);

  expect(await terraform('prod', 'plan', '-no-color')).toContain('No changes.');
  clone.git('fetch', '--quiet', origin.folder, 'upgrade');
  clone.git('switch', '--quiet', '--detach', previewed);
  expect(await terraform('staging', 'plan', '-no-color')).toContain('No changes.');
});
