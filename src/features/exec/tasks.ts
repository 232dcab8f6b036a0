import { type Config, entryOf } from '../../config/config.ts';
import { DEFAULT_TIMEOUT_MS, type Task } from '../../config/sections/tasks.ts';
import { brokersOf, type Deployment } from '../../deployments/deployment.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import type { ExecRequest } from '../../runs/exec.ts';
import { fillDeclared, requireListedFor } from '../../stacks/playbooks/listed.ts';

type Asked = Pick<ExecRequest, 'task' | 'command' | 'variables'>;

/** Returns the task that is asked for. A typed command counts as a task with the default settings. */
export function taskOf({ tasks }: Config, { task: name, command = '' }: Omit<Asked, 'variables'>): Task {
  if (name === undefined) {
    const timeout = DEFAULT_TIMEOUT_MS;
    return { command, variables: {}, role: 'operator', timeout, approval: false, readOnly: false, become: false };
  }
  const listed = entryOf(tasks, name);
  if (listed) return listed;
  throw new UserError(`muster.yaml lists no task named "${name}".`, suggest(name, Object.keys(tasks)));
}

/** Returns the task with its variables' values. Throws unless it is allowed on the deployment, and they are valid. */
export function resolveTask(config: Config, asked: Asked, deployment: Deployment) {
  const task = taskOf(config, asked);
  const name = asked.task ?? 'A command';
  requireListedFor(`The task ${name}`, task, deployment.name, brokersOf(deployment));
  return { ...task, ...fillDeclared(config, { kind: 'task', name, variables: task.variables }, asked.variables) };
}
