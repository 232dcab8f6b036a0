import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { expectRefused } from '../safety/support.ts';
import { applyByHand } from '../support/apply-by-hand.ts';
import { eventually, install } from '../support/installation.ts';

const muster = await install();
afterAll(() => muster.stop());
const done = (text) => muster.expectSaid(text, 'succeeded');
const retention = (limits) => muster.edit((settings) => Object.assign(settings, { retention: limits }));
const keys = (pattern) => muster.services.store.redis.list('KEYS', muster.services.store.key(pattern));

test("a preview is refused once plain Terraform has changed the folder's own state", async () => {
  const rootWith = (text) => `terraform {
  backend "local" { path = "${join(muster.dir, 'own.tfstate')}" }
}
resource "terraform_data" "app" { input = "${text}" }`;
  const byHand = (text) => {
    writeInto(muster.dir, { 'by-hand/main.tf': rootWith(text) });
    return applyByHand(muster.info, join(muster.dir, 'by-hand'));
  };
  await byHand('one');
  writeInto(muster.dir, {
    'stacks/own/stack.yaml': 'nodes:\n  live: { terraform: ./live, backend: own }\n',
    'stacks/own/live/main.tf': rootWith('two'),
  });
  const { run } = await done('deploy own stack=own preview=true');
  await byHand('by hand');

  const { text, buttons } = await expectRefused(muster, `apply ${run}`, 'The state of own has changed');
  expect(text).toContain('Nothing was changed.');
  expect(await muster.services.deployments.get('own')).toBeUndefined();
  const again = await done(buttons[0].command);
  expect(again.attachment.content).toContain('"by hand" -> "two"');
  await done(`apply ${again.run}`);
});

test('saved previews and earlier revisions hold their files for as long as they are kept, and no longer', async () => {
  const edit = () =>
    writeInto(muster.dir, {
      'stacks/big/stack.yaml': 'nodes:\n  app: { terraform: ./app }\n',
      'stacks/big/app/main.tf': 'resource "terraform_data" "app" { input = filemd5("${path.module}/data") }',
      'stacks/big/app/data': randomBytes(400_000),
    });
  const chunkCount = async () => (await keys('chunk:*')).length;
  edit();
  const built = await done('deploy big stack=big');
  edit();
  await done('deploy big');
  const held = await chunkCount();

  retention({ savedPreviews: 1 });
  edit();
  const [older, newer] = [await done('deploy big preview=true'), await done('create other count=1 preview=true')];
  await eventually(async () => expect(await chunkCount()).toBe(held));
  await expectRefused(muster, `apply ${older.run}`, 'no longer has one');
  expect((await done(`status ${newer.run}`)).text).toContain('It can be applied until');

  retention({ previews: '1s' });
  const brief = await done('create brief count=1 preview=true');
  await eventually(async () => expect(await keys(`plan:${brief.run}`)).toEqual([]));
  await expectRefused(muster, `apply ${brief.run}`, 'no longer has one');

  retention({});
  expect((await done(`rollback big to=${built.run}`)).data.plan).toMatchObject({ update: 1 });
});

test('a rollback passes over a revision whose apply failed, and one that fails is finished by the same rollback', async () => {
  const broken = join(muster.dir, 'broken');
  writeInto(muster.dir, {
    'stacks/app/stack.yaml':
      'inputs:\n  v: { default: a }\nnodes:\n  app: { terraform: ./app, inputs: { v: "${{ inputs.v }}" } }\n',
    'stacks/app/app/main.tf': `variable "v" {}
resource "terraform_data" "app" { input = var.v }
resource "terraform_data" "after" {
  input = var.v
  lifecycle {
    precondition {
      condition     = terraform_data.app.output != trimspace(file("${broken}"))
      error_message = "It failed."
    }
  }
}`,
    broken: 'b',
  });
  const built = await done('deploy app stack=app');
  await muster.expectSaid('deploy app v=b', 'failed');
  await done('deploy app v=c');

  writeInto(muster.dir, { broken: 'a' });
  const failed = await muster.expectSaid('rollback app', 'failed');
  expect(failed.text).toContain(`Failed: rollback app to=${built.run}`);
  const [finish] = (await done('status app')).buttons;
  expect(finish.command).toBe(`rollback app to=${failed.run}`);
  writeInto(muster.dir, { broken: 'none' });
  await done(finish.command);
  expect(
    (await muster.services.deployments.revisions.get((await muster.services.deployments.get('app')).id)).values,
  ).toEqual({ v: 'a' });
});
