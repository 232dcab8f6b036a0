import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { writeFiles } from '../../src/engines/folder.ts';
import { layoutOf } from '../../src/sandbox/layout.ts';
import { killRedis } from '../../src/sandbox/redis.ts';
import { makeRepository } from '../support/git/repository.ts';
import { eventually, install } from '../support/installation.ts';
import { killWithChildren } from '../support/processes.ts';
import { startCloud } from './cloud.ts';
import { markCommand } from './moves.ts';

const callTo = (url, type, values) =>
  [
    `curl -fsSG ${url}/${type}`,
    ...Object.entries(values).map(([key, value]) => `--data-urlencode "${key}=${value}"`),
  ].join(' ');

/** The volumes of the tier `sold-out` are refused during the apply, after the old ones have been deleted. */
const storeModule = (url, edition) => `
variable "volumes" { type = number }
variable "tier" { type = string }

resource "terraform_data" "order" { input = var.tier }

resource "terraform_data" "volume" {
  count            = var.volumes
  triggers_replace = [var.tier, "${edition}"]
  lifecycle {
    precondition {
      condition     = terraform_data.order.output != "sold-out"
      error_message = "No capacity."
    }
  }
  provisioner "local-exec" {
    command = <<-SCRIPT
      ${callTo(url, 'create-volume', { id: '${self.id}', name: 'volume[${count.index}]', folder: '$MUSTER_LOCAL_CLOUD' })}
    SCRIPT
  }
  provisioner "local-exec" {
    when    = destroy
    command = <<-SCRIPT
      ${callTo(url, 'delete-volume', { id: '${self.id}', name: 'volume[${count.index}]', folder: '$MUSTER_LOCAL_CLOUD' })}
    SCRIPT
  }
}
`;

function playbook(url, name, value = '') {
  const raw = callTo(url, 'playbook', { name, on: '{{ inventory_hostname }}', id: '{{ muster_instance_id }}', value });
  return stringify([{ hosts: 'all', gather_facts: false, serial: 1, tasks: [{ raw }] }]);
}

const stackOn = (repository) =>
  stringify({
    inputs: { volumes: { type: 'integer', default: 2 }, tier: { default: 'gold' }, greeting: { default: 'hello' } },
    nodes: {
      store: {
        terraform: `git::file://${repository}//store?ref=main`,
        inputs: { volumes: '${{ inputs.volumes }}', tier: '${{ inputs.tier }}' },
      },
      app: { cluster: { count: 1, profiles: ['team'] } },
      homepage: { ansible: './homepage/play.yml', hosts: 'app', inputs: { greeting: '${{ inputs.greeting }}' } },
    },
  });

function stepsOf(url, { shape, step }) {
  const remote = (name, when) => {
    const values = { name, when, on: '$MUSTER_MACHINE', id: '$MUSTER_INSTANCE_ID' };
    return { name, when, remote: { inline: [callTo(url, 'step', values)] } };
  };
  return [
    remote(step, 'create'),
    ...(shape === 'cluster with a playbook' ? [{ name: 'tune', playbook: 'playbooks/tune/play.yml' }] : []),
    remote('drain', 'destroy'),
    remote('deregister', 'destroy'),
  ];
}

/** Makes the `local` cloud's template call the server before it makes or deletes a machine, and after it has made one. */
function addCalls(dir, url) {
  const file = join(layoutOf(dir).localTemplate, 'main.tf.hbs');
  const call = (type) => `curl -fsS ${url}/${type}?name=$NAME`;
  const edits = [
    [/sleep "\$DELAY"/, () => call('create-machine')],
    [/exec (mv .*)/, (_, move) => `${move}; exec ${call('made-machine')}`],
    [/set -eu; rm/, () => `set -eu; ${call('delete-machine')}; exec rm`],
    [/\{ ID = self\.id \}/, () => '{ ID = self.id, NAME = each.key }'],
  ];
  const edited = edits.reduce(
    (template, [pattern, replacement]) => {
      assert.match(template, pattern);
      return template.replace(pattern, replacement);
    },
    readFileSync(file, 'utf8'),
  );
  writeFileSync(file, edited);
}

