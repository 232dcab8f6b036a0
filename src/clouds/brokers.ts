import { type Config, entryOf } from '../config/config.ts';
import type { Path, Problem } from '../config/problems.ts';
import type { Broker } from '../config/sections/brokers.ts';
import { suggest } from '../lib/nearest.ts';
import { UserError } from '../lib/user-error.ts';
import { cloudFolders, loadCloud } from './catalog.ts';
import type { Cloud } from './cloud.ts';
import { layerSettings, readSettings, type WrittenSettings } from './settings.ts';

/** Returns the broker, or throws. Suggestions for a mistyped name come only from `known`, the brokers the user sees. */
export function brokerNamed(config: Config, name: string, known = Object.keys(config.brokers)): Broker {
  const broker = entryOf(config.brokers, name);
  if (broker) return broker;
  throw new UserError(`There is no broker named "${name}".`, suggest(name, known));
}

/** The broker for a command that names none. */
export function defaultBrokerOf(config: Config): string {
  const names = Object.keys(config.brokers);
  const name = config.defaultBroker ?? (names.length === 1 ? names[0] : undefined);
  if (name) return name;
  throw names.length > 0
    ? new UserError('There are several brokers and no default.', `Add broker= with one of: ${names.join(', ')}.`)
    : new UserError('There is no broker yet.', 'Add one under brokers in muster.yaml.');
}

/** Checks every broker and profile against the clouds, without reading a secret, and throws with all that is wrong. */
export function checkBrokers(config: Config): void {
  const known = [...cloudFolders(config.folder).keys()];
  const inUse = known
    .filter((name) => Object.values(config.brokers).some(({ cloud }) => cloud === name))
    .map((name) => loadCloud(config.folder, name));

  const ofBrokers = Object.entries(config.brokers).flatMap(([name, broker]) => {
    const cloud = inUse.find((each) => each.name === broker.cloud);
    const unknown = { path: ['cloud'], message: `names an unknown cloud. ${suggest(broker.cloud, known)}` };
    return under(
      ['brokers', name],
      cloud ? [...problemsOf(broker, cloud), ...runnerProblems(config, broker, cloud)] : [unknown],
    );
  });
  const ofProfiles = Object.entries(config.profiles).flatMap(([name, { settings }]) =>
    under(['profiles', name, 'settings'], profileProblems(settings, inUse)),
  );
  config.refuse([...ofBrokers, ...ofProfiles]);
}

const under = (parent: Path, problems: Problem[]): Problem[] =>
  problems.map(({ path, message }) => ({ path: [...parent, ...path], message }));

/**
 * Returns the problems of a profile's settings. A profile may be meant for any cloud, so its settings are invalid only
 * if no cloud accepts them. The problems reported are those of the cloud that has the fewest.
 */
const profileProblems = (settings: WrittenSettings, clouds: Cloud[]): Problem[] =>
  clouds.map((cloud) => readSettings(cloud, settings).problems).sort((a, b) => a.length - b.length)[0] ?? [];

/** Whether a credential relies on the worker's own identity, or on files in the worker's home folder. */
const worksOnlyOnWorker = ({ inherits, sets }: Cloud['credentials'][string]): boolean =>
  inherits.length > 0 || Object.values(sets).some((value) => value.startsWith('~/'));

function* runnerProblems({ join }: Config, broker: Broker, cloud: Cloud): Generator<Problem> {
  if (broker.ssh.address !== 'runner') return;
  const path = ['ssh', 'address'];
  const conflict = 'cannot go with ssh.address: runner';
  if (!join) yield { path, message: 'is runner, so machines need an address to connect to. Set join.url.' };
  if (!Object.values(cloud.templates).some((text) => text.includes('user_data'))) {
    const message = `is runner, but the templates of ${cloud.title} give machines no user_data, which starts the runner. Use public or private.`;
    yield { path, message };
  }
  if (broker.ssh.bastion)
    yield { path: ['ssh', 'bastion'], message: `${conflict}, which replaces it. Remove one of them.` };
  if (broker.join === 'ansible')
    yield { path: ['join'], message: `${conflict}, whose machines join by cloud-init. Remove one of them.` };
  if (broker.settings.sshSources?.length)
    yield { path: ['settings', 'sshSources'], message: `${conflict}, which opens no SSH port. Remove one of them.` };
}

function* problemsOf(broker: Broker, cloud: Cloud): Generator<Problem> {
  for (const { path, message } of layerSettings(cloud, [broker.settings]).problems) {
    yield { path: ['settings', ...path], message };
  }
  for (const [name, value] of Object.entries(broker.credentials)) {
    const path = ['credentials', name];
    const spec = entryOf(cloud.credentials, name);
    if (!spec) {
      yield {
        path,
        message: `is not a credential of ${cloud.title}. ${suggest(name, Object.keys(cloud.credentials))}`,
      };
    } else if (spec.secret && typeof value === 'string') {
      yield { path, message: 'is a secret, so it must be a reference: { env: NAME } or { file: PATH }.' };
    } else if (broker.hcp && worksOnlyOnWorker(spec)) {
      yield { path, message: 'only works on the worker, and hcp runs Terraform elsewhere. Give a key in its place.' };
    }
  }
  if (broker.hcp && broker.backend)
    yield { path: ['backend'], message: 'cannot go with hcp, whose workspaces keep the state. Remove one of them.' };
  const given = (name: string) => name in broker.credentials;
  // A credential that several sets share does not tell which of them is meant.
  const isShared = (name: string) => cloud.credentialChoices.filter((names) => names.includes(name)).length > 1;
  const chosen = cloud.credentialChoices.filter((names) => names.some((name) => given(name) && !isShared(name)));
  if (cloud.credentialChoices.length > 0 && chosen.length !== 1) {
    const ways = cloud.credentialChoices.map((names) => names.join(' and ')).join('; or ');
    yield { path: ['credentials'], message: `must give exactly one of: ${ways}.` };
  }
  const needed = chosen.length === 1 ? chosen.flat() : [];
  for (const [name, spec] of Object.entries(cloud.credentials)) {
    if ((spec.required || needed.includes(name)) && !given(name)) {
      yield { path: ['credentials', name], message: `is missing. ${spec.description}` };
    }
  }
}
