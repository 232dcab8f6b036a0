import { expect, onTestFinished, test } from 'vitest';
import { providerAt } from '../../../src/stacks/account-keys.ts';
import { azure } from '../../support/clouds/azure/index.ts';
import { digitalocean, TEAM } from '../../support/clouds/digitalocean/index.ts';
import { google } from '../../support/clouds/google/index.ts';
import { CUSTOMER, linode } from '../../support/clouds/linode.ts';
import { oracle } from '../../support/clouds/oracle.ts';
import { reply, standIn } from '../../support/clouds/server.ts';

test.for([
  { cloud: digitalocean, id: TEAM },
  { cloud: linode, id: CUSTOMER },
  { cloud: google, id: google.scope.project },
  { cloud: azure, env: { ARM_SUBSCRIPTION_ID: 'ABC-1' }, id: 'abc-1' },
  { cloud: oracle, env: { OCI_TENANCY_OCID: 'ocid1.tenancy.oc1..b' }, id: 'ocid1.tenancy.oc1..b' },
  { cloud: oracle, env: { OCI_AUTH: 'InstancePrincipal' }, id: undefined },
])('the account on $cloud.name is $id', async ({ cloud, env, id }) => {
  const world = await standIn(cloud, [], onTestFinished);
  expect(await cloud.api.identity.read(world.account(env))).toBe(id);
});

test('a DigitalOcean token without account:read leaves the team unknown', async () => {
  const world = await standIn(digitalocean, [], onTestFinished);
  world.interfere = () => reply(403, { id: 'forbidden', message: 'You are not authorized to perform this operation' });
  expect(await digitalocean.api.identity.read(world.account())).toBeUndefined();
});

test("an Azure resource's id names its subscription", () => {
  expect(azure.api.identity.inResourceId('/subscriptions/ABC-1/resourceGroups/web')).toBe('abc-1');
});

test.for([
  ['aws_vpc.main', 'aws'],
  ['module.net["a.b_c"].module.inner[0].github_repository.this["x.y"]', 'github'],
  ['module.cluster.terraform_data.machine["web-1"]', 'terraform'],
])('%s is of the provider %s', ([address, provider]) => {
  expect(providerAt(address)).toBe(provider);
});

test.for([
  ...['B2s', 'DS2_v2', 'D2s_v3', 'D2as_v4', 'D2ds_v5', 'E8-4ads_v5', 'F4s_v2', 'L8s_v3', 'NC4as_T4_v3'].map((size) => [
    size,
    true,
  ]),
  ...['B2ts_v2', 'B2s_v2', 'D2s_v4', 'D2as_v5', 'D2ps_v6', 'E8-4s_v5', 'F4as_v6', 'DC2s_v3'].map((size) => [
    size,
    false,
  ]),
])("whether a stop of Azure's %s erases a disk: %s", async ([size, erases]) => {
  expect(await azure.api.stopErasesDisk(undefined, { size: `Standard_${size}` })).toBe(erases);
});

test("on Google a local SSD is at risk from the provider's stop, and not from Muster's", async () => {
  const erases = (planned) => google.api.stopErasesDisk(undefined, { size: 'n2-standard-2', planned });
  expect(await erases({ scratch_disk: [{ interface: 'NVME' }] })).toBe(true);
  expect(await erases({ scratch_disk: [] })).toBe(false);
  expect(await erases(undefined)).toBe(false);
});
