import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { z } from 'zod';
import { suggest } from '../lib/nearest.ts';
import { UserError } from '../lib/user-error.ts';
import { readYamlFile, type YamlFile } from './files/yaml-file.ts';
import { isLoopback, staysLocal } from './loopback.ts';
import type { Path, Problem } from './problems.ts';
import { configSchema, MAY_BE_EMPTY } from './schema.ts';
import { resolvePath, type SecretReader, type SecretRef, secretReader } from './secret.ts';
import { accountKind } from './sections/account.ts';

type Settings = z.infer<typeof configSchema>;

export interface OwnRedis {
  folder: string;
  socket: string;
}

export interface Config extends Settings {
  redis: Settings['redis'] & { url: SecretRef | string };
  /** Set where the file names no Redis. `redis.url` is then its socket. */
  ownRedis?: OwnRedis;
  file: string;
  /** Relative paths in the file start here. */
  folder: string;
  readSecret: SecretReader;
  refuse: YamlFile<unknown>['refuse'];
}

export function loadConfig(path: string, env: NodeJS.ProcessEnv): Config {
  const file = resolve(path);
  if (!existsSync(file)) {
    throw new UserError(
      `There is no configuration file at ${file}.`,
      `Make one with "${commandAsTyped(env, 'init')}", or name one with --config or MUSTER_CONFIG. To try Muster without one, run "${commandAsTyped(env, 'demo')}".`,
    );
  }
  const { value, locate, refuse } = readYamlFile(file, configSchema, MAY_BE_EMPTY);
  const folder = dirname(file);
  const readSecret = located(secretReader(folder, env), locate);
  const config = { ...value, ...redisOf(value, folder), file, folder, readSecret, refuse };
  refuse([...unknownNames(value), ...sharedAccounts(value), ...outsideLoopback(config)]);
  return config;
}

/** A subcommand as this person would type it. In a checkout, `muster` is not on PATH. */
export const commandAsTyped = (env: NodeJS.ProcessEnv, subcommand: string): string =>
  `${env.npm_package_name === 'muster-bot' ? 'npm run' : 'muster'} ${subcommand}`;

function redisOf({ redis }: Settings, configFolder: string): Pick<Config, 'redis' | 'ownRedis'> {
  if (redis.url) return { redis: { ...redis, url: redis.url } };
  const folder = resolvePath(configFolder, redis.folder);
  const socket = join(folder, 'socket');
  return { redis: { ...redis, url: socket }, ownRedis: { folder, socket } };
}

/** Wraps a secret reader so that its errors start with the file and line of the secret's reference. */
function located(read: SecretReader, locate: YamlFile<unknown>['locate']): SecretReader {
  return (ref, setting) => {
    try {
      return read(ref, setting);
    } catch (error) {
      // A setting that is described in words comes from a revision, and may no longer be in the file.
      if (!(error instanceof UserError) || setting.includes(' ')) throw error;
      throw new UserError(`${locate(setting.split('.'))}: ${error.problem}`, error.nextStep);
    }
  };
}

/** Looks up an own property only, since a name that a user types may be `constructor`. */
export const entryOf = <T>(record: Record<string, T>, name: string): T | undefined =>
  Object.hasOwn(record, name) ? record[name] : undefined;

/** Returns a problem at `path` for each name that a section of the file lacks. */
export const notUnder = (
  settings: Settings,
  section: 'brokers' | 'profiles' | 'people' | 'playbooks',
  path: Path,
  names: string | string[] = [],
): Problem[] =>
  [names].flat().flatMap((name) => {
    const known = Object.keys(settings[section]);
    if (known.includes(name)) return [];
    return { path, message: `names "${name}", which is not under ${section}. ${suggest(name, known)}` };
  });

export const withoutPatterns = (names: string[] = []): string[] => names.filter((name) => !name.includes('*'));

function* unknownNames(settings: Settings): Generator<Problem> {
  yield* notUnder(settings, 'brokers', ['defaultBroker'], settings.defaultBroker);
  for (const [channel, { broker, profile }] of Object.entries(settings.channels)) {
    yield* notUnder(settings, 'brokers', ['channels', channel, 'broker'], broker);
    yield* notUnder(settings, 'profiles', ['channels', channel, 'profile'], profile);
  }
  yield* notUnder(settings, 'brokers', ['worker', 'brokers'], settings.worker.brokers);
  for (const [index, { to, brokers }] of settings.roles.entries()) {
    const people = to.flatMap((subject) => /^person:(.+)/.exec(subject)?.[1] ?? []);
    yield* notUnder(settings, 'people', ['roles', index, 'to'], people);
    yield* notUnder(settings, 'brokers', ['roles', index, 'brokers'], withoutPatterns(brokers));
  }
}

function* sharedAccounts({ people }: Settings): Generator<Problem> {
  const owners = new Map<string, string>();
  for (const [person, accounts] of Object.entries(people)) {
    for (const platform of accountKind.options) {
      for (const id of accounts[platform]) {
        const owner = owners.get(`${platform}:${id}`) ?? person;
        owners.set(`${platform}:${id}`, owner);
        if (owner === person) continue;
        yield {
          path: ['people', person, platform],
          message: `has ${id}, which is ${owner}'s. Give it to one of them.`,
        };
      }
    }
  }
}

/** The services that Muster itself would reach outside loopback, where that is forbidden. */
function* outsideLoopback(config: Config): Generator<Problem> {
  const { loopbackOnly, redis, platforms, join, alerts, readSecret } = config;
  if (!loopbackOnly) return;
  const urls: Record<string, string | false | undefined> = {
    'mist.url': config.mist?.url,
    // Behind Sentinel it holds only the primary's name.
    'redis.url': !redis.sentinel && readSecret(redis.url, 'redis.url'),
    'join.url': join?.url,
    'platforms.slack.apiUrl': platforms.slack?.apiUrl,
    'platforms.discord.apiUrl': platforms.discord?.apiUrl,
  };
  for (const [name, { hcp }] of Object.entries(config.brokers))
    urls[`brokers.${name}.hcp.host`] = hcp && `https://${hcp.host}`;
  for (const [name, { host }] of Object.entries(config.awx)) urls[`awx.${name}.host`] = `https://${host}`;
  for (const [at, { webhook }] of alerts.rules.entries()) urls[`alerts.rules.${at}.webhook.url`] = webhook?.url;

  // The address itself is not shown, as it may hold a password.
  const message = 'is outside loopback, which loopbackOnly forbids. Set it to an address in 127.0.0.0/8.';
  if (join?.host && !isLoopback(join.host)) yield { path: ['join', 'host'], message };
  if (redis.sentinel?.addresses.some(({ host }) => !isLoopback(host)))
    yield { path: ['redis', 'sentinel', 'addresses'], message };
  if (config.web && !isLoopback(config.web.host)) yield { path: ['web', 'host'], message };
  if (config.gitHost && !isLoopback(config.gitHost.host)) yield { path: ['gitHost', 'host'], message };
  for (const [setting, url] of Object.entries(urls)) {
    if (url && !staysLocal(url)) yield { path: setting.split('.'), message };
  }
}
