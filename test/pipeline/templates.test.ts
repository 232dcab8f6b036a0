import { expect, onTestFinished, test } from 'vitest';
import { readPlan } from '../../src/engines/terraform/plan.ts';
import { checkTemplates, withoutResends } from '../../src/features/drift/templates.ts';
import { forecastTemplates } from '../../src/pipeline/templates/forecast.ts';
import { stuckAddresses } from '../../src/pipeline/templates/stuck-stacks.ts';
import { planBlocks } from '../../src/pipeline/views/plan.ts';
import { isDestructive, planItemsOf } from '../../src/runs/plan-summary.ts';
import { summaryOf } from '../../src/runs/proposal.ts';
import { Masker } from '../../src/secrets/masker.ts';
import { cloudFormation, refuse, STACK_ID } from '../clouds/templates/cloudformation-stand-in.ts';
import { proposalOf, reasonsOf } from '../policy/support.ts';
import { compiled, SECRET, STORAGE } from '../stacks/template-stacks.ts';
import { azure } from '../support/clouds/azure/index.ts';
import { reply, standIn } from '../support/clouds/server.ts';

const QUEUE = 'aws_cloudformation_stack.queue';
const STORE = 'azurerm_resource_group_template_deployment.store';
const STACK = `nodes:
  queue: { cloudformation: { Resources: {} } }
  store: { arm: ./storage.json, broker: azure, inputs: { sku: Standard_LRS } }`;

/** The broker's region is another, so the stack's own must be read from its id or its plan. */
const AWS = { id: STACK_ID, name: 'shop', region: 'eu-west-1', template_body: 'old', parameters: { Key: '****' } };
const ARM = {
  id: '/subscriptions/sub/resourceGroups/shop/providers/Microsoft.Resources/deployments/store',
  resource_group_name: 'shop',
  deployment_mode: 'Incremental',
  template_content: '{}',
};

const planned = (address, actions, change) => ({
  address,
  mode: 'managed',
  type: address.split('.')[0],
  change: { actions, ...change },
});
const update = (address, before, edits, more = {}) =>
  planned(address, ['update'], { before, after: { ...before, ...edits }, ...more });

/** A worker's run on a stack with one template in each cloud. */
async function run({ actions = {}, whatIf = [], resources = [] } = {}) {
  const aws = await cloudFormation(actions);
  const arm = await standIn(azure, [], onTestFinished);
  arm.interfere = ({ path }) =>
    reply(
      200,
      path.endsWith('/token') ? { access_token: 't' } : { status: 'Succeeded', properties: { changes: whatIf } },
    );
  const env = { AWS_ENDPOINT_URL: aws.account.env.AWS_ENDPOINT_URL, ...azure.addresses(arm.url) };
  const { config, revision } = await compiled('aws', STACK, { 'storage.json': STORAGE }, { env });
  const deployment = { id: revision.id, resources };
  const job = {
    run: { deployment: 'shop', broker: 'aws' },
    services: { config: () => config, deployments: { get: async () => deployment } },
    worker: { env: {} },
    masker: new Masker(),
    interrupt: new AbortController(),
    log() {},
  };
  async function gate(...resource_changes) {
    const { changes, templates } = await forecastTemplates(
      job,
      revision,
      readPlan(JSON.stringify({ resource_changes })).changes,
    );
    const parts = { items: planItemsOf(changes, revision), templates };
    const plan = { ...summaryOf(proposalOf(parts)), templates };
    return { plan, reasons: reasonsOf(parts), card: JSON.stringify(planBlocks(plan)) };
  }
  return { aws, job, revision, deployment, gate };
}

const IDLE = { CreateChangeSet: () => refuse('ValidationError', 'No updates are to be performed.') };

test('a parameter that is not known yet needs approval, and no change set is made', async () => {
  const { gate, aws } = await run();
  const unknown = { after_unknown: { parameters: { Key: true } } };
  const { plan, reasons, card } = await gate(update(QUEUE, AWS, { parameters: {} }, unknown));
  expect(reasons).toEqual([`it may delete or replace something inside ${QUEUE}`]);
  expect(card).toContain('parameters.Key is known only after the apply');
  expect(isDestructive(plan)).toBe(false);
  expect(aws.calls).toEqual([]);
});

test('a change set that cannot be made needs approval, and the card says why without any secret', async () => {
  const { gate } = await run({
    actions: { CreateChangeSet: () => refuse('AccessDenied', `No rights for ${SECRET}.`) },
  });
  const { reasons, card } = await gate(update(QUEUE, AWS, { template_body: 'new' }));
  expect(reasons).toHaveLength(1);
  expect(card).toContain('there is no change set. A request to AWS failed with AccessDenied. No rights for');
  expect(card).not.toContain(SECRET);
});

