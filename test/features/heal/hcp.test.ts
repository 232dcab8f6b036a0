import { expect, test } from 'vitest';
import { hcpInstallation } from '../../state/hcp/installation.ts';
import { machineFaultsOf, proposalIn } from './machine-faults.ts';

const site = hcpInstallation();

test('in a workspace, a heal makes a lost machine anew with one run that does not refresh', async () => {
  const ward = machineFaultsOf(site);
  await site.expectSaid('create web count=2', 'succeeded');
  const kept = ward.idOf('web-1');
  ward.terminate('web-2');
  const { run } = await site.expectSaid('heal web preview=true', 'succeeded');
  expect(proposalIn(await site.expectSaid(`apply ${run}`, 'succeeded'))).toEqual(['web-2 gone: create']);

  expect(site.hcp.runsOf('web').at(-1)).toMatchObject({ status: 'applied', attributes: { refresh: false } });
  expect(ward.idOf('web-1')).toBe(kept);
  expect(ward.read('web-2', '/etc/muster/identity.json')).toContain('web-2');
});
