import { join } from 'node:path';
import { Heartbeats } from '../../deployments/machines/heartbeats.ts';
import { authorizedKeysOf, identityOf, joinDigest, joinExtras } from '../../deployments/machines/join-script.ts';
import { joinedMachine, withMachine } from '../../deployments/machines/joined.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import { sshAccessOf, sshTargetOf, whyNoTarget } from '../../deployments/machines/ssh-access.ts';
import { hashOf, MachineTokens, secretOf } from '../../deployments/machines/tokens.ts';
import { keysDigest } from '../../deployments/personal-keys.ts';
import { type JoinResult, type JoinTarget, joinUp } from '../../engines/ansible/join-up.ts';
import { startEffect } from '../../jobs/effects.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { toolEnvironment } from '../../jobs/tools.ts';
import type { ClusterPart } from '../../stacks/revision.ts';

export interface JoinWatcher {
  onResult(machine: { name: string }): void;
  onWait?(name: string, reason: string): void;
}

/** By machine name. */
type Secrets = Map<string, { heartbeat?: string; runner: string }>;

/** Joins the machines up over SSH and records the successes. Returns the reason for each failure, by machine name. */
export async function joinByAnsible(
  job: BegunJob,
  cluster: ClusterPart,
  machines: Machine[],
  watcher: JoinWatcher,
  { onlyKeys = false } = {},
): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  const secrets = await issueSecrets(job, machines, onlyKeys);
  const deployment = await job.deployment();
  const targets = machines.flatMap((machine): JoinTarget[] => {
    const target = sshTargetOf(machine, cluster.ssh);
    const joining = { deployment, cluster, machine };
    const { heartbeat, runner } = secrets.get(machine.name) ?? {};
    const extras = joinExtras(job.services.config(), joining, heartbeat, runner);
    if (target) return [{ ...target, identity: identityOf(joining), extras }];
    reasons.set(machine.name, whyNoTarget(cluster.ssh));
    watcher.onResult(machine);
    return [];
  });
  if (targets.length === 0) return reasons;

  const end = await startEffect(
    job,
    { kind: 'join', title: '' },
    targets.map(({ name }) => name),
  );
  const results = await runJoinUp(job, cluster, targets, authorizedKeysOf({ deployment, cluster }), watcher);
  for (const { name, joined } of results) end(name, joined ? 'done' : 'failed');
  await record(job, cluster, results, secrets, keysDigest(deployment));
  for (const result of results) if (!result.joined) reasons.set(result.name, result.reason);
  return reasons;
}

async function issueSecrets(job: BegunJob, machines: Machine[], onlyKeys: boolean): Promise<Secrets> {
  const secrets: Secrets = new Map();
  if (!job.services.config().join) return secrets;
  const tokens = new MachineTokens(job.services);
  const heartbeats = new Heartbeats(job.services.store);
  for (const machine of machines) {
    // A machine that is fetching its script would write its present secret over a new one, and then be refused.
    const isFetching = onlyKeys && (await job.retryWhileDown(() => heartbeats.get(machine.name)))?.outdated;
    const heartbeat = isFetching ? undefined : await job.retryWhileDown(() => tokens.issue('heartbeat', machine.name));
    secrets.set(machine.name, { heartbeat, runner: await job.retryWhileDown(() => tokens.forRunner(machine)) });
  }
  job.masker.add([...secrets.values()].flatMap(Object.values).filter(Boolean).map(secretOf));
  return secrets;
}

async function runJoinUp(
  job: BegunJob,
  cluster: ClusterPart,
  machines: JoinTarget[],
  authorizedKeys: string[],
  watcher: JoinWatcher,
) {
  const { deployments, config } = job.services;
  const keys = await job.retryWhileDown(() => deployments.keys.get(job.run.deploymentId));
  if (!keys) throw new Error(`${cluster.name} has no SSH key`);
  const access = sshAccessOf(config(), cluster.ssh, keys);
  job.masker.add([access.privateKey, access.bastion?.privateKey ?? '']);

  return joinUp({
    machines,
    access,
    authorizedKeys,
    runnerProxy: job.services.runners.proxy,
    waitMs: cluster.ssh.wait,
    dir: join(job.folder.path, 'join', cluster.name),
    env: toolEnvironment(job),
    supervision: job.supervision,
    log: (line) => job.log(line),
    ...watcher,
  });
}

function record(
  job: BegunJob,
  cluster: ClusterPart,
  results: JoinResult[],
  secrets: Secrets,
  keys: string,
): Promise<void> {
  const { store, deployments, now } = job.services;
  const heartbeats = new Heartbeats(store);
  return job.commit(async (tx) => {
    let deployment = await job.deployment(tx);
    for (const result of results) {
      const machine = deployment.machines.find(({ name }) => name === result.name);
      if (!machine || !result.joined) continue;
      const joining = { deployment, cluster, machine };
      const joined = joinedMachine(joining, { ...result, by: 'ansible', digest: joinDigest(joining), keys });
      deployment = withMachine(deployment, joined);

      const { name, instanceId, keysOutdated: outdated = false } = joined;
      const secret = secrets.get(name)?.heartbeat;
      const hash = secret ? hashOf(secret) : (await heartbeats.get(name))?.hash;
      if (hash) heartbeats.put(tx, name, { instanceId, hash, seenAt: now(), outdated });
    }
    deployments.put(tx, deployment);
  });
}