test('an empty change set hides an update of parameters, but not one of anything else', async () => {
  const { gate } = await run({ actions: IDLE });
  expect((await gate(update(QUEUE, AWS, { parameters: { Key: 'k' } }))).plan.items).toEqual([]);
  const { plan, reasons } = await gate(update(QUEUE, AWS, { policy_body: '{}' }));
  expect([plan.counts.update, reasons]).toEqual([1, []]);
});

test.each([
  ['Modify', [], 'Nothing is deleted or replaced inside'],
  ['Delete', [`it deletes 1 resource inside ${STORE}`], 'Microsoft.Storage/storageAccounts/old inside'],
])('a what-if with %s gives the reasons %j', async (changeType, expected, words) => {
  const resourceId = '/subscriptions/sub/resourceGroups/shop/providers/Microsoft.Storage/storageAccounts/old';
  const { gate } = await run({ whatIf: [{ resourceId, changeType }] });
  const { plan, reasons, card } = await gate(update(STORE, ARM, { template_content: '{"resources":[]}' }));
  expect(reasons).toEqual(expected);
  expect(card).toContain(words);
  expect(isDestructive(plan)).toBe(changeType === 'Delete');
});

test("a module's first deployment in Complete mode needs approval, unless its group is new too", async () => {
  const { gate } = await run();
  const complete = planned(STORE, ['create'], { after: { ...ARM, deployment_mode: 'Complete' } });
  expect((await gate(complete)).card).toContain('deletes whatever else its resource group holds');
  const group = planned('azurerm_resource_group.own', ['create'], { after: { name: 'shop' } });
  expect((await gate(complete, group)).reasons).toEqual([]);
});

const stackIn = (StackStatus, owner = 'another') => ({
  DescribeStacks: () => ({
    Stacks: [{ StackId: STACK_ID, StackName: 'shop', StackStatus, Tags: [{ Key: 'muster', Value: owner }] }],
  }),
  DescribeStackEvents: () => ({ StackEvents: [] }),
});

test.each([
  ['CREATE_COMPLETE', 'k3v9x2ab', []],
  ['CREATE_FAILED', 'another', []],
  ['CREATE_FAILED', 'k3v9x2ab', ['it replaces 1 resource']],
])('a new stack whose name is held by one in %s, of the deployment %s, gives %j', async (status, owner, expected) => {
  const { gate } = await run({ actions: stackIn(status, owner) });
  const { plan, reasons } = await gate(planned(QUEUE, ['create'], { after: { name: 'shop', region: 'eu-west-1' } }));
  expect(reasons).toEqual(expected);
  expect(plan.templates.filter(({ deleteFirst }) => deleteFirst)).toHaveLength(expected.length);
});

test('a stuck stack that was imported is planned as a replacement, and its check says why it was not looked into', async () => {
  const resources = [
    { address: `module.team.${QUEUE}["a.b"]`, id: STACK_ID, tainted: false },
    { address: STORE, id: ARM.id, tainted: false },
    { address: 'aws_cloudformation_stack_set.other', id: 'set', tainted: false },
  ];
  const { job, revision, deployment } = await run({ actions: stackIn('ROLLBACK_COMPLETE'), resources });
  expect(await stuckAddresses(job, revision)).toEqual([resources[0].address]);
  expect(await checkTemplates(job, revision, deployment, { drift: [] })).toEqual({
    seen: [],
    unchecked: [
      { resource: resources[0].address, reason: expect.stringContaining('left it in ROLLBACK_COMPLETE') },
      { resource: STORE, reason: 'Azure has no drift detection for a template' },
    ],
  });
});

test('accepting drift passes over a resent parameter, but not over a template that was edited in the cloud', () => {
  const state = (attributes) =>
    JSON.stringify({
      serial: 1,
      lineage: 'l',
      resources: [{ mode: 'managed', type: 'aws_cloudformation_stack', name: 'queue', instances: [{ attributes }] }],
    });
  const { changes } = readPlan(
    JSON.stringify({ resource_changes: [update(QUEUE, AWS, { parameters: { Key: 'k' } })] }),
  );
  expect(withoutResends(changes, state(AWS), state(AWS))).toEqual([]);
  expect(withoutResends(changes, state(AWS), state({ ...AWS, template_body: 'edited' }))).toEqual(changes);
});
