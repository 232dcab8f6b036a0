import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, loadConfig } from '../../config/config.ts';
import { editedConfig } from '../../config/files/edited-config.ts';
import { withEntries } from '../../config/files/yaml-splice.ts';
import { errorCodeOf, messageOf, UserError } from '../../lib/user-error.ts';
import { checkBrokers } from '../brokers.ts';
import type { BrokerProposal, Credential } from './broker-proposal.ts';
import { freeName } from './proposals.ts';

/** Adds brokers to the configuration file, all of them or none. Returns notes on what else it did. */
export function addBrokers(config: Config, proposals: BrokerProposal[], env: NodeJS.ProcessEnv): string[] {
  if (proposals.length === 0) return [];

  const copies = new Map<string, string>();
  const refer = (name: string, credential: Credential) => {
    if (typeof credential === 'string' || 'file' in credential) return credential;
    const file = freeName(`secrets/${name}`, (each) => copies.has(each) || existsSync(join(config.folder, each)));
    copies.set(file, credential.copy);
    return { file };
  };
  const brokers = proposals.map(({ name, cloud, credentials, settings }) => {
    const references = Object.entries(credentials).map(([key, value]) => [key, refer(`${name}-${key}`, value)]);
    const hasSettings = Object.keys(settings).length > 0;
    return [name, { cloud, credentials: Object.fromEntries(references), ...(hasSettings && { settings }) }];
  });
  // A lone broker is the implicit default. Make that explicit, so that commands that name no broker keep working.
  const [first, ...others] = Object.keys(config.brokers);
  const defaultBroker = config.defaultBroker || others.length > 0 ? undefined : first;

  const made: string[] = [];
  try {
    const edit = (text: string) => {
      const withBrokers = withEntries(text, Object.fromEntries(brokers), 'brokers');
      return defaultBroker ? withEntries(withBrokers, { defaultBroker }) : withBrokers;
    };
    const bytes = editedConfig(config.file, 'brokers', edit, (draft) => checkBrokers(loadConfig(draft, env)));
    saveCopies(config.folder, copies, made);
    // In place, so that the file keeps its owner, its mode and any link or mount that leads to it.
    writeFileSync(config.file, bytes);
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    if (!errorCodeOf(error)) throw error;
    throw new UserError(
      `The brokers could not be added to ${config.file} (${messageOf(error)}).`,
      'Run this as a user who may write that file, its folder and secrets/ beside it.',
    );
  }
  return [
    ...(defaultBroker ? [`${defaultBroker} was the only broker, so it is now the defaultBroker.`] : []),
    ...(copies.size > 0 ? [`Secrets were copied into ${join(config.folder, 'secrets')}. Workers need them.`] : []),
  ];
}

function saveCopies(folder: string, copies: Map<string, string>, made: string[]): void {
  if (copies.size === 0) return;
  const created = mkdirSync(join(folder, 'secrets'), { recursive: true, mode: 0o700 });
  if (created) {
    made.push(created);
    writeFileSync(join(created, '.gitignore'), '*\n');
  }
  for (const [file, secret] of copies) {
    writeFileSync(join(folder, file), `${secret}\n`, { mode: 0o600, flag: 'wx' });
    made.push(join(folder, file));
  }
}
