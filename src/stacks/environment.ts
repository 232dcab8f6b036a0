import { brokerEnvironment } from '../clouds/credentials.ts';
import type { Config } from '../config/config.ts';
import { markedStrings } from '../engines/terraform/attributes.ts';
import { literal } from './hcl.ts';
import { isStack } from './parts.ts';
import type { ProviderConfig, Revision, StackRevision } from './revision.ts';
import { rootEnvironment } from './root-module.ts';
import { CREDENTIALS_VARIABLE, SECRETS_VARIABLE } from './variable-names.ts';

export interface Environment {
  env: Record<string, string>;
  /** The values to mask in all output. */
  secrets: string[];
}

/**
 * Whether a broker's credentials are passed as provider arguments. That is needed when a stack uses two brokers of one
 * cloud, since environment variables can hold the credentials of only one.
 */
export const passesCredentialsAsArguments = (accounts: ProviderConfig[], { broker, access }: ProviderConfig): boolean =>
  accounts.some((other) => other.access.cloud === access.cloud && other.broker !== broker);

/** The key of a broker's credential, or of a variable that one of them sets. */
export const credentialKey = (broker: string, name: string): string => `brokers.${broker}.${name}`;

export const readSecrets = (config: Config, { secrets }: StackRevision): Record<string, string> =>
  Object.fromEntries(Object.entries(secrets).map(([key, ref]) => [key, config.readSecret(ref, `The secret ${key}`)]));

/** Returns Terraform's environment for a revision: its secrets, and the current credentials of its brokers only. */
export function environmentFor(config: Config, of: Revision, broker: string, parent: NodeJS.ProcessEnv): Environment {
  if (!isStack(of)) return brokerEnvironment(config, of.broker ?? broker, of.access, parent);

  const values = readSecrets(config, of);
  const used = Object.values(of.uses).flatMap(({ outputs }) => Object.values(outputs));
  const secrets = [...Object.values(values), ...used.flatMap((each) => [...markedStrings(each.value, each.sensitive)])];
  const env: Environment['env'] = {};
  const credentials: Record<string, string> = {};

  for (const account of of.accounts) {
    const own = brokerEnvironment(config, account.broker, account.access, parent);
    const byArgument = passesCredentialsAsArguments(of.accounts, account);
    secrets.push(...own.secrets);
    for (const [name, route] of Object.entries(account.access.credentials)) {
      const value = own.env[route.env ?? `TF_VAR_${route.variable}`];
      if (value === undefined) continue;
      if (route.variable) values[credentialKey(account.broker, route.variable)] = value;
      if (!byArgument || !route.env) continue;
      credentials[credentialKey(account.broker, name)] = value;
      // A backend cannot use ephemeral values, so the default broker's credentials stay in the environment. That does
      // not affect providers, since their arguments take precedence over the environment.
      if (!(of.backend && account.isDefault)) delete own.env[route.env];
    }
    Object.assign(env, own.env);
  }

  if (of.root) return { env: rootEnvironment(of, values, env), secrets };
  env[`TF_VAR_${SECRETS_VARIABLE}`] = literal(values);
  if (Object.keys(credentials).length > 0) env[`TF_VAR_${CREDENTIALS_VARIABLE}`] = literal(credentials);
  return { env, secrets };
}
