import { readFileSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storedState, twoAccounts } from '../safety/account-support.ts';
import { install } from '../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;

/** The local cloud, but the next create or delete fails with whatever a test has put in a file. */
beforeAll(async () => {
  muster = await install({ roles: [] });
  const folder = join(muster.dir, 'clouds/local');
  const trouble =
    'if mv $MUSTER_LOCAL_CLOUD/trouble $MUSTER_LOCAL_CLOUD/told; then cat $MUSTER_LOCAL_CLOUD/told; exit 1; fi';
  const template = readFileSync(join(folder, 'main.tf.hbs'), 'utf8');
  writeFileSync(
    join(folder, 'main.tf.hbs'),
    template.replace(/set -eu;?/g, () => `set -eu; ${trouble};`),
  );
  const errors =
    'errors:\n  passing: [Too Many Requests]\n  advice: [{ match: over quota, nextStep: Raise the quota. }]\n';
  writeFileSync(join(folder, 'cloud.yaml'), errors, { flag: 'a' });
  await muster.serve();
});
afterAll(() => muster.stop());

const failNextWith = (error) => writeFileSync(join(muster.dir, 'data/local-cloud/trouble'), error);

test('an approved destroy that meets a passing error is finished by a new plan', async () => {
  await muster.expectSaid('create web count=2', 'succeeded');
  const { run } = await muster.expectSaid('destroy web', 'awaiting-approval');
  failNextWith('429 Too Many Requests');
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });

  expect(muster.inCloud('web')).toEqual([]);
  expect((await muster.say(`logs ${run}`)).text).toMatch(
    /Too Many Requests.*transient error.*terraform plan.*terraform apply/s,
  );
});

test('a second try that would delete what the first plan did not is not made', async () => {
  failNextWith('429 Too Many Requests');
  const { text } = await muster.expectSaid('create half', 'failed');
  expect(text).toContain('It was not tried again, as that would replace terraform_data.machine["half-1"]');
});

test("any other error is not tried again, and gets the cloud's advice", async () => {
  failNextWith('over quota');
  const { text, run } = await muster.expectSaid('create big', 'failed');
  expect(text).toContain('Raise the quota.');
  expect((await muster.say(`logs ${run}`)).text).not.toContain('transient error');
});

test("a second try is not made with another account's credentials", async () => {
  await muster.expectSaid('create kept', 'succeeded');
  const { run } = await muster.expectSaid('destroy kept', 'awaiting-approval');
  // The delete waits to read its error from a pipe, so the credentials change while it is under way.
  const pipe = join(muster.dir, 'data/local-cloud/trouble');
  await execa('mkfifo', [pipe]);
  const opening = open(pipe, 'w');
  await muster.say(`approve ${run}`, { as: 'lead', wait: false });
  const error = await opening;
  const accounts = twoAccounts(muster);
  accounts.use(accounts.other);
  await error.write('429 Too Many Requests');
  await error.close();

  const { status, text } = await muster.outcome(run);
  expect(status).toBe('failed');
  expect(text).toContain(`now uses the folder ${accounts.other}`);
  expect(await storedState(muster, 'kept')).toContain('kept-1');
});
