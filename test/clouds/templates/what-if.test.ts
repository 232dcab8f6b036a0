import { expect, onTestFinished, test } from 'vitest';
import { forecastByWhatIf } from '../../../src/clouds/templates/what-if.ts';
import { azure } from '../../support/clouds/azure/index.ts';
import { reply, standIn, TOKEN } from '../../support/clouds/server.ts';

const GROUP = '/subscriptions/sub/resourceGroups/shop';
const PLANNED = {
  id: `${GROUP}/providers/Microsoft.Resources/deployments/network`,
  deployment_mode: 'Incremental',
  template_content: '{"resources":[]}',
  template_spec_version_id: '',
  parameters_content: '{"size":{"value":3}}',
};
const NETWORK = 'Microsoft.Network/virtualNetworks/main';
const change = (changeType, delta?) => ({ resourceId: `${GROUP}/providers/${NETWORK}`, changeType, delta });

/** Azure accepts a what-if, and has its result at another address only after it has been asked there once. */
async function whatIf(result, accept = (location) => ({ status: 202, headers: { location } })) {
  const cloud = await standIn(azure, [], onTestFinished);
  let asked = false;
  cloud.interfere = ({ method, path, query, headers }) => {
    if (headers.authorization !== `Bearer ${TOKEN}` || !query.has('api-version')) return undefined;
    const location = `${cloud.url}/subscriptions/sub/operationresults/1?${query}`;
    if (method === 'POST' && path === `${PLANNED.id}/whatIf`) return accept(location);
    if (method !== 'GET' || !path.endsWith('/operationresults/1')) return undefined;
    if (asked) return reply(200, result);
    asked = true;
    return { status: 202, headers: { location } };
  };
  return { forecast: await forecastByWhatIf(cloud.account(), PLANNED), exchanges: cloud.exchanges };
}

const succeeded = (properties) => ({ status: 'Succeeded', properties });

test('a what-if is made from the plan, and is harmless if it only adds and edits', async () => {
  const noise = [{ path: 'properties.enableDdosProtection', propertyChangeType: 'Delete', before: false }];
  const changes = [change('Create'), change('Ignore'), change('NoChange'), change('Modify', noise)];
  const { forecast, exchanges } = await whatIf(succeeded({ changes }));

  expect(forecast).toEqual({ losses: [], doubts: [] });
  expect(JSON.parse(exchanges.find(({ path }) => path.endsWith('/whatIf')).body).properties).toEqual({
    mode: 'Incremental',
    template: { resources: [] },
    parameters: { size: { value: 3 } },
    whatIfSettings: { resultFormat: 'FullResourcePayloads' },
  });
});

test('a deleted resource is a loss, and the children that an incremental update may drop are in doubt', async () => {
  const delta = [
    {
      path: 'properties.subnets',
      propertyChangeType: 'Array',
      children: [{ path: '1', propertyChangeType: 'Delete', before: { name: 'db' } }],
    },
    { path: 'properties.virtualNetworkPeerings', propertyChangeType: 'Delete', before: [{ name: 'hub' }] },
  ];
  const { forecast } = await whatIf(succeeded({ changes: [change('Delete'), change('Modify', delta)] }));
  expect(forecast).toEqual({
    losses: [{ action: 'delete', what: NETWORK }],
    doubts: ['subnets/db', 'virtualNetworkPeerings/hub'].map((child) => `${NETWORK}/${child} may be deleted`),
  });
});

test('what it could not see is in doubt', async () => {
  const diagnostics = [{ level: 'Warning', message: 'A nested deployment got short-circuited.' }];
  const result = succeeded({ changes: [change('Unsupported')], potentialChanges: [change('Delete')], diagnostics });
  expect((await whatIf(result)).forecast.doubts).toEqual([
    `the what-if cannot tell what happens to ${NETWORK}`,
    `${NETWORK} may be deleted`,
    'the what-if warns: A nested deployment got short-circuited.',
  ]);
});

test('one that fails gives its innermost cause', async () => {
  const error = { message: 'See details.', details: [{ message: 'The name is taken.' }] };
  expect((await whatIf({ status: 'Failed', error })).forecast.doubts).toEqual([
    'the what-if failed: The name is taken.',
  ]);
});

test('a reply with neither a result nor an address proves nothing', async () => {
  expect((await whatIf({}, () => ({ status: 202 }))).forecast.doubts).toEqual(['Azure gave no answer to the what-if']);
});

test('a refusal is an error', async () => {
  await expect(whatIf({}, () => reply(403, { error: { code: 'AuthorizationFailed' } }))).rejects.toThrow('HTTP 403');
});
