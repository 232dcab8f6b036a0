import { describe, expect, test } from 'vitest';
import { forecastByChangeSet } from '../../../src/clouds/templates/change-set.ts';
import { detectDrift } from '../../../src/clouds/templates/stack-drift.ts';
import { deleteStuckStack, findStuckStack } from '../../../src/clouds/templates/stuck-stack.ts';
import { cloudFormation, page, refuse, STACK_ID } from './cloudformation-stand-in.ts';

const QUEUE = 'AWS::SQS::Queue';
const NESTED = 'AWS::CloudFormation::Stack';

describe('a change set', () => {
  const PLANNED = {
    id: STACK_ID,
    name: 'shop',
    template_body: 'Resources: {}',
    parameters: { Size: '3', Left: null },
    tags_all: { muster: 'd1' },
    capabilities: ['CAPABILITY_IAM'],
    iam_role_arn: '',
  };
  const change = (Action, LogicalResourceId, more = {}) => ({
    ResourceChange: { Action, LogicalResourceId, ResourceType: QUEUE, ...more },
  });

  /** A change set is ready only after it has been seen under way once. */
  async function aws(sets, actions = {}) {
    const seen = new Set();
    const cloud = await cloudFormation({
      CreateChangeSet: () => ({ Id: 'root', StackId: STACK_ID }),
      DescribeChangeSet(call) {
        if (seen.has(call.ChangeSetName))
          return { Status: 'CREATE_COMPLETE', ...page('Changes', sets[call.ChangeSetName], call) };
        seen.add(call.ChangeSetName);
        return { Status: 'CREATE_IN_PROGRESS' };
      },
      DeleteChangeSet: () => ({}),
      ...actions,
    });
    const log = [];
    const forecast = (more = {}) =>
      forecastByChangeSet(cloud.account, { ...PLANNED, ...more }, (line) => log.push(line));
    return { ...cloud, log, forecast };
  }

  test('is made from what the provider would send, and is harmless if it only adds and edits', async () => {
    const cloud = await aws({ root: [change('Add', 'New'), change('Modify', 'Jobs', { Replacement: 'False' })] });
    expect(await cloud.forecast()).toEqual({ losses: [], doubts: [] });
    expect(cloud.called('CreateChangeSet')).toEqual([
      {
        Action: 'CreateChangeSet',
        Version: '2010-05-15',
        StackName: 'shop',
        ChangeSetName: expect.stringMatching(/^muster-\w+$/),
        ChangeSetType: 'UPDATE',
        Description: expect.any(String),
        TemplateBody: 'Resources: {}',
        'Parameters.member.1.ParameterKey': 'Size',
        'Parameters.member.1.ParameterValue': '3',
        'Tags.member.1.Key': 'muster',
        'Tags.member.1.Value': 'd1',
        'Capabilities.member.1': 'CAPABILITY_IAM',
        IncludeNestedStacks: 'true',
      },
    ]);
    expect(cloud.calls.at(-1)).toMatchObject({ Action: 'DeleteChangeSet', ChangeSetName: 'root' });
  });

  test('prefers a URL to the body that the state remembers, as the provider does', async () => {
    const cloud = await aws({ root: [] });
    await cloud.forecast({ template_url: 'https://bucket.s3.amazonaws.com/v2.yaml' });
    expect(cloud.calls[0].TemplateURL).toBe('https://bucket.s3.amazonaws.com/v2.yaml');
    expect(cloud.calls[0]).not.toHaveProperty('TemplateBody');
  });

  test('names what would go, on every page and in nested stacks, and doubts what it cannot tell', async () => {
    const cloud = await aws({
      root: [
        change('Add', 'New'),
        change('Remove', 'Old'),
        change('Remove', 'Kept', { PolicyAction: 'Retain' }),
        change('Modify', 'Renamed', { Replacement: 'True' }),
        change('Modify', 'Perhaps', { Replacement: 'Conditional' }),
        change('Dynamic', 'Open'),
        change('Modify', 'Data', { ResourceType: NESTED, Replacement: 'False', ChangeSetId: 'inner' }),
        change('Modify', 'Shut', { ResourceType: NESTED, Replacement: 'False' }),
      ],
      inner: [change('Remove', 'Letters')],
    });
    expect(await cloud.forecast()).toEqual({
      losses: [
        { action: 'delete', what: `Old (${QUEUE})` },
        { action: 'forget', what: `Kept (${QUEUE})` },
        { action: 'replace', what: `Renamed (${QUEUE})` },
        { action: 'delete', what: `Data/Letters (${QUEUE})` },
      ],
      doubts: [
        `Perhaps (${QUEUE}) may be replaced`,
        `Open (${QUEUE}) may be replaced`,
        `the change set does not look inside Shut (${NESTED})`,
      ],
    });
  });

  test('doubts a replacement that rests on a value which it has only assumed to change', async () => {
    const forcedBy = (Evaluation, ChangeSource) => ({
      Replacement: 'True',
      Details: [{ Target: { RequiresRecreation: 'Always' }, Evaluation, ChangeSource }],
    });
    const cloud = await aws({
      root: [
        change('Modify', 'Given', forcedBy('Static', 'ParameterReference')),
        change('Modify', 'Later', forcedBy('Dynamic', 'ResourceAttribute')),
        change('Modify', 'Data', { ResourceType: NESTED, Replacement: 'False', ChangeSetId: 'inner' }),
      ],
      inner: [
        change('Modify', 'Passed', forcedBy('Static', 'ParameterReference')),
        change('Modify', 'Edited', forcedBy('Static', 'DirectModification')),
      ],
    });
    expect(await cloud.forecast()).toEqual({
      losses: ['Given', 'Data/Edited'].map((name) => ({ action: 'replace', what: `${name} (${QUEUE})` })),
      doubts: ['Later', 'Data/Passed'].map((name) => `${name} (${QUEUE}) may be replaced`),
    });
  });

  test.each([
    ["The submitted information didn't contain changes.", { doubts: [], idle: true }],
    ['Transform Macro failed.', { doubts: ['the change set failed: Transform Macro failed.'] }],
  ])('that fails with "%s" is deleted too', async (StatusReason, expected) => {
    const cloud = await aws({}, { DescribeChangeSet: () => ({ Status: 'FAILED', StatusReason }) });
    expect(await cloud.forecast()).toEqual({ losses: [], ...expected });
    expect(cloud.called('DeleteChangeSet')).toHaveLength(1);
  });

  test('of another stack with the same name proves nothing', async () => {
    const cloud = await aws({ root: [] }, { CreateChangeSet: () => ({ Id: 'root', StackId: `${STACK_ID}0` }) });
    expect((await cloud.forecast()).doubts).toEqual(["the broker's account has another stack named shop"]);
  });

  test('is deleted when the run is cancelled while it waits', async () => {
    const DescribeChangeSet = () => {
      cloud.cancel.abort();
      return { Status: 'CREATE_PENDING' };
    };
    const cloud = await aws({}, { DescribeChangeSet });
    await expect(cloud.forecast()).rejects.toMatchObject({ name: 'AbortError' });
    expect(cloud.called('DeleteChangeSet')).toHaveLength(1);
  });

  test('that cannot be deleted still answers, and the log says so', async () => {
    const cloud = await aws({ root: [] }, { DeleteChangeSet: undefined });
    expect(await cloud.forecast()).toEqual({ losses: [], doubts: [] });
    expect(cloud.log).toEqual([expect.stringContaining('could not be deleted: Not authorized')]);
  });

  test("that is refused gives AWS's words", async () => {
    const cloud = await aws({}, { CreateChangeSet: undefined });
    await expect(cloud.forecast()).rejects.toMatchObject({
      problem: 'A request to AWS failed with AccessDenied.',
      diagnosis: 'Not authorized to perform CreateChangeSet.',
    });
  });
});

