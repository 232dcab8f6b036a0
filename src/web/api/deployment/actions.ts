import { type Context, subjectOfDeployment } from '../../../bot/context.ts';
import { inputQuestion } from '../../../bot/forms/deploy.ts';
import { unlessRefused } from '../../../bot/forms/errors.ts';
import { labelOf, type Question, questionsFor } from '../../../bot/forms/questions.ts';
import { asWord, normalizeText } from '../../../bot/parsing/tokenize.ts';
import { type DeploymentStatus, nextButtons } from '../../../bot/views/deployment.ts';
import type { Field } from '../../../cards/form.ts';
import { entryOf } from '../../../config/config.ts';
import type { Role } from '../../../config/sections/access.ts';
import { brokersOf, clusterRecordsOf, type Deployment } from '../../../deployments/deployment.ts';
import type { Finding } from '../../../deployments/drift/findings.ts';
import type { Freeze } from '../../../deployments/freezes.ts';
import type { Machine } from '../../../deployments/machines/machines.ts';
import { isStack } from '../../../stacks/parts.ts';
import { requireListedFor } from '../../../stacks/playbooks/listed.ts';
import type { Revision } from '../../../stacks/revision.ts';
import type { Action } from './schema.ts';

const UNFINISHED: DeploymentStatus[] = ['needs recovery', 'incomplete', 'not all joined', 'tainted', 'not configured'];
const SNOOZE = { for: { label: 'Length' } };

interface Details {
  /** The arguments that the action has already chosen. */
  given?: Record<string, string>;
  /** The arguments to ask for, besides the reason. */
  asks?: Record<string, Partial<Question>>;
  /** The stack's inputs or the task's variables to ask for. */
  pairs?: Field[];
  /** A role that is needed as well as the command's own. */
  role?: Role;
  description?: string;
}

const now = (value: string | number | undefined) => (value === undefined ? undefined : `Now: ${value}`);

/** The commands that one caller may send about one deployment. Each command checks the role again when it is sent. */
export class Actions {
  constructor(
    private readonly access: Context,
    private readonly deployment: Deployment,
    private readonly revision?: Revision,
  ) {}

