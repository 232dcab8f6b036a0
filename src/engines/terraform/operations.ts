import { z } from 'zod';
import { type Difference, differences, markedStrings } from './attributes.ts';

/** What a plan does besides changing resources: it invokes an action, imports a resource, or moves one in the state. */
export const operation = z.object({
  kind: z.enum(['action', 'import', 'move']),
  address: z.string(),
  /** An action's trigger, an import's id, or the address that a resource moves from. */
  source: z.string(),
});
export type Operation = z.infer<typeof operation>;

export interface PlannedOperation extends Operation {
  /** An action's arguments, secret ones included, with Terraform's mask of those not known yet. */
  after?: unknown;
  afterUnknown?: unknown;
  differences?: Difference[];
  secrets?: string[];
}

export const actionInvocation = z.object({
  address: z.string(),
  config_values: z.unknown().optional(),
  config_unknown: z.unknown().optional(),
  config_sensitive: z.unknown().optional(),
  lifecycle_action_trigger: z
    .object({ triggering_resource_address: z.string(), action_trigger_event: z.string() })
    .optional(),
});

/** `after update of aws_instance.db`, from `AfterUpdate` or `after_update`. */
export const triggerOf = (event: string, resource: string): string =>
  `${event.replace(/^(before|after)_?/i, '$1 ').toLowerCase()} of ${resource}`;

export function actionIn(invocation: z.infer<typeof actionInvocation>): PlannedOperation {
  const { address, config_values: after, config_unknown, config_sensitive, lifecycle_action_trigger: by } = invocation;
  return {
    kind: 'action',
    address,
    source: by ? triggerOf(by.action_trigger_event, by.triggering_resource_address) : 'on request',
    after,
    afterUnknown: config_unknown,
    differences: [...differences({ after, after_unknown: config_unknown, after_sensitive: config_sensitive })],
    secrets: [...markedStrings(after, config_sensitive)],
  };
}

export const importing = z.object({ id: z.string().optional(), identity: z.unknown().optional() });

/** Returns the move and the import that come with a resource's change, which may itself be no change. */
export function stateOperationsOf(address: string, from?: string, imported?: z.infer<typeof importing>): Operation[] {
  const id = imported && (imported.id ?? JSON.stringify(imported.identity) ?? 'an id that is not known yet');
  return [
    ...(from && from !== address ? [{ kind: 'move', address, source: from } as const] : []),
    ...(id ? [{ kind: 'import', address, source: id } as const] : []),
  ];
}
