import type { Freeze, FreezeScope } from '../deployments/freezes.ts';
import { Refusal, UserError } from '../lib/user-error.ts';
import { scopeText } from '../policy/freeze.ts';
import { deploymentName, optional, word } from './args.ts';
import { type Context, wholeBroker } from './context.ts';

export const scopeArgs = { name: optional(deploymentName), broker: optional(word('A whole broker', 'broker')) };

export function refuseBothScopes({ name, broker }: { name?: string; broker?: string }): void {
  if (name !== undefined && broker !== undefined)
    throw new UserError(
      'A freeze is for one deployment, one broker or everything.',
      'Give a name or broker=, not both.',
    );
}

/** Requires the command's role on all of a scope. A grant that is limited to a part of the scope is not enough. */
export function requireScope(context: Context, scope: FreezeScope): void {
  const { deployment, broker, brokers } = scope;
  if (deployment !== undefined) {
    context.require({ deployment, broker, brokers });
    return;
  }
  context.subject = { ...context.subject, broker };
  // No broker can be named `@all`, so only a grant for every broker covers it.
  if (context.may(wholeBroker(broker ?? '@all'))) return;
  const { platform, id } = context.account;
  throw new Refusal(
    `That needs the ${context.command.role} role for ${broker ? 'all of ' : ''}${scopeText(scope)}, which you do not have in this channel.`,
    `Name a deployment${broker ? '' : ' or a broker'}, or ask an admin to grant it to ${platform}:${id} under roles in muster.yaml.`,
  );
}

/** Returns the freezes that the sender may know of. */
export const visibleFreezes = (context: Context, freezes: Freeze[]): Freeze[] =>
  freezes.filter(({ deployment, broker, brokers }) => context.may({ deployment, broker, brokers }, 'viewer'));
