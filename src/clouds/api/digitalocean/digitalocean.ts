import { z } from 'zod';
import { ignoreStatuses } from '../../../http/client.ts';
import { requireAccountVariable } from '../account.ts';
import type { CloudAccount, CloudApi, Instance } from '../api.ts';
import { bearer, Http } from '../http.ts';
import { distinctById, numberedPages } from '../pages.ts';
import { switchPower } from '../power.ts';
import { powerChangeFailed } from '../replies.ts';
import { flatTags } from '../tags.ts';
import { firewall, recordedRules } from './rules.ts';

const TITLE = 'DigitalOcean';
export const API_URL = 'https://api.digitalocean.com';
export const PAGE_SIZE = 200;
const POWER: Record<string, Instance['power']> = { active: 'running', off: 'stopped', archive: 'stopped' };

const droplet = z
  .object({
    id: z.number(),
    name: z.string(),
    status: z.string(),
    size_slug: z.string(),
    region: z.object({ slug: z.string() }),
    networks: z.object({ v4: z.array(z.object({ type: z.string(), ip_address: z.string() })).nullish() }),
    tags: flatTags,
  })
  .transform(({ id, name, status, size_slug, region, networks, tags }): Instance => {
    const address = (kind: string) => networks.v4?.find(({ type }) => type === kind)?.ip_address ?? null;
    return {
      id: String(id),
      name,
      power: POWER[status] ?? 'changing',
      size: size_slug,
      zone: region.slug,
      privateIp: address('private'),
      publicIp: address('public'),
      tags,
    };
  });

export const paged = z.object({
  links: z.object({ pages: z.object({ next: z.string().optional() }).optional() }).optional(),
  meta: z.object({ total: z.number() }),
});
const dropletPage = paged.extend({ droplets: z.array(droplet) });
const firewallPage = paged.extend({ firewalls: z.array(firewall) });
const user = z.object({ account: z.object({ team: z.object({ uuid: z.string() }).nullish() }) });
const action = z.object({ action: z.object({ id: z.number(), status: z.string() }) });

export const connect = (account: CloudAccount) =>
  new Http(account, {
    title: TITLE,
    address: account.env.DIGITALOCEAN_API_URL || API_URL,
    authorize: bearer(requireAccountVariable(account, 'DIGITALOCEAN_TOKEN', 'DIGITALOCEAN_ACCESS_TOKEN')),
    // DigitalOcean occasionally rejects a valid token.
    isTransient: ({ status }) => status === 401,
    resetHeader: 'ratelimit-reset',
  });

export const listAll = <Page extends z.infer<typeof paged>, T extends { id: string }>(
  http: Http,
  path: string,
  schema: z.ZodType<Page>,
  itemsOf: (page: Page) => T[],
) =>
  numberedPages(TITLE, async (number) => {
    const page = await http.get(`${path}&page=${number}`, schema);
    return { items: itemsOf(page), total: page.meta.total, more: Boolean(page.links?.pages?.next) };
  });

export const digitalocean: CloudApi = {
  identity: {
    term: 'DigitalOcean team',
    // The account's own `uuid` is the user's, who may be in several teams. A token may lack the scope `account:read`.
    read: async (account) =>
      (await connect(account).get('v2/account', user).catch(ignoreStatuses(403)))?.account.team?.uuid,
  },
  scope: [],
  covers: {
    digitalocean_droplet: ['status', 'size', 'ipv4_address', 'ipv4_address_private', 'tags'],
    digitalocean_firewall: ['inbound_rule', 'outbound_rule', 'tags'],
  },
  ruleTypes: ['digitalocean_firewall'],
  lateAddresses: true,
  removesAddedTags: true,
  recorded: ({ tags }) => ({ tags: flatTags.parse(tags) }),
  recordedRules,

  async list(account) {
    const http = connect(account);
    const listed = (filter: string) =>
      listAll(http, `v2/droplets?per_page=${PAGE_SIZE}${filter}`, dropletPage, (page) => page.droplets);
    // Droplets with a GPU are listed only when they are asked for.
    const instances = distinctById([...(await listed('')), ...(await listed('&type=gpus'))]);
    const firewalls = await listAll(http, `v2/firewalls?per_page=${PAGE_SIZE}`, firewallPage, (page) => page.firewalls);
    return { instances, rules: Object.fromEntries(firewalls.map(({ id, rules }) => [id, rules])) };
  },

  async setPower(account, target, power) {
    const http = connect(account);
    const path = `v2/droplets/${encodeURIComponent(target.id)}`;
    await switchPower(target, power, account.signal, {
      read: async () => (await http.find(path, z.object({ droplet })))?.droplet.power,
      async requestChange() {
        const begun = await http.post(`${path}/actions`, action, {
          type: power === 'running' ? 'power_on' : 'shutdown',
        });
        return async () => {
          const now = await http.get(`${path}/actions/${begun.action.id}`, action);
          if (now.action.status === 'errored') throw powerChangeFailed(TITLE, target.name);
        };
      },
    });
  },
};
