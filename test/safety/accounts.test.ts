import { readdirSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { install } from '../support/installation.ts';
import {
  DOUBT,
  editRecord,
  forgetAccounts,
  recordedAccounts,
  storedState,
  twoAccounts,
  waitsBecause,
} from './account-support.ts';

let muster: Awaited<ReturnType<typeof install>>;
let accounts: ReturnType<typeof twoAccounts>;
let state: string;
beforeAll(async () => {
  muster = await install();
  accounts = twoAccounts(muster);
  await muster.expectSaid('create web count=1', 'succeeded');
  state = await storedState(muster, 'web');
});
afterAll(() => muster?.stop());
afterEach(async () => {
  accounts.use(accounts.own);
  expect(muster.inCloud('web')).toEqual(['web-1']);
  expect(readdirSync(accounts.other)).toEqual([]);
  expect(await storedState(muster, 'web')).toBe(state);
});

test('a new deployment records its account, and every command is refused in another', async () => {
  expect(await recordedAccounts(muster, 'web')).toEqual({ local: { broker: 'local', id: accounts.own } });
  accounts.use(accounts.other);
  for (const command of [
    'destroy web',
    'update web',
    'update web preview=true',
    'scale web count=2',
    'drift check web',
    'drift revert web',
    'drift accept web',
    'heal web',
    'recover web',
    'join web',
    'play web playbook=motd',
    'machine stop web-1',
    'machine start web-1',
    'machine replace web-1',
  ]) {
    const { text } = await muster.expectSaid(command, 'refused');
    expect(text, command).toContain(
      `web is in the folder ${accounts.own}, but the broker local now uses the folder ${accounts.other}.`,
    );
  }
});

test('a plan that waited while the account was swapped is not applied', async () => {
  const { run } = await muster.expectSaid('destroy web', 'awaiting-approval');
  accounts.use(accounts.other);
  expect((await muster.expectSaid(`approve ${run}`, 'refused', { as: 'lead' })).text).toContain(accounts.other);
});

test('while the account cannot be read, nothing is destroyed', async () => {
  const { run } = await muster.expectSaid('destroy web', 'awaiting-approval');
  accounts.use(`${accounts.other}/missing`);
  expect((await muster.expectSaid(`approve ${run}`, 'refused', { as: 'lead' })).text).toContain('cannot be confirmed');
  expect((await muster.expectSaid('destroy web', 'failed')).text).toContain('The local cloud cannot be read');
});

test('with no recorded account, a run that finds nothing waits, and the wrong account is not recorded', async () => {
  await forgetAccounts(muster, 'web');
  accounts.use(accounts.other);
  for (const command of ['destroy web', 'update web', 'drift revert web', 'heal web', 'recover web'])
    await waitsBecause(muster, command, DOUBT);
  await muster.expectSaid('join web', 'succeeded');
  expect((await muster.expectSaid('drift check web', 'failed')).text).toContain('local lists no machine of web');
  expect(await muster.services.deployments.get('web')).not.toHaveProperty('drift.findings.0');
  expect(await recordedAccounts(muster, 'web')).toBeUndefined();
});

test('with no recorded account, a waiting plan is still bound to the account that it was made in', async () => {
  const { run } = await muster.expectSaid('destroy web', 'awaiting-approval');
  accounts.use(accounts.other);
  const { text } = await muster.expectSaid(`approve ${run}`, 'refused', { as: 'lead' });
  expect(text).toContain(`This was planned in the folder ${accounts.own}`);
});

test.for(['drift check web', 'machine start web-1'])(
  '%s records the account where it finds the machines',
  async (command) => {
    await forgetAccounts(muster, 'web');
    await muster.expectSaid(command, 'succeeded');
    expect(await recordedAccounts(muster, 'web')).toEqual({ local: { broker: 'local', id: accounts.own } });
  },
);

test('a recover that waited for its doubt runs once it is approved', async () => {
  await muster.expectSaid('create api count=1', 'succeeded');
  await editRecord(muster, 'api', { accounts: undefined, unsettledBy: 'a-lost-run' });
  accounts.use(accounts.other);
  const { run } = await muster.expectSaid('recover api', 'awaiting-approval');
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  // The lost apply deleted nothing, so a machine that is not found stays in the state.
  expect((await muster.services.deployments.get('api')).machines).toMatchObject([{ name: 'api-1' }]);
  expect(await recordedAccounts(muster, 'api')).toBeUndefined();
});
