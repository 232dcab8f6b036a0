// Which proxy a request takes. The rules are Go's, so Muster and Terraform take the same way to the same host.

import { BlockList, isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { domainToASCII } from 'node:url';
import { ProxyError } from './proxy-error.ts';

export type Environment = Record<string, string | undefined>;

export interface ProxyServer {
  url: URL;
  /** The variable that names it, as it is spelled in the environment. */
  variable: string;
}

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** Loopback and the clouds' metadata services. A proxy would reach its own host's instead, or see our credentials. */
const ALWAYS_DIRECT = [
  'localhost',
  '127.0.0.0/8',
  '::1',
  '169.254.0.0/16',
  'fe80::/10',
  'fd00:ec2::/32',
  'fd20:ce::254',
  'fd00:c1::a9fe:a9fe',
  'metadata.google.internal',
];

export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');
export const portOf = ({ port, protocol }: URL): number => Number(port || DEFAULT_PORTS[protocol]);

/** Upper case wins, and an empty variable counts as unset. */
function read(env: Environment, name: string): { variable: string; value: string } | undefined {
  const variable = [name, name.toLowerCase()].find((spelling) => env[spelling]?.trim());
  return variable ? { variable, value: String(env[variable]).trim() } : undefined;
}

export const namesProxy = (env: Environment): boolean => Boolean(read(env, 'HTTPS_PROXY') ?? read(env, 'HTTP_PROXY'));

/** Returns the proxy, or undefined for a direct request. HTTP_PROXY is only for http, and HTTPS_PROXY for https. */
export function proxyFor(target: URL, env: Environment): ProxyServer | undefined {
  const setting = read(env, target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!setting) return undefined;
  const exceptions = [...ALWAYS_DIRECT, ...(read(env, 'NO_PROXY')?.value.split(/[,\s]/) ?? [])];
  if (exceptions.some((entry) => matches(entry.toLowerCase(), target))) return undefined;
  return { url: parseProxy(setting.variable, setting.value), variable: setting.variable };
}

/** Returns the passwords in the proxy variables, as they are written and decoded. Tools inherit these variables. */
export const proxyPasswords = (env: Environment): string[] =>
  Object.entries(env).flatMap(([name, value = '']) => {
    // The last @ ends the password, even one that is not percent-encoded.
    const password = /_proxy$/i.test(name) && /^[^/]*\/\/[^:]*:(.+)@/.exec(withScheme(value.trim()))?.[1];
    return password ? [password, percentDecode(password)] : [];
  });

/** A bare HOST:PORT is an http proxy. */
export const withScheme = (value: string): string => (value.includes('://') ? value : `http://${value}`);

function parseProxy(variable: string, value: string): URL {
  const url = URL.parse(withScheme(value));
  // After a bare / ? or # in a password, its first part would be read as the host, and shown in errors.
  if (url?.hostname && url.protocol in DEFAULT_PORTS && !`${url.pathname}${url.search}${url.hash}`.includes('@')) {
    return url;
  }
  throw new ProxyError(
    `${variable} is not the address of an http, https or socks5 proxy.`,
    'Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with the password percent-encoded.',
  );
}

/** An entry that cannot be read matches nothing. */
function matches(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(target).replace(/\.$/, '');
  const range = /^(.+)\/(\d+)$/.exec(entry);
  if (range) return isInRange(host, String(range[1]), Number(range[2]));

  const [, name = entry, port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(target)) return false;
  if (isIP(name)) return isInRange(host, name);
  const domain = domainToASCII(name.replace(/^\*?\.|\.$/g, ''));
  if (!domain || isIP(host)) return false;
  return host.endsWith(`.${domain}`) || (host === domain && !/^\*?\./.test(name));
}

function isInRange(host: string, network: string, prefix?: number): boolean {
  const family = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const bits = family(network) === 'ipv6' ? 128 : 32;
  if (!isIP(host) || !isIP(network) || (prefix ?? bits) > bits) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix ?? bits, family(network));
  return range.check(host, family(host));
}
