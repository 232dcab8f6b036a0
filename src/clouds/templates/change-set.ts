import type { ResourceChange, ResourceChangeDetail } from '@aws-sdk/client-cloudformation';
import { z } from 'zod';
import { messageOf } from '../../lib/user-error.ts';
import { randomId } from '../../lib/words.ts';
import type { CloudAccount } from '../api/api.ts';
import { pollCloud } from '../api/poll.ts';
import {
  allPages,
  type CloudFormationSession,
  NESTED_STACK,
  stackResourceName,
  withCloudFormation,
} from './cloudformation.ts';
import { type Forecast, type Loss, mergeForecasts, uncertainForecast } from './forecast.ts';

/** Only the message text distinguishes an empty change set from a failed one. */
const NOTHING_TO_DO = /didn't contain changes|No updates are to be performed/;
const HARMLESS: Forecast = { losses: [], doubts: [] };
const IDLE: Forecast = { ...HARMLESS, idle: true };

const texts = z.record(z.string(), z.string().nullable()).nullish();

/** `aws_cloudformation_stack`, as a plan would leave it. */
const plannedStack = z.object({
  id: z.string(),
  name: z.string(),
  template_body: z.string().nullish(),
  template_url: z.string().nullish(),
  parameters: texts,
  tags_all: texts,
  capabilities: z.array(z.enum(['CAPABILITY_IAM', 'CAPABILITY_NAMED_IAM', 'CAPABILITY_AUTO_EXPAND'])).nullish(),
  iam_role_arn: z.string().nullish(),
});

/** The attributes that a change set is made from. */
export const CHANGE_SET_NEEDS = Object.keys(plannedStack.shape);

const entriesOf = (map: z.infer<typeof texts>) =>
  Object.entries(map ?? {}).flatMap(([key, value]) => (value === null ? [] : [{ key, value }]));

/** Asks what the provider's update would do, with a change set that is never executed and is deleted afterwards. */
export function forecastByChangeSet(account: CloudAccount, attributes: unknown, log: (line: string) => void) {
  const stack = plannedStack.parse(attributes);
  return withCloudFormation(account, async (session): Promise<Forecast> => {
    const { client, options } = session;
    const request = {
      StackName: stack.name,
      ChangeSetName: `muster-${randomId(12)}`,
      ChangeSetType: 'UPDATE' as const,
      Description: 'Muster reads this to see what an update would delete. It is never executed.',
      ...(stack.template_url ? { TemplateURL: stack.template_url } : { TemplateBody: stack.template_body ?? '' }),
      Parameters: entriesOf(stack.parameters).map(({ key, value }) => ({ ParameterKey: key, ParameterValue: value })),
      Tags: entriesOf(stack.tags_all).map(({ key, value }) => ({ Key: key, Value: value })),
      Capabilities: stack.capabilities ?? undefined,
      RoleARN: stack.iam_role_arn || undefined,
      IncludeNestedStacks: true,
    };
    const made = await client.createChangeSet(request, options).catch((error: unknown) => {
      if (!NOTHING_TO_DO.test(messageOf(error))) throw error;
    });
    if (!made) return IDLE;
    if (!made.Id) throw new Error('The reply is not a change set.');
    try {
      if (made.StackId !== stack.id)
        return uncertainForecast(`the broker's account has another stack named ${stack.name}`);
      return await read(session, made.Id);
    } finally {
      // Without the signal, so that a cancelled run tidies up too.
      await client.deleteChangeSet({ ChangeSetName: made.Id }).catch((error: unknown) => {
        log(`The change set ${request.ChangeSetName} could not be deleted: ${messageOf(error)}`);
      });
    }
  });
}

async function read(session: CloudFormationSession, id: string, within = ''): Promise<Forecast> {
  const { client, options } = session;
  const pages = await pollCloud('The change set', options.abortSignal, async () => {
    const all = await allPages((NextToken) => client.describeChangeSet({ ChangeSetName: id, NextToken }, options));
    return /^CREATE_(PENDING|IN_PROGRESS)$/.test(all[0]?.Status ?? '') ? undefined : all;
  });
  const { Status, StatusReason = 'no reason was given' } = pages[0] ?? {};
  if (Status !== 'CREATE_COMPLETE')
    return NOTHING_TO_DO.test(StatusReason) ? IDLE : uncertainForecast(`the change set failed: ${StatusReason}`);

  const parts: Forecast[] = [];
  for (const { ResourceChange: change = {} } of pages.flatMap(({ Changes = [] }) => Changes)) {
    const inner = change.Action !== 'Add' && change.Action !== 'Remove' && change.ChangeSetId;
    parts.push(forecastOf(change, within));
    if (inner) parts.push(await read(session, inner, `${within}${change.LogicalResourceId}/`));
  }
  return mergeForecasts(parts);
}

function forecastOf(change: ResourceChange, within: string): Forecast {
  const { Action, Replacement, PolicyAction, ResourceType, ChangeSetId } = change;
  const what = stackResourceName(change, within);
  const lost = (action: Loss['action']) => ({ losses: [{ action, what }], doubts: [] });
  if (Action === 'Remove') return lost(PolicyAction === 'Retain' ? 'forget' : 'delete');
  if (Replacement === 'True' && !isReplacementOpen(change, within)) return lost('replace');
  if (Action === 'Add' || Action === 'Import') return HARMLESS;
  if (ResourceType === NESTED_STACK)
    return ChangeSetId ? HARMLESS : uncertainForecast(`the change set does not look inside ${what}`);
  return Action === 'Modify' && Replacement === 'False' ? HARMLESS : uncertainForecast(`${what} may be replaced`);
}

/**
 * A change set also says that a resource is replaced where it has only assumed that a value changes: one that is
 * evaluated during the update, or a parameter that a nested stack is given.
 */
function isReplacementOpen({ Details = [] }: ResourceChange, within: string): boolean {
  const causes = Details.filter(({ Target }) => Target?.RequiresRecreation === 'Always');
  const isAssumed = ({ Evaluation, ChangeSource }: ResourceChangeDetail) =>
    Evaluation === 'Dynamic' || (within !== '' && ChangeSource === 'ParameterReference');
  return causes.length > 0 && causes.every(isAssumed);
}
