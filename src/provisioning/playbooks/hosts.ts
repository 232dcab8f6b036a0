import type { InventoryHost } from '../../deployments/inventory.ts';
import { loginsTo } from '../../deployments/machines/logins.ts';
import { sshSettingsOf, whyNoTarget } from '../../deployments/machines/ssh-access.ts';
import { outputsIn } from '../../deployments/outputs.ts';
import { awaitLogin } from '../../engines/ansible/await-login.ts';
import { writeLogins } from '../../engines/ssh/connection.ts';
import { knownHostKey } from '../../engines/ssh/known-hosts.ts';
import type { Job } from '../../jobs/job.ts';
import { sharedValues, toolEnvironment } from '../../jobs/tools.ts';
import type { PlayProgress } from '../../runs/play-report.ts';
import type { Revision } from '../../stacks/revision.ts';
import { valuesOf } from '../../stacks/shared-values.ts';
import type { StepConnection } from '../../stacks/steps/step-list.ts';

export interface Host extends InventoryHost {
  /** Why the host has no login, although it has an address. */
  problem?: string;
}

/** Returns all the deployment's machines as inventory hosts, and writes an ssh configuration for them in `dir`. */
export async function describeHosts(
  job: Job,
  revision: Revision,
  dir: string,
  connection?: StepConnection,
): Promise<Host[]> {
  const { deployments, config } = job.services;
  const deployment = await job.deployment();
  const keys = await job.retryWhileDown(() => deployments.keys.get(revision.id));
  if (!keys) throw new Error(`${revision.name} has no SSH key`);

  const { logins, problems } = loginsTo(deployment.machines, config(), revision, keys, connection);
  job.masker.add(
    logins.flatMap(({ access }) => [access.privateKey, access.password ?? '', access.bastion?.privateKey ?? '']),
  );
  const sshConfig = await writeLogins(dir, logins, job.services.runners.proxy);

  // Reading the shared values registers the secret ones with the masker.
  await sharedValues(job, revision);
  const outputs = valuesOf(await job.retryWhileDown(() => outputsIn(deployments, deployment)));
  return deployment.machines.map((machine) => {
    const login = logins.find(({ name }) => name === machine.name);
    return { deployment, revision, outputs, machine, login, sshConfig, problem: problems.get(machine.name) };
  });
}

/** Waits for each host to accept a login. Returns the failure reason of each unreachable host, by machine name. */
export async function awaitHosts(
  job: Job,
  hosts: Host[],
  onWait: (waitingFor: PlayProgress['waitingFor']) => void,
  longestMs = Infinity,
): Promise<Map<string, string>> {
  const waiting = new Map<string, string>();
  const unreachable = new Map<string, string>();
  const tell = () => onWait([...waiting].map(([machine, reason]) => ({ machine, reason })));

  async function waitForHost({ revision, machine, login, sshConfig, problem }: Host): Promise<string | undefined> {
    const ssh = sshSettingsOf(revision, machine);
    if (!login) return problem ?? whyNoTarget(ssh);
    return awaitLogin(login, {
      sshConfig,
      waitMs: Math.min(ssh.wait, longestMs),
      env: toolEnvironment(job),
      supervision: job.supervision,
      onWait(reason) {
        if (waiting.get(machine.name) === reason) return;
        job.log(`Waiting for ${machine.name}. ${reason}`);
        waiting.set(machine.name, reason);
        tell();
      },
    });
  }

  await Promise.all(
    hosts.map(async (host) => {
      const reason = await waitForHost(host);
      if (reason) unreachable.set(host.machine.name, reason);
      if (waiting.delete(host.machine.name)) tell();
    }),
  );
  job.interrupt.signal.throwIfAborted();
  return unreachable;
}

/** Pins the host keys that ssh saw for the first time while using the configuration in `dir`. */
export async function pinHostKeys(job: Job, hosts: Host[], dir: string): Promise<void> {
  const unpinned = hosts.filter(({ machine }) => !machine.hostKey).map(({ machine }) => machine.instanceId);
  const seen = new Map(unpinned.map((instanceId) => [instanceId, knownHostKey(dir, instanceId)]));
  if (![...seen.values()].some(Boolean)) return;
  await job.commit(async (tx) => {
    const { machines } = await job.deployment(tx);
    await job.updateDeployment(tx, {
      machines: machines.map((each) => ({ ...each, hostKey: each.hostKey ?? seen.get(each.instanceId) })),
    });
  });
}
