import { pickBy } from '../lib/objects.ts';
import { credentialKey, passesCredentialsAsArguments } from './environment.ts';
import { block, listTerm, literal, mapTerm, quoted } from './hcl.ts';
import { hasProvider } from './parts.ts';
import type { ProviderConfig, StackRevision } from './revision.ts';
import { CREDENTIALS_VARIABLE, FACTS_VARIABLE } from './variable-names.ts';

export const providerTerm = ({ key, isDefault }: ProviderConfig, provider: string): string =>
  isDefault ? provider : `${provider}.${key}`;

/**
 * Renders `required_providers`. It sets no versions, so that a team's modules decide them. A component also declares
 * the aliases that it is given.
 */
export function requiredProviders(accounts: ProviderConfig[], { withAliases = false } = {}): string {
  const sources = Object.entries<string>(Object.assign({}, ...accounts.map(({ providers }) => providers)));
  const entries = sources.map(([name, source]) => {
    const aliased = accounts.filter((account) => withAliases && !account.isDefault && name in account.providers);
    const aliases = listTerm(aliased.map((account) => providerTerm(account, name)));
    return [name, `{ source = ${quoted(source)}${aliased.length > 0 ? `, configuration_aliases = ${aliases}` : ''} }`];
  });
  return entries.length > 0 ? block('terraform', {}, block('required_providers', Object.fromEntries(entries))) : '';
}

/**
 * Renders a module's `providers` argument from terms keyed by the module's own provider names. Returns undefined if all
 * are default providers, which a module inherits, unless `always` is set.
 */
export function providersArgument(terms: Record<string, string>, { always = false } = {}): string | undefined {
  const pairs = Object.entries(terms);
  if (pairs.every(([name, term]) => !always && name === term && !name.includes('.'))) return undefined;
  return `{ ${pairs.map(([name, term]) => `${name} = ${term}`).join(', ')} }`;
}

/** Returns a cloud's provider.tf with one provider configuration's settings, alias and credentials filled in. */
function configurationOf(account: ProviderConfig, byArgument: boolean): string {
  const { key, isDefault, broker, access, providers, configuration = '' } = account;
  const credentials = Object.entries(byArgument ? access.credentials : {}).flatMap(([name, route]) => {
    const key = quoted(credentialKey(broker, name));
    const otherwise = route.argumentDefault === undefined ? 'null' : quoted(route.argumentDefault);
    return route.argument ? [`${route.argument} = lookup(var.${CREDENTIALS_VARIABLE}, ${key}, ${otherwise})`] : [];
  });
  const added = [...(isDefault ? [] : [`alias = ${quoted(key)}`]), ...credentials]
    .map((line) => `  ${line}\n`)
    .join('');
  const unwritten = Object.keys(providers).filter((name) => !configuration.includes(`provider "${name}"`));
  return [configuration, ...unwritten.map((name) => `provider "${name}" {\n}\n`)]
    .join('')
    .replace(/\bvar\.settings\b/g, `var.${FACTS_VARIABLE}.accounts[${quoted(key)}]`)
    .replace(/\bvar\.(name|id)\b/g, `var.${FACTS_VARIABLE}.$1`)
    .replace(/^provider "[^"]+" \{\n?/gm, (opening) => `${opening.trimEnd()}\n${added}`);
}

/**
 * Renders the brokers' provider settings for a root that configures no provider. As an override file, it fills an empty
 * provider block and stands in for a missing one. `declared` are the root's own `required_providers`. Of
 * several configurations for one cloud, the first counts.
 */
export function rootProvidersFile(all: ProviderConfig[], declared: string[], facts: Record<string, string>): string {
  const configured = all.filter(({ configuration }) => configuration);
  const accounts = configured.filter(
    (each) => each === configured.find(({ access }) => access.cloud === each.access.cloud),
  );
  const undeclared = accounts.map((account) => ({
    ...account,
    providers: pickBy(account.providers, (_, name) => !declared.includes(name)),
  }));
  const configurations = accounts.map(({ configuration = '', settings }) =>
    configuration.replace(/\bvar\.(?:settings\.(\w+)|(name|id))\b/g, (_, setting, fact) =>
      literal(setting ? settings[setting] : facts[fact]),
    ),
  );
  return [requiredProviders(undeclared), ...configurations].filter(Boolean).join('\n');
}

export function providersFile({ accounts, root }: StackRevision): string | undefined {
  const configured = accounts.filter(hasProvider);
  if (root || configured.length === 0) return undefined;
  const args = { type: 'map(string)', default: mapTerm({}), sensitive: 'true', ephemeral: 'true' };
  // Only the ephemeral variable needs Terraform 1.10 or OpenTofu 1.11.
  const ephemeral = configured.some((account) => passesCredentialsAsArguments(accounts, account));
  return [
    requiredProviders(configured),
    ...(ephemeral ? [block(`variable "${CREDENTIALS_VARIABLE}"`, args)] : []),
    ...configured.map((account) => configurationOf(account, passesCredentialsAsArguments(accounts, account))),
  ].join('\n');
}
