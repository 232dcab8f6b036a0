import { expect, test } from 'vitest';
import { checkBrokers } from '../../src/clouds/brokers.ts';
import { cloudFolders, loadCloud } from '../../src/clouds/catalog.ts';
import { loadConfig } from '../../src/config/config.ts';
import { resolveCluster } from '../../src/stacks/cluster/cluster.ts';
import { configFile, refusalOf } from '../config/files.ts';

const CUSTOM = {
  'clouds/bare/cloud.yaml': JSON.stringify({
    title: 'Bare metal',
    user: 'root',
    sizes: { small: 's', medium: 'm', large: 'l' },
    settings: { region: { description: 'Where' }, size: { description: 'How big' } },
    machine: { resource: 'terraform_data', attributes: { instanceId: 'id', privateIp: 'input' } },
  }),
  'clouds/bare/main.tf.hbs': 'resource "terraform_data" "machine" { for_each = var.machines }',
};

function configWith(broker, others = {}) {
  const settings = {
    encryption: { key: { env: 'KEY' } },
    join: { url: 'https://muster.example.com' },
    brokers: { prod: { cloud: 'aws', ...broker, ssh: { address: 'runner', ...broker.ssh } } },
    profiles: { open: { settings: { sshSources: ['0.0.0.0/0'] } } },
    ...others,
  };
  return loadConfig(configFile(JSON.stringify(settings), CUSTOM), {});
}

test.each([
  [{}, { join: undefined }, 'ssh.address is runner, so machines need an address to connect to. Set join.url.'],
  [{ ssh: { bastion: { host: 'b', user: 'u', key: { env: 'K' } } } }, {}, 'ssh.bastion cannot go with ssh.address'],
  [{ join: 'ansible' }, {}, 'join cannot go with ssh.address: runner'],
  [{ settings: { sshSources: '10.0.0.0/8' } }, {}, 'sshSources cannot go with ssh.address: runner'],
  [{ cloud: 'bare' }, { profiles: {} }, 'the templates of Bare metal give machines no user_data'],
])('a runner broker with %j and %j is refused', (broker, others, words) => {
  expect(refusalOf(() => checkBrokers(configWith(broker, others)))).toContain(words);
});

test.each([...cloudFolders('/nowhere').keys()])("a runner's cluster on %s has no source for SSH", (name) => {
  const { settings } = loadCloud('/nowhere', name);
  const required = Object.entries(settings).flatMap(([key, spec]) => (spec.required ? [[key, spec.example]] : []));
  const config = configWith({ cloud: name, settings: Object.fromEntries(required) });
  const cluster = resolveCluster(config, 'prod', {
    count: 1,
    profiles: settings.sshSources ? ['open'] : [],
    settings: {},
  });
  expect(cluster.join).toBe('cloud-init');
  expect(cluster.settings.sshSources).toEqual(name === 'pnap' ? undefined : []);
});

test("a deployment's own sshSources opens the port for people", () => {
  const spec = { count: 1, profiles: [], settings: { sshSources: '203.0.113.0/24' } };
  const config = configWith({ settings: { region: 'eu-west-1' } });
  expect(resolveCluster(config, 'prod', spec).settings.sshSources).toEqual(['203.0.113.0/24']);
});
