import type { Deployment } from '../../deployments/deployment.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import type { Job } from '../../jobs/job.ts';
import { machinesOf, onceKey, type PinnedStep, type StepList } from '../../stacks/steps/step-list.ts';
import { cutOffAfter } from '../cut-off.ts';
import type { StepFault } from './attempts.ts';

type Change = (deployment: Deployment) => Deployment;

const NOT_DONE = '';

const isSame = (machine: Machine | undefined) => (each: Machine) => each.instanceId === machine?.instanceId;

/**
 * Records each result of a step as it arrives, so that little is repeated if the worker dies. Pending writes are
 * batched into one transaction.
 */
export class StepRecorder {
  #waiting: Change[] = [];
  #written: Promise<void> = Promise.resolve();

  constructor(
    private readonly job: Job,
    private readonly stepList: StepList,
    private readonly step: PinnedStep,
    private readonly stamp: string,
  ) {}

  /** Records a success. `machine` is undefined for a step that ran once on the worker. */
  done(machine: Machine | undefined): void {
    const { id, once } = this.step;
    this.#mark(machine, this.stamp);
    // A `once` step that has succeeded will not run again, so clear its taint from every machine in the cluster.
    const isCleared = (each: Machine) =>
      each.tainted?.id === id && (once ? machinesOf(this.stepList, [each]).length > 0 : isSame(machine)(each));
    this.#change(isCleared, () => ({ tainted: undefined }));
  }

  failed(machine: Machine | undefined, fault: StepFault): void {
    const { id, title, when } = this.step;
    if (when !== 'create') return;
    this.#mark(machine, NOT_DONE);
    this.#change(isSame(machine), () => ({ tainted: { id, step: title, ...fault } }));
  }

  /** Records whether an attempt was cut off. A result of a `once` step counts for every machine in the cluster. */
  cutOff(machine: Machine | undefined, isCutOff: boolean): void {
    const { id, once, when } = this.step;
    if (when === 'health') return;
    if (isCutOff && when === 'create') this.#mark(machine, NOT_DONE);
    const applies = (each: Machine) =>
      once && !isCutOff ? machinesOf(this.stepList, [each]).length > 0 : isSame(machine)(each);
    this.#change(applies, (each) => ({ cutOff: cutOffAfter(each, id, isCutOff) }));
  }

  flush(): Promise<void> {
    return this.#written;
  }

  #mark(machine: Machine | undefined, stamp: string): void {
    const { stepList, step } = this;
    if (step.once) this.#add((of) => ({ ...of, stepsDone: { ...of.stepsDone, [onceKey(stepList, step)]: stamp } }));
    this.#change(isSame(machine), ({ steps }) => ({ steps: { ...steps, [step.id]: stamp } }));
  }

  #change(applies: (machine: Machine) => boolean, change: (machine: Machine) => Partial<Machine>): void {
    this.#add((of) => ({
      ...of,
      machines: of.machines.map((each) => (applies(each) ? { ...each, ...change(each) } : each)),
    }));
  }

  #add(change: Change): void {
    if (this.#waiting.push(change) > 1) return;
    this.#written = this.#written.then(() => {
      const changes = this.#waiting.splice(0);
      return this.job.commit(async (tx) => {
        const deployment = changes.reduce((so, each) => each(so), await this.job.deployment(tx));
        this.job.services.deployments.put(tx, deployment);
      });
    });
    // `flush` reports the error.
    this.#written.catch(() => {});
  }
}
