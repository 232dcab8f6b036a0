import { environmentName } from '../../config/sections/tasks.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { inventoryOf } from '../../deployments/inventory.ts';
import { type Machine, machineNamed } from '../../deployments/machines/machines.ts';
import { withinLimit } from '../../engines/ansible/limit.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { shortDigest } from '../../lib/digest.ts';
import { Refusal } from '../../lib/user-error.ts';
import { recordCarryOn, runToCarryOn } from '../../pipeline/carry-on.ts';
import { type Proposed, proposalFor, settledDeployment, superseded } from '../../pipeline/run-kind.ts';
import { type ExecRecord, type ExecRequest, leftToDo } from '../../runs/exec.ts';
import type { Proposal } from '../../runs/proposal.ts';
import { newRoll } from '../../runs/roll.ts';
import { textOf } from '../../stacks/references.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { batchesByCluster } from '../roll/batches.ts';
import { healthWork } from '../roll/health.ts';
import { runEverywhere } from './run-everywhere.ts';
import { resolveTask } from './tasks.ts';

/** `exec`: resolves the command and its machines. After an approval it does so again, and both must be the same. */
export async function proposeExec(job: Job, request: ExecRequest, approved?: Proposal): Promise<Proposed | JobResult> {
  const { run, services } = job;
  const deployment = await (request.readOnly ? job.deployment() : settledDeployment(job));
  const revision = await currentRevision(job);
  const task = resolveTask(services.config(), request, deployment);
  // The requester's role was checked, and the run's queue was chosen, by what the task said then.
  if (task.role !== request.role || task.readOnly !== request.readOnly)
    return superseded(`The task ${request.task} has changed since this was asked for.`);

  const machines =
    approved && run.exec
      ? run.exec.machines.map((shown) => ({ ...shown, instanceId: instanceOf(deployment, shown.name) }))
      : (await chooseMachines(job, request, deployment, revision)).map(({ name, instanceId, stopped }) => ({
          name,
          instanceId,
          status: stopped ? ('skipped' as const) : ('untouched' as const),
        }));
  const targets = machines.filter(({ status }) => status === 'untouched');
  if (targets.length === 0) {
    throw new Refusal('None of the chosen machines is running.', `See: machines ${deployment.name}`);
  }

  const { command, values, secrets, become, timeout: timeoutMs } = task;
  const digest = shortDigest(JSON.stringify([command, values, secrets, become, timeoutMs, targets.map(identityOf)]));
  const record: ExecRecord = { digest, command, values, secrets: Object.keys(secrets), become, timeoutMs, machines };
  if (!approved) job.show({ exec: record });

  const batches = request.batch
    ? (approved?.batches ?? batchesByCluster(namesOf(targets), request.batch, namesOf(deployment.machines)))
    : undefined;
  if (batches) job.show({ roll: newRoll(batches.map((each) => each.machines)) });
  const nodeOf = (name: string) => deployment.machines.find((each) => each.name === name)?.node;
  const onMachines = batches && !task.readOnly ? healthWork(revision, batches, nodeOf) : [];

  const env = Object.fromEntries([
    ...Object.entries(values).map(([name, value]) => [environmentName(name), textOf(value)]),
    ...Object.entries(secrets).map(([name, ref]) => [
      environmentName(name),
      services.config().readSecret(ref, `secrets.${name}`),
    ]),
  ]);

  async function onBegin(tx: Transaction): Promise<void> {
    if (!request.readOnly) await recordCarryOn(job, request, tx);
    const detail = { command, variables: values, become, machines: targets.map(identityOf) };
    services.runs.record(tx, run, 'started', undefined, JSON.stringify(detail));
    // Output is deleted with the log, so a run whose worker is lost must have one too.
    job.log('The output is on the card of this run, and not in its log.');
    await services.artifacts.saveLog(tx, run.id, job.runLog.text(), services.now());
  }

  const exec = { task: request.task, digest, needsApproval: task.approval, readOnly: task.readOnly };
  return {
    proposal: proposalFor(job, deployment.generation, { exec, batches, onMachines }),
    phase: 'executing',
    progress: { done: 0, total: targets.length },
    onBegin,
    act: (begun) => runEverywhere(begun, { revision, record, env }),
  };
}

const namesOf = (of: { name: string }[]) => of.map(({ name }) => name);

const identityOf = ({ name, instanceId }: Pick<Machine, 'name' | 'instanceId'>) => `${name} (${instanceId})`;

const instanceOf = ({ machines }: Deployment, name: string): string =>
  machines.find((machine) => machine.name === name)?.instanceId ?? '';

async function chooseMachines(job: Job, request: ExecRequest, deployment: Deployment, revision: Revision) {
  const { machine, limit } = request;
  const machines = machine ? [machineNamed(deployment, machine)] : deployment.machines;
  if (!limit) return machines;
  const hosts = deployment.machines.map((machine) => ({ deployment, revision, machine, outputs: {}, sshConfig: '' }));
  const earlier = await runToCarryOn(job, request);
  const names = earlier ? leftToDo(earlier) : withinLimit(namesOf(machines), limit, inventoryOf(hosts));
  return machines.filter(({ name }) => names.includes(name));
}