/** One installation for all stories, with a bot and a worker, and the ways in which they can fail. */
export async function startSite() {
  const muster = await install({
    roles: [],
    configure(settings) {
      settings.worker = { lease: '5s' };
      settings.join.heartbeat = '1h';
      settings.brokers = { local: settings.brokers.local };
      settings.brokers.local.ssh.wait = '5s';
      delete settings.brokers.local.policy;
      settings.people = { lead: { terminal: ['lead', 'laptop'] } };
      settings.playbooks = { motd: { source: 'playbooks/motd/site.yml' } };
    },
  });
  const cloud = await startCloud(muster.dir);
  const { url } = cloud;
  addCalls(muster.dir, url);
  // The branch `next` replaces the volumes. `staging` runs that branch, and has nothing in the cloud.
  const repository = makeRepository(join(muster.dir, 'infra'));
  repository.commit({
    'store/main.tf': storeModule(url, 'main'),
    'staging/main.tf': 'resource "terraform_data" "x" {}',
  });
  repository.git('checkout', '--quiet', '-b', 'next');
  const next = repository.commit({ 'store/main.tf': storeModule(url, 'next') });
  await writeFiles(muster.dir, {
    'playbooks/motd/site.yml': playbook(url, 'motd'),
    'playbooks/tune/play.yml': playbook(url, 'tune'),
    'stacks/shop/stack.yaml': stackOn(repository.folder),
    'stacks/staging/stack.yaml': stringify({
      nodes: { app: { terraform: `git::file://${repository.folder}//staging?ref=next` } },
    }),
    'stacks/shop/homepage/play.yml': playbook(url, 'homepage', '{{ greeting }}'),
  });
  const served = {};
  const serve = async (role) => {
    served[role] = await muster.serve(role);
  };
  await Promise.all(['bot', 'worker'].map(serve));
  await muster.expectSaid('deploy staging stack=staging', 'succeeded');

  return {
    muster,
    cloud,
    next,

    /** Makes muster.yaml say what the model does. */
    configure(model) {
      muster.edit((settings) => {
        const folder = cloud.accounts[model.account];
        Object.assign(settings.brokers.local.env, { MUSTER_LOCAL_CLOUD: folder, TF_VAR_local_cloud: folder });
        settings.policy = model.policy;
        settings.roles = Object.entries(model.roles).map(([who, role]) => ({
          role,
          to: [`${who in settings.people ? 'person' : 'terminal'}:${who}`],
        }));
        settings.tasks = {
          guarded: { command: markCommand(url, 'guarded'), approval: true },
          unguarded: { command: markCommand(url, 'unguarded') },
        };
        settings.profiles = { team: { heal: model.heals && { every: '1d' }, steps: stepsOf(url, model) } };
      });
    },

    pauseWorker: () => served.worker.signal('SIGSTOP'),
    resumeWorker: () => served.worker.signal('SIGCONT'),
    async kill(role, { withChildren = false } = {}) {
      if (withChildren) await killWithChildren(served[role]);
      else served[role].signal('SIGKILL');
      await serve(role);
    },
    async restartRedis() {
      const revive = await killRedis(muster.dir);
      await revive();
      await eventually(() => muster.say('help'));
    },

    /** Stands for the passing of time: sets when a deployment's `lifetime` or `healing` is due, if it has one. */
    setTimes(name, part, times) {
      const { store, deployments } = muster.services;
      return store.transact(async (tx) => {
        const deployment = await deployments.get(name, tx);
        if (deployment?.[part]) deployments.put(tx, { ...deployment, [part]: { ...deployment[part], ...times } });
      });
    },

    async stop() {
      await Promise.all(muster.processes.map(killWithChildren));
      cloud.stop();
      await muster.stop();
    },
  };
}