describe('drift detection', () => {
  const resource = (LogicalResourceId, StackResourceDriftStatus, PropertyDifferences = []) => ({
    LogicalResourceId,
    ResourceType: QUEUE,
    StackResourceDriftStatus,
    PropertyDifferences,
  });

  function aws(drifts, ending) {
    const seen = new Set();
    const nested = [{ LogicalResourceId: 'Data', ResourceType: NESTED, PhysicalResourceId: 'inner' }];
    return cloudFormation({
      DetectStackDrift: ({ StackName }) => ({ StackDriftDetectionId: StackName }),
      DescribeStackDriftDetectionStatus({ StackDriftDetectionId: id }) {
        if (seen.has(id)) return ending;
        seen.add(id);
        return { DetectionStatus: 'DETECTION_IN_PROGRESS' };
      },
      DescribeStackResourceDrifts: (call) => page('StackResourceDrifts', drifts[call.StackName], call),
      ListStackResources: ({ StackName }) => ({
        StackResourceSummaries: StackName === STACK_ID && drifts.inner ? nested : [],
      }),
    });
  }

  test('reports what is gone or changed, in nested stacks too, without secrets', async () => {
    const differences = [
      { PropertyPath: '/VisibilityTimeout', ExpectedValue: '30', ActualValue: '90' },
      { PropertyPath: '/Tags/0/Value', ExpectedValue: `${'x'.repeat(115)}hunter22`, ActualValue: 'null' },
    ];
    const { account } = await aws(
      {
        [STACK_ID]: [resource('Fine', 'IN_SYNC'), resource('Jobs', 'MODIFIED', differences)],
        inner: [resource('Letters', 'DELETED')],
      },
      { DetectionStatus: 'DETECTION_COMPLETE' },
    );
    expect(await detectDrift(account, STACK_ID, (text) => text.replace('hunter22', '***'))).toEqual({
      gaps: [],
      drifts: [
        {
          kind: 'changed',
          resource: 'Jobs',
          attribute: 'VisibilityTimeout',
          detail: 'VisibilityTimeout was 30, now 90',
        },
        {
          kind: 'changed',
          resource: 'Jobs',
          attribute: 'Tags.0.Value',
          detail: `Tags.0.Value was ${'x'.repeat(115)}***, now unset`,
        },
        { kind: 'gone', resource: 'Data/Letters', detail: `the ${QUEUE} no longer exists` },
      ],
    });
  });

  test('that fails for some resources keeps the results of the others', async () => {
    const ending = { DetectionStatus: 'DETECTION_FAILED', DetectionStatusReason: 'Failed on [Bucket]' };
    const { account } = await aws({ [STACK_ID]: [resource('Jobs', 'DELETED')] }, ending);
    expect(await detectDrift(account, STACK_ID, String)).toMatchObject({
      gaps: ['Failed on [Bucket]'],
      drifts: [{ kind: 'gone', resource: 'Jobs' }],
    });
  });
});

