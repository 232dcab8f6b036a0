import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../src/config/config.ts';
import { generateKeyPair } from '../../src/engines/ssh/key-pair.ts';
import { compileStack } from '../../src/stacks/compile/stack.ts';
import { resolveStackRequest } from '../../src/stacks/resolve-request.ts';
import { Vendor } from '../../src/stacks/sources/vendor.ts';
import { configFile } from '../config/files.ts';

const SETTINGS = { redis: { url: 'redis://127.0.0.1' }, encryption: { key: { env: 'KEY' } }, loopbackOnly: true };
const SHOP = { name: 'shop', id: 'k3v9x2ab', publicKey: generateKeyPair('muster shop').publicKey };

/** Compiles the stack `shop` among `files`, on the first of the brokers. */
export async function compiledOn(brokers, files, env = {}, settings = {}) {
  const config = loadConfig(configFile(JSON.stringify({ ...SETTINGS, ...settings, brokers }), files), env);
  const [tree, scratch] = ['tree', 'scratch'].map((name) => join(config.folder, name));
  for (const folder of [tree, scratch]) mkdirSync(folder);
  const vendor = new Vendor({ config, tree, scratch, offline: false, tools: { env: {}, log() {}, mask() {} } });
  const given = { config, vendor, deployment: SHOP, broker: Object.keys(brokers)[0] };
  return {
    config,
    tree,
    given,
    revision: await compileStack(resolveStackRequest(config, { name: 'shop', inputs: {} }), given),
  };
}
