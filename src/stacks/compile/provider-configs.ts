import { isDeepStrictEqual } from 'node:util';
import { brokerNamed } from '../../clouds/brokers.ts';
import { cloudFolders, loadCloud } from '../../clouds/catalog.ts';
import type { Cloud } from '../../clouds/cloud.ts';
import { accessOf } from '../../clouds/credentials.ts';
import { layerSettings, type SettingValues } from '../../clouds/settings.ts';
import { type Config, entryOf } from '../../config/config.ts';
import { fromKeys, mapValues, pickBy } from '../../lib/objects.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { renderProvider } from '../cluster/render.ts';
import { passesCredentialsAsArguments } from '../environment.ts';
import { hasProvider } from '../parts.ts';
import type { ProviderConfig } from '../revision.ts';

/** The settings that a cloud's provider is configured by. */
export const providerSettings = ({ templates }: Cloud): string[] => [
  ...new Set(templates['provider.tf.hbs']?.match(/(?<=\b(var\.settings|has)\.)\w+/g)),
];

/** The provider configurations of one stack: one for each broker, and another for each further region. */
export class ProviderConfigs {
  readonly #accounts = new Map<string, ProviderConfig>();
  readonly #withMachines = new Set<string>();
  readonly #clouds = new Map<string, Cloud>();

  constructor(
    private readonly config: Config,
    /** The deployment's broker, which has the default configuration. */
    private readonly own: string,
    private readonly previous: ProviderConfig[] = [],
  ) {}

  #cloud(name: string): Cloud {
    const cloud = this.#clouds.get(name) ?? loadCloud(this.config.folder, name);
    this.#clouds.set(name, cloud);
    return cloud;
  }

  cloudOf(broker: string): Cloud {
    return this.#cloud(brokerNamed(this.config, broker).cloud);
  }

  /** Returns the cloud that uses a provider. An invalid cloud is skipped here, since `muster validate` reports it. */
  cloudWith(provider: string): Cloud | undefined {
    for (const name of cloudFolders(this.config.folder).keys()) {
      try {
        if (provider in this.#cloud(name).providers) return this.#cloud(name);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }
    return undefined;
  }

  /** Returns a broker's settings. Fixed settings keep their original values, since existing resources cannot move. */
  settingsOf(broker: string): SettingValues {
    const cloud = this.cloudOf(broker);
    const before = this.previous.find(({ key }) => key === broker)?.settings ?? {};
    const { values } = layerSettings(cloud, [brokerNamed(this.config, broker).settings]);
    return { ...values, ...pickBy(before, (_, name) => cloud.settings[name]?.fixed) };
  }

  /**
   * Returns the provider configuration for a broker and settings. The provider is installed and started only if some
   * call passes `needsProvider`.
   */
  use(broker: string, wanted: SettingValues, needsProvider: boolean): ProviderConfig {
    const cloud = this.cloudOf(broker);
    const base = this.settingsOf(broker);
    const overridden = providerSettings(cloud).filter((name) => (wanted[name] ?? base[name]) !== base[name]);
    const settings = { ...base, ...fromKeys(overridden, (name) => wanted[name] ?? null) };
    const key = [broker, ...overridden.map((name) => String(wanted[name]).replace(/[^\w-]/g, '-'))].join('_');

    const { machine, errors } = cloud;
    const isDefault = key === this.own;
    const bare = { key, isDefault, broker, settings, access: accessOf(cloud), providers: {}, machine, errors };
    const account: ProviderConfig = this.#accounts.get(key) ?? bare;
    if (key !== broker && entryOf(this.config.brokers, key))
      throw new Refusal(
        `${key} is both the name of a broker and the provider alias for ${broker} with other settings.`,
        'Rename that broker.',
      );
    this.#accounts.set(key, account);
    if (!needsProvider) return account;
    account.providers = mapValues(cloud.providers, ({ source }) => source);
    account.configuration = renderProvider(cloud, settings, this.#withMachines.has(key));
    return account;
  }

  /** Notes that a cluster node uses this configuration. */
  addMachinesTo(account: ProviderConfig): void {
    this.#withMachines.add(account.key);
    account.configuration = renderProvider(this.cloudOf(account.broker), account.settings, true);
  }

  /**
   * Returns all provider configurations, including the previous revision's that no node uses now. Terraform needs the
   * configuration that created a resource in order to delete it.
   */
  all({ hasBackend, hasRoot }: { hasBackend: boolean; hasRoot: boolean }): ProviderConfig[] {
    // The state is reached with the credentials of the deployment's broker, wherever its nodes are.
    if (hasBackend) this.use(this.own, {}, false);
    const all = withRetiredAccounts([...this.#accounts.values()], this.previous);
    refuseIncompatibleBrokers(this.config, this.own, all);
    if (hasRoot) refuseSameCloudBrokersForRoot(all);
    return all;
  }
}

/** Adds those of the previous revision's provider configurations that are no longer used. */
export function withRetiredAccounts(used: ProviderConfig[], previous: ProviderConfig[]): ProviderConfig[] {
  const outgoing = previous.filter(
    (account) => hasProvider(account) && !hasProvider(used.find(({ key }) => key === account.key)),
  );
  const staying = used.filter(({ key }) => !outgoing.some((each) => each.key === key));
  return [...staying, ...outgoing.map((account) => ({ ...account, retired: true }))];
}

/**
 * Refuses two brokers of one cloud for a module that runs as the root. Muster cannot pass arguments to the module's own
 * provider blocks, and environment variables can hold only one broker's credentials per cloud.
 */
function refuseSameCloudBrokersForRoot(accounts: ProviderConfig[]): void {
  const sameCloudBrokers = new Set(
    accounts.filter((each) => passesCredentialsAsArguments(accounts, each)).map(({ broker }) => broker),
  );
  if (sameCloudBrokers.size === 0) return;
  throw new Refusal(
    `A folder that runs as the root can have one broker of a cloud, and this needs ${[...sameCloudBrokers].join(' and ')}.`,
    'Make a new deployment, on the broker that the module is to use.',
  );
}

/** Refuses brokers that cannot share a run. One Terraform process, on a worker or on HCP, serves the whole stack. */
function refuseIncompatibleBrokers(config: Config, own: string, accounts: ProviderConfig[]): void {
  const refuse = (problem: string) => {
    throw new Refusal(problem, 'Split the stack in two, and join them with an existing node.');
  };
  const placeOf = (name: string) => {
    const { hcp } = brokerNamed(config, name);
    return hcp ? `in ${hcp.organization} on ${hcp.host}` : 'on a worker';
  };
  const variables = new Map<string, { broker: string; value: unknown }>();

  for (const account of accounts) {
    const { broker, access } = account;
    const { env, credentials } = brokerNamed(config, broker);
    if (placeOf(broker) !== placeOf(own))
      refuse(`The runs of ${own} happen ${placeOf(own)}, and those of ${broker} ${placeOf(broker)}.`);
    for (const [name, value] of Object.entries(env)) {
      const first = variables.get(name) ?? { broker, value };
      variables.set(name, first);
      if (!isDeepStrictEqual(first.value, value))
        refuse(
          `The brokers ${first.broker} and ${broker} set ${name} to different values, and a run can have only one.`,
        );
    }
    const unshared = Object.keys(credentials).find((name) => {
      const route = access.credentials[name];
      return !route?.argument && (route?.env || !route?.variable);
    });
    if (unshared && passesCredentialsAsArguments(accounts, account))
      refuse(`${broker} has the credential ${unshared}, which cannot share a run with another broker of its cloud.`);
  }
}
