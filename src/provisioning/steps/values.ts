import { createHmac, randomUUID } from 'node:crypto';
import type { Machine } from '../../deployments/machines/machines.ts';
import type { Job } from '../../jobs/job.ts';
import { sharedValues } from '../../jobs/tools.ts';
import { evaluate, type Reference, splitAtReferences, textOf } from '../../stacks/references.ts';
import type { Revision } from '../../stacks/revision.ts';
import { inputsOf, type SharedValues } from '../../stacks/shared-values.ts';
import { type PinnedStep, referenceKey, type StepList } from '../../stacks/steps/step-list.ts';

/** Linux limits an environment variable to about this length. */
const LONGEST_VARIABLE = 128_000;

const detailsOf = ({ name, node, instanceId, privateIp, publicIp, zone, size }: Machine) => ({
  name,
  node: node ?? null,
  instanceId,
  privateIp,
  publicIp,
  zone,
  size,
});

/** The values available to the steps of one step list. */
export class StepValues {
  private constructor(
    private readonly job: Job,
    private readonly stepList: StepList,
    /** The step list's machines, except those that are being deleted. */
    private readonly members: Machine[],
    private readonly leaving: Machine[],
    readonly resolve: (reference: Reference) => unknown,
    private readonly key: string,
  ) {}

  static async read(job: Job, revision: Revision, stepList: StepList, members: Machine[], leaving: Machine[] = []) {
    return StepValues.from(job, await sharedValues(job, revision), stepList, members, leaving);
  }

  static async from(job: Job, all: SharedValues, stepList: StepList, members: Machine[], leaving: Machine[] = []) {
    const shared = inputsOf(all, stepList.node ?? '-');
    const keys = await job.retryWhileDown(() => job.services.deployments.keys.get(job.run.deploymentId));
    const resolve = ({ written }: Reference) => shared[referenceKey(written)]?.value ?? null;
    return new StepValues(job, stepList, members, leaving, resolve, keys?.privateKey ?? '');
  }

  text(written: string): string {
    return textOf(evaluate(written, this.resolve));
  }

  /**
   * Returns a digest that changes when the step must run again. Trigger values may be secret, so the digest is an HMAC
   * keyed with the deployment's SSH key.
   */
  stamp({ when, triggers }: PinnedStep): string {
    // A stopped deletion leaves the machine in service, so each new run must repeat the destroy step.
    if (when === 'destroy') return this.job.run.id;
    if (when === 'health') return randomUUID();
    const members = this.members.map(({ name, instanceId, privateIp, publicIp }) => [
      name,
      instanceId,
      privateIp,
      publicIp,
    ]);
    const watched = [triggers.membership && members, evaluate(triggers.values, this.resolve), triggers.pinned];
    return createHmac('sha256', this.key).update(JSON.stringify(watched)).digest('base64url').slice(0, 12);
  }

  /** A step's own `env`, with its secrets read. A value that is one whole reference keeps its type. */
  variables({ env }: PinnedStep): Record<string, unknown> {
    const entries = Object.entries(env).map(([name, value]) => {
      if (typeof value === 'string') return [name, evaluate(value, this.resolve)];
      const secret = this.job.services.config().readSecret(value, `A step's ${name}`);
      this.job.masker.add([secret]);
      return [name, secret];
    });
    return Object.fromEntries(entries);
  }

  /** Replaces each reference in shell commands with an environment variable, so that no value is ever run as code. */
  commands(written: string[]): { commands: string[]; env: Record<string, string> } {
    const env: Record<string, string> = {};
    const asVariable = (reference: Reference) => {
      const name = `MUSTER_VALUE_${Object.keys(env).length + 1}`;
      env[name] = textOf(this.resolve(reference));
      return `\${${name}}`;
    };
    const commands = written.map((command) =>
      splitAtReferences(command)
        .map((part) => (typeof part === 'string' ? part : asVariable(part)))
        .join(''),
    );
    return { commands, env };
  }

  environment(step: PinnedStep, machine?: Machine): Record<string, string> {
    const { run } = this.job;
    const listed = (machines: Machine[], fact: 'name' | 'privateIp' | 'publicIp') =>
      machines.flatMap((each) => each[fact] ?? []).join(' ');
    const known = {
      MUSTER_DEPLOYMENT: run.deployment,
      MUSTER_BROKER: machine?.broker ?? run.broker,
      MUSTER_NODE: this.stepList.node,
      MUSTER_RUN: run.id,
      MUSTER_WHEN: step.when,
      MUSTER_MACHINE: machine?.name,
      MUSTER_INSTANCE_ID: machine?.instanceId,
      MUSTER_PRIVATE_IP: machine?.privateIp,
      MUSTER_PUBLIC_IP: machine?.publicIp,
      MUSTER_MACHINES: listed(this.members, 'name'),
      MUSTER_PRIVATE_IPS: listed(this.members, 'privateIp'),
      MUSTER_PUBLIC_IPS: listed(this.members, 'publicIp'),
      MUSTER_LEAVING: listed(this.leaving, 'name'),
      MUSTER_MACHINES_JSON: this.members.map(detailsOf),
    };
    const ours = Object.entries(known).filter(([, value]) => textOf(value).length < LONGEST_VARIABLE);
    return Object.fromEntries(
      [...ours, ...Object.entries(this.variables(step))].map(([name, value]) => [name, textOf(value)]),
    );
  }

  /** Returns the data for a file template. The machine's own details and facts are also at the top level. */
  facts(step: PinnedStep, machine: Machine) {
    const describe = (each: Machine) => ({ ...each.facts, ...detailsOf(each), facts: each.facts });
    return {
      ...describe(machine),
      machine: describe(machine),
      machines: this.members.map(describe),
      peers: this.members.filter(({ name }) => name !== machine.name).map(describe),
      deployment: { name: this.job.run.deployment, broker: this.job.run.broker },
      env: this.variables(step),
    };
  }
}