describe('a stuck stack', () => {
  const event = (LogicalResourceId, ResourceStatus, ResourceStatusReason) => ({
    LogicalResourceId,
    ResourceType: QUEUE,
    ResourceStatus,
    ResourceStatusReason,
  });
  const NEWEST_FIRST = [
    event('shop', 'ROLLBACK_IN_PROGRESS', 'The following resource(s) failed to create: [Jobs, Other].'),
    event('Other', 'CREATE_FAILED', 'Resource creation cancelled'),
    event('Jobs', 'CREATE_FAILED', 'jobs already exists'),
    event('Jobs', 'CREATE_IN_PROGRESS', 'Resource creation Initiated'),
  ];

  /** The stack has each status in turn, and keeps the last. */
  const aws = (...statuses) =>
    cloudFormation({
      DescribeStacks({ StackName }) {
        const StackStatus = statuses.length > 1 ? statuses.shift() : statuses[0];
        if (!StackStatus) refuse('ValidationError', `Stack with id ${StackName} does not exist`);
        return { Stacks: [{ StackId: STACK_ID, StackName: 'shop', StackStatus }] };
      },
      DescribeStackEvents: (call) => page('StackEvents', NEWEST_FIRST, call),
      DeleteStack: () => ({}),
    });

  test('is explained by its first failure', async () => {
    expect(await findStuckStack((await aws('ROLLBACK_COMPLETE')).account, 'shop')).toEqual({
      id: STACK_ID,
      name: 'shop',
      status: 'ROLLBACK_COMPLETE',
      cause: `Jobs (${QUEUE}): jobs already exists`,
    });
  });

  test.each(['UPDATE_ROLLBACK_COMPLETE', undefined])('is not one whose status is %s', async (status) => {
    expect(await findStuckStack((await aws(status)).account, 'shop')).toBeUndefined();
  });

  test('is deleted by its id, and waited for', async () => {
    const { account, calls } = await aws('ROLLBACK_COMPLETE', 'DELETE_IN_PROGRESS', 'DELETE_COMPLETE');
    await deleteStuckStack(account, STACK_ID);
    expect(calls.map(({ Action, StackName }) => [Action, StackName])).toEqual(
      ['DescribeStacks', 'DeleteStack', 'DescribeStacks', 'DescribeStacks'].map((action) => [action, STACK_ID]),
    );
  });

  test('is left alone if someone has mended it since the plan', async () => {
    const { account, called } = await aws('UPDATE_COMPLETE');
    await expect(deleteStuckStack(account, STACK_ID)).rejects.toThrow('shop is UPDATE_COMPLETE, and was not deleted');
    expect(called('DeleteStack')).toEqual([]);
  });
});
