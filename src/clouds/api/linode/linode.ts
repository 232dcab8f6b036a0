import { z } from 'zod';
import { requireAccountVariable } from '../account.ts';
import type { CloudAccount, CloudApi, Instance } from '../api.ts';
import { bearer, Http } from '../http.ts';
import { numberedPages } from '../pages.ts';
import { switchPower } from '../power.ts';
import { flatTags } from '../tags.ts';
import { firewall, recordedRules } from './rules.ts';

const TITLE = 'Linode';
export const API_URL = 'https://api.linode.com';
const PAGE_SIZE = 500;
/** Linode's private range is 192.168.128.0/17. The API lists private and public addresses together. */
const PRIVATE = /^192\.168\./;
const POWER: Record<string, Instance['power']> = {
  running: 'running',
  offline: 'stopped',
  stopped: 'stopped',
  billing_suspension: 'stopped',
};

const machine = z
  .object({
    id: z.number(),
    label: z.string(),
    status: z.string(),
    type: z.string().nullable(),
    region: z.string(),
    ipv4: z.array(z.string()),
    tags: flatTags,
  })
  .transform(
    ({ id, label, status, type, region, ipv4, tags }): Instance => ({
      id: String(id),
      name: label,
      power: POWER[status] ?? 'changing',
      size: type,
      zone: region,
      privateIp: ipv4.find((address) => PRIVATE.test(address)) ?? null,
      // A state holds them as a set, which is sorted as text.
      publicIp: ipv4.toSorted().find((address) => !PRIVATE.test(address)) ?? null,
      tags,
    }),
  );

export function connect(account: CloudAccount): Http {
  const { LINODE_URL, LINODE_API_VERSION } = account.env;
  return new Http(account, {
    title: TITLE,
    address: `${(LINODE_URL || API_URL).replace(/\/+$/, '')}/${LINODE_API_VERSION || 'v4'}`,
    authorize: bearer(requireAccountVariable(account, 'LINODE_TOKEN')),
    isTransient: ({ status, diagnosis }) => status === 408 || (status === 400 && diagnosis.includes('Linode busy')),
    resetHeader: 'x-ratelimit-reset',
  });
}

function listAll<T extends { id: string }>(http: Http, path: string, item: z.ZodType<T>): Promise<T[]> {
  const page = z.object({ data: z.array(item), pages: z.number(), results: z.number() });
  return numberedPages(TITLE, async (number) => {
    const { data, pages, results } = await http.get(`${path}?page_size=${PAGE_SIZE}&page=${number}`, page);
    return { items: data, total: results, more: number < pages };
  });
}

export const linode: CloudApi = {
  identity: {
    term: 'Linode account',
    // Every reply names the account, whereas /account needs a scope that also shows the billing details.
    async read(account) {
      const { headers } = await connect(account).exchange('GET', 'linode/instances?page_size=25', z.unknown());
      return headers.get('x-customer-uuid') ?? undefined;
    },
  },
  scope: [],
  covers: {
    linode_instance: ['status', 'booted', 'type', 'ipv4', 'ip_address', 'private_ip_address', 'tags'],
    linode_firewall: ['inbound', 'outbound', 'inbound_policy', 'outbound_policy', 'disabled'],
  },
  ruleTypes: ['linode_firewall'],
  removesAddedTags: true,
  recorded: ({ tags }) => ({ tags: flatTags.parse(tags) }),
  recordedRules,

  async list(account) {
    const http = connect(account);
    const instances = await listAll(http, 'linode/instances', machine);
    const firewalls = await listAll(http, 'networking/firewalls', firewall);
    return { instances, rules: Object.fromEntries(firewalls.map(({ id, rules }) => [id, rules])) };
  },

  async setPower(account, target, power) {
    const http = connect(account);
    const path = `linode/instances/${encodeURIComponent(target.id)}`;
    await switchPower(target, power, account.signal, {
      read: async () => (await http.find(path, machine))?.power,
      async requestChange() {
        await http.post(`${path}/${power === 'running' ? 'boot' : 'shutdown'}`, z.unknown(), {});
      },
    });
  },
};
