// What a team does without Muster, on the same Terraform files and the same kind of machine.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { isLoopback } from '../../src/config/loopback.ts';
import { generateKeyPair } from '../../src/engines/ssh/key-pair.ts';
import { terminateInstance } from '../../src/sandbox/aws-console.ts';

const PLAYBOOK = join(import.meta.dirname, 'ordinary-playbook.yml');
/** A root that Muster writes has no outputs, and a script needs the addresses. */
const OUTPUTS = {
  aws: '{ for name, each in aws_instance.machine : name => { id = each.id, address = each.private_ip } }',
  local: '{ for name, each in terraform_data.machine : name => { id = each.id, address = each.output.private_ip } }',
};
const unique = () => randomBytes(4).toString('hex');

/** Exports a cluster. The function returned lays out a fresh folder for one like it: no state, no lock, no `init`. */
export async function foldersLike(muster, cluster, broker) {
  const model = join(muster.dir, `model-${cluster}`);
  await muster.cli(['export', cluster, '--out', model], { reject: true });
  for (const file of ['terraform.tfstate', '.terraform.lock.hcl']) rmSync(join(model, file), { force: true });
  writeFileSync(join(model, 'cluster/outputs.tf'), `output "machines" { value = ${OUTPUTS[broker]} }\n`);
  writeFileSync(join(model, 'outputs.tf'), 'output "machines" { value = module.cluster.machines }\n');
  const variables = JSON.parse(readFileSync(join(model, 'terraform.tfvars.json'), 'utf8'));
  const [machine] = Object.values(variables.machines);

  return async (count) => {
    const id = unique();
    const cwd = join(muster.dir, `by-hand-${id}`);
    const keys = await generateKeyPair(id);
    const machines = Object.fromEntries(Array.from({ length: count }, (_, at) => [`h${id}-${at + 1}`, machine]));
    const own = { name: `h${id}`, id, machines, public_key: keys.publicKey, tags: { ...variables.tags, muster: id } };
    cpSync(model, cwd, { recursive: true });
    writeFileSync(join(cwd, 'terraform.tfvars.json'), JSON.stringify({ ...variables, ...own }));

    const env = { ...muster.info.env, TF_VAR_local_cloud: muster.info.env.MUSTER_LOCAL_CLOUD };
    const terraform = (...args) => execa('terraform', args, { cwd, env });
    const made = () => JSON.parse(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8')).outputs.machines.value;
    return {
      terraform,
      /** By name, without starting Terraform. */
      made,
      login: { keys, user: variables.user, port: variables.ssh_port },
      /** The quick way, since it is not measured. */
      async discard() {
        if (broker === 'local') return terraform('destroy', '-auto-approve');
        for (const each of Object.values(made())) await terminateInstance(muster.info, each.id);
      },
    };
  };
}

/** A folder with the key, and the options that keep ssh to it. */
function sshHome(muster, machines, { keys }) {
  for (const { address } of Object.values(machines)) assert(isLoopback(address), `${address} is outside loopback`);
  const home = mkdtempSync(join(muster.dir, 'h'));
  writeFileSync(join(home, 'key'), keys.privateKey, { mode: 0o600 });
  const options = [`UserKnownHostsFile=${home}/known_hosts`, 'StrictHostKeyChecking=accept-new', 'IdentitiesOnly=yes'];
  return { home, args: ['-F', '/dev/null', '-i', join(home, 'key'), ...options.flatMap((option) => ['-o', option])] };
}

/** One SSH round trip to every machine at once. A machine that is still starting is tried again. */
export async function roundTrip(muster, machines, login) {
  const { args } = sshHome(muster, machines, login);
  const deadline = Date.now() + 60_000;
  const visit = async ({ address }) => {
    const ssh = execa('ssh', [...args, '-p', login.port, '-l', login.user, address, 'true'], { env: muster.info.env });
    await ssh.catch((error) =>
      Date.now() < deadline ? sleep(20).then(() => visit({ address })) : Promise.reject(error),
    );
  };
  await Promise.all(Object.values(machines).map(visit));
}

/** Returns a function that runs a command on every machine at once with `xargs -P` and ssh, and returns the output. */
export function parallelSsh(muster, machines, login) {
  const ssh = ['ssh', '-n', ...sshHome(muster, machines, login).args, '-p', login.port, '-l', login.user, '{}'];
  const input = Object.values(machines)
    .map(({ address }) => address)
    .join('\n');
  return async (command) =>
    (await execa('xargs', ['-P', '0', '-I', '{}', ...ssh, command], { input, env: muster.info.env })).stdout;
}

/** Runs ordinary-playbook.yml with Ansible's default settings. */
export async function ordinaryPlaybook(muster, machines, login) {
  const { home, args } = sshHome(muster, machines, login);
  const hosts = Object.entries(machines).map(([name, { address }]) => [name, { ansible_host: address }]);
  const vars = {
    ansible_user: login.user,
    ansible_port: login.port,
    ansible_ssh_common_args: args.join(' '),
    team_key: login.keys.publicKey.trim(),
    join_up: unique(),
  };
  writeFileSync(join(home, 'hosts.json'), JSON.stringify({ all: { hosts: Object.fromEntries(hosts), vars } }));
  const { stdout } = await execa('ansible-playbook', ['-i', 'hosts.json', PLAYBOOK], {
    cwd: home,
    env: { ...muster.info.env, HOME: home },
    extendEnv: false,
    stdin: 'ignore',
  });
  assert.equal(stdout.match(/: ok=6 .* failed=0/g)?.length, hosts.length, stdout);
}
