import { environmentName } from '../../config/sections/tasks.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { inventoryOf } from '../../deployments/inventory.ts';
import { type Machine, machineNamed } from '../../deployments/machines/machines.ts';
import { withinLimit } from '../../engines/ansible/limit.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { shortDigest } from '../../lib/digest.ts';
import { Refusal } from '../../lib/user-error.ts';
import { type Proposed, proposalFor, settledDeployment, superseded } from '../../pipeline/run-kind.ts';
import { type ExecRecord, type ExecRequest, isLeftToDo } from '../../runs/exec.ts';
import type { Proposal } from '../../runs/proposal.ts';
import { newRoll, splitIntoBatches } from '../../runs/roll.ts';
import { isFinal } from '../../runs/status.ts';
import { textOf } from '../../stacks/references.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { runBatches } from './batches.ts';
import { resolveTask } from './tasks.ts';

/** `exec`: resolves the command and its machines. After an approval it does so again, and both must be the same. */
export async function proposeExec(job: Job, request: ExecRequest, approved?: Proposal): Promise<Proposed | JobResult> {
  const { run, services } = job;
  const deployment = await (request.readOnly ? job.deployment() : settledDeployment(job));
  const revision = await currentRevision(job);
  const task = resolveTask(services.config(), request, deployment);
  // The requester's role was checked, and the run's queue was chosen, by what the task said then.
  if (task.role !== request.role || task.readOnly !== request.readOnly)
    return superseded(
      `The task ${request.task} has changed since this was asked for.`,
      `Send it again: ${run.command}`,
    );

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
    const { name } = deployment;
    throw new Refusal(`${name} has no running machine to run it on, of those asked for.`, `See: machines ${name}`);
  }

  const { command, values, secrets, become, timeout: timeoutMs } = task;
  const digest = shortDigest(JSON.stringify([command, values, secrets, become, timeoutMs, targets.map(identityOf)]));
  const record: ExecRecord = { digest, command, values, secrets: Object.keys(secrets), become, timeoutMs, machines };
  const names = targets.map(({ name }) => name);
  const roll = request.batch ? newRoll(splitIntoBatches(names, request.batch)) : undefined;
  if (!approved) job.show({ exec: record, roll });

  const env = Object.fromEntries([
    ...Object.entries(values).map(([name, value]) => [environmentName(name), textOf(value)]),
    ...Object.entries(secrets).map(([name, ref]) => [
      environmentName(name),
      services.config().readSecret(ref, `secrets.${name}`),
    ]),
  ]);

  async function onBegin(tx: Transaction): Promise<void> {
    const detail = { command, variables: values, become, machines: targets.map(identityOf) };
    services.runs.record(tx, run, 'started', undefined, JSON.stringify(detail));
    // Output is deleted with the log, so a run whose worker is lost must have one too.
    job.log('The output is on the card of this run, and not in its log.');
    await services.artifacts.saveLog(tx, run.id, job.runLog.text(), services.now());
  }

  const exec = { task: request.task, digest, needsApproval: task.approval, readOnly: task.readOnly };
  return {
    proposal: proposalFor(job, deployment.generation, { exec }),
    phase: 'executing',
    progress: { done: 0, total: targets.length },
    onBegin,
    act: (begun) => runBatches(begun, { revision, record, roll, env }),
  };
}

const identityOf = ({ name, instanceId }: Pick<Machine, 'name' | 'instanceId'>) => `${name} (${instanceId})`;

const instanceOf = ({ machines }: Deployment, name: string): string =>
  machines.find((machine) => machine.name === name)?.instanceId ?? '';

async function chooseMachines(job: Job, request: ExecRequest, deployment: Deployment, revision: Revision) {
  const { machine, limit, resume } = request;
  const { machines } = deployment;
  let names = (machine ? [machineNamed(deployment, machine)] : machines).map(({ name }) => name);
  if (limit) {
    const hosts = machines.map((machine) => ({ deployment, revision, machine, outputs: {}, sshConfig: '' }));
    names = withinLimit(names, limit, inventoryOf(hosts));
  }
  const left = resume && (await leftBy(job, resume, request));
  return machines.filter(({ name }) => names.includes(name) && (!left || left.includes(name)));
}

/** Returns the machines that an earlier run of the same task or command failed on or left untouched. */
async function leftBy({ run, services }: Job, id: string, request: ExecRequest): Promise<string[]> {
  const earlier = await services.runs.get(id);
  const asked = earlier?.deploymentId === run.deploymentId && earlier.request.action === 'exec' && earlier.request;
  if (!asked || !earlier.exec || asked.task !== request.task || asked.command !== request.command)
    throw new Refusal(
      `${id} is not a run of the same ${request.task ? 'task' : 'command'} on ${run.deployment}.`,
      'Leave resume out, or choose machines with limit=.',
    );
  if (!isFinal(earlier.status)) throw new Refusal(`${id} has not ended.`, `See how it stands with: status ${id}`);
  return earlier.exec.machines.filter(isLeftToDo).map(({ name }) => name);
}