  ofDeployment(status: DeploymentStatus, freezes: Freeze[]): Action[] {
    const { deployment } = this;
    const { name, stack, lifetime, protectedBy, machines, revisions = [] } = deployment;
    const clusters = clusterRecordsOf(deployment);
    const update = `${stack ? 'deploy' : 'update'} ${name}`;
    const changes = this.#changes();
    const next = UNFINISHED.includes(status) ? nextButtons(deployment, status) : [];
    const earlier = revisions.slice(1).flatMap(({ runs }) => runs.slice(0, 1));
    const to = { label: 'Run', choices: earlier, placeholder: 'The revision before the last change' };
    const ifDrifted = (verb: string, details?: Details) =>
      deployment.drift?.findings.length
        ? this.#offer('drift', `${labelOf(verb)} drift`, `drift ${verb} ${name}`, details)
        : [];
    return [
      next.flatMap(({ label, command }) =>
        this.#offer('next', label, command, command === update ? { pairs: changes.pairs } : {}),
      ),
      this.#offer('main', 'Check drift', `drift check ${name}`),
      this.#offer('main', stack ? 'Redeploy' : 'Update', update, changes),
      ifDrifted('revert'),
      ifDrifted('accept'),
      ifDrifted('snooze', { asks: SNOOZE }),
      this.#offer('change', 'Preview changes', `${update} preview=true`, {
        ...changes,
        description: 'Show the plan and change nothing',
      }),
      clusters.flatMap(({ node, count }) =>
        this.#offer('change', node ? `Scale ${node}` : 'Scale', `scale ${name}`, {
          given: node ? { node } : {},
          asks: { count: { placeholder: now(count) } },
        }),
      ),
      earlier.length > 0 ? this.#offer('change', 'Roll back', `rollback ${name}`, { asks: { to, batch: {} } }) : [],
      clusters.length > 0 ? this.#offer('operate', 'Heal', `heal ${name}`) : [],
      machines.length > 0 ? this.#tasks() : [],
      this.#offer('guard', lifetime ? 'Extend lifetime' : 'Set a lifetime', `extend ${name}`, {
        asks: { ttl: { label: 'Time to add' } },
        role: lifetime ? undefined : 'admin',
      }),
      protectedBy
        ? this.#offer('guard', 'Lift protection', `protect ${name} off=true`, {
            description: 'Allow deletes and replacements again, with approval',
          })
        : this.#offer('guard', 'Protect', `protect ${name}`),
      this.#offer('guard', 'Freeze', `freeze ${name}`, { asks: { for: {} }, description: `Stop changes to ${name}` }),
      freezes.some((each) => each.deployment === name) ? this.#offer('guard', 'Unfreeze', `unfreeze ${name}`) : [],
      this.#offer('destructive', 'Destroy', `destroy ${name}`),
    ].flat();
  }

  /** A machine of the team's own module is changed through that module. */
  ofMachine({ name, foreign }: Machine, power: 'running' | 'stopped' | 'gone'): Action[] {
    const offer = (group: Action['group'], verbs: string[]) =>
      verbs.flatMap((verb) => this.#offer(group, labelOf(verb), `machine ${verb} ${name}`));
    const switches = { running: ['stop', 'restart'], stopped: ['start'], gone: [] }[power];
    return foreign ? [] : [...offer('operate', switches), ...offer('destructive', ['replace', 'remove'])];
  }

  ofFinding({ resource }: Finding): Action[] {
    return this.#offer('drift', 'Snooze', `drift snooze ${this.deployment.name}`, {
      given: { resource },
      asks: SNOOZE,
    });
  }

  /** What `update` or `deploy` can change. The inputs' names come from the revision, so that no stack file is read. */
  #changes(): Details {
    const { revision, deployment } = this;
    const { stack, size, spec, sources } = deployment;
    if (!stack) {
      const profile = { placeholder: now(spec.profiles.join() || undefined) };
      return { asks: { size: { placeholder: now(size) }, disk: {}, image: {}, profile, batch: {} } };
    }
    const pairs = Object.keys(revision && isStack(revision) ? revision.values : {}).map((name) => ({
      name,
      label: `Input ${name}`,
      required: false,
      placeholder: now(entryOf(stack.inputs, name)),
    }));
    return {
      description: 'Apply edits to its stack, or change its version or inputs. An empty field keeps its value',
      pairs,
      asks: {
        version: { placeholder: now(stack.version), description: undefined },
        ...(sources?.length && { ref: {} }),
        inputs: { label: 'Other inputs', description: 'As name=value name=value' },
        batch: {},
      },
    };
  }

  #tasks(): Action[] {
    const { name } = this.deployment;
    return Object.entries(this.access.config.tasks).flatMap(([task, listed]) => {
      const { role, description, variables } = listed;
      const pairs = Object.entries(variables).flatMap(([key, spec]) =>
        spec.secret ? [] : { ...inputQuestion(key, spec), name: key },
      );
      const details = { given: { task }, asks: { limit: { label: 'Machines' } }, pairs, role, description };
      const offer = () => {
        requireListedFor(task, listed, name, brokersOf(this.deployment));
        return this.#offer('operate', `Run task ${task}`, `exec ${name}`, details);
      };
      return unlessRefused(offer) ?? [];
    });
  }

  /** Returns the action, unless the caller's role is too low or the command cannot take a given value as it is. */
  #offer(group: Action['group'], label: string, start: string, details: Details = {}): Action[] {
    const { given = {}, asks, pairs = [], role } = details;
    const command = this.access.commands.find(({ name }) => start.startsWith(`${name} `));
    const subject = subjectOfDeployment(this.deployment);
    if (!command || ![command.role, role].every((each) => this.access.may(subject, each))) return [];
    const argOf = (key: string) => entryOf(command.args, key.toLowerCase());
    const words = Object.entries(given).map(([key, value]) => {
      const word = normalizeText(value) === value && argOf(key)?.schema.safeParse(value).success && asWord(value);
      return word && `${key}=${word}`;
    });
    if (!words.every(Boolean)) return [];

    // Where an input and an argument share a name, the one that would get the value is the one that is asked for.
    const reachable = pairs.filter(({ name }) => !argOf(name) || argOf(name)?.yieldsToPair || argOf(name)?.placeholder);
    const args = questionsFor({ command }, { ...asks, reason: {} }).filter(
      ({ key }) => !reachable.some(({ name }) => name.toLowerCase() === key),
    );
    const fields = [...reachable, ...args].map(({ name, label, description, required, placeholder, choices }) => ({
      ...{ name, label, description, required, placeholder, choices },
    }));
    const description = details.description ?? command.description;
    return [{ group, label, description, command: [start, ...words].join(' '), fields }];
  }
}
