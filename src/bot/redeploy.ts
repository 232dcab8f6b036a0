import type { Deployment } from '../deployments/deployment.ts';
import { UserError } from '../lib/user-error.ts';
import type { StackRequestChange } from '../stacks/request.ts';
import { resolveStackRequest } from '../stacks/resolve-request.ts';
import type { Answer } from './command.ts';
import type { Context } from './context.ts';
import { submit } from './submit.ts';

/** Starts a run that moves a stack's deployment to another version or other inputs, or applies edits to the stack. */
export function redeploy(
  context: Context,
  name: string,
  change: StackRequestChange,
  { preview, batch }: { preview?: boolean; batch?: string },
): Promise<Answer> {
  const check = ({ stack, generation }: Deployment) => {
    if (!stack) throw new UserError(`${name} is a cluster, not a stack.`, 'Give the stack another name.');
    if (generation === 0)
      throw new UserError(`${name} has not been built yet.`, `See what it waits for with: status ${name}`);
    resolveStackRequest(context.config, change, stack);
  };
  return submit(
    context,
    name,
    { action: 'deploy', change, first: false, batch, grants: context.grantsHere },
    { preview, check },
  );
}
