import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../../lib/user-error.ts';
import { requireAccountVariable } from '../account.ts';
import type { CloudAccount, CloudApi, Instance } from '../api.ts';
import type { Http } from '../http.ts';
import { InconsistentListing, linkedPages, retryIfInconsistent } from '../pages.ts';
import { pollCloud } from '../poll.ts';
import { switchPower } from '../power.ts';
import { powerChangeFailed } from '../replies.ts';
import { tagMap } from '../tags.ts';
import { connect, TITLE } from './client.ts';
import { firewall, listedRules, recordedRules } from './rules.ts';

const COMPUTE = 'api-version=2024-03-01';
const NETWORK = 'api-version=2024-05-01';
const MACHINES = `Microsoft.Compute/virtualMachines?${COMPUTE}`;
const INTERFACES = `Microsoft.Network/networkInterfaces?${NETWORK}`;

/** Azure's services return the same resource path in different letter case. */
const path = z.string().toLowerCase();

const machine = z.object({
  id: path,
  name: z.string(),
  location: z.string().transform((name) => name.toLowerCase().replaceAll(' ', '')),
  tags: tagMap,
  properties: z.object({
    vmId: z.string(),
    hardwareProfile: z.object({ vmSize: z.string().optional() }).optional(),
    networkProfile: z
      .object({
        networkInterfaces: z
          .array(z.object({ id: path, properties: z.object({ primary: z.boolean().optional() }).optional() }))
          .default([]),
      })
      .optional(),
  }),
});
const view = z.object({ statuses: z.array(z.object({ code: z.string().toLowerCase() })).default([]) });
const status = z.object({ id: path, properties: z.object({ instanceView: view.optional() }) });
const ipConfiguration = z.object({
  primary: z.boolean().optional(),
  privateIPAddress: z.string().optional(),
  publicIPAddress: z.object({ id: path }).optional(),
});
const networkInterface = z.object({
  id: path,
  properties: z.object({ ipConfigurations: z.array(z.object({ properties: ipConfiguration })) }),
});
const publicAddress = z.object({ id: path, properties: z.object({ ipAddress: z.string().optional() }) });
const operation = z.object({ status: z.string(), error: z.object({ message: z.string() }).nullish() });

const primaryOf = <T extends { properties?: { primary?: boolean } }>(items: T[] = []): T | undefined =>
  items.find(({ properties }) => properties?.primary) ?? items[0];

function powerOf({ statuses }: z.infer<typeof view>): Instance['power'] {
  const has = (code: RegExp) => statuses.some((each) => code.test(each.code));
  if (has(/^provisioningstate\/(creating|updating|deleting)/)) return 'changing';
  if (has(/^powerstate\/running$/)) return 'running';
  if (has(/^powerstate\/(stopped|deallocated)$/)) return 'stopped';
  return has(/^provisioningstate\/failed/) ? 'stopped' : 'changing';
}

/** Lists every resource of one kind in the subscription, keyed by resource path. */
async function listByPath<T extends { id: string }>(
  http: Http,
  account: CloudAccount,
  kind: string,
  item: z.ZodType<T>,
) {
  const first = `subscriptions/${encodeURIComponent(requireAccountVariable(account, 'ARM_SUBSCRIPTION_ID'))}/providers/${kind}`;
  const page = z.object({ value: z.array(item), nextLink: z.string().nullish() });
  const items = await linkedPages(TITLE, async (link = first) => {
    const { value, nextLink } = await http.get(link, page);
    return { items: value, next: nextLink };
  });
  return new Map(items.map((each) => [each.id, each]));
}

/**
 * Lists the machines by joining four Azure lists. Power status is read last, so that a machine whose network interface
 * or address has just been deleted shows as changing.
 */
async function readInstances(http: Http, account: CloudAccount): Promise<Instance[]> {
  const machines = await listByPath(http, account, MACHINES, machine);
  if (machines.size === 0) return [];
  const interfaces = await listByPath(http, account, INTERFACES, networkInterface);
  const addresses = await listByPath(http, account, `Microsoft.Network/publicIPAddresses?${NETWORK}`, publicAddress);
  const statuses = await listByPath(http, account, `${MACHINES}&statusOnly=true`, status);

  return [...machines.values()].map(({ id, name, location, tags, properties }) => {
    const seen = statuses.get(id)?.properties.instanceView;
    if (!statuses.has(id)) throw new InconsistentListing(TITLE, `${name} has no status`);
    const power = seen ? powerOf(seen) : 'changing';
    const attached = interfaces.get(primaryOf(properties.networkProfile?.networkInterfaces)?.id ?? '');
    const { privateIPAddress, publicIPAddress } = primaryOf(attached?.properties.ipConfigurations)?.properties ?? {};
    const address = publicIPAddress && addresses.get(publicIPAddress.id);
    // Azure omits from a list what the caller may not read. That is tolerated for machines that are not Muster's.
    if (tags.muster && power === 'running' && (!attached || (publicIPAddress && !address))) {
      throw new InconsistentListing(TITLE, `the addresses of ${name} are missing, or the broker may not read them`);
    }
    return {
      id: properties.vmId,
      name,
      power,
      size: properties.hardwareProfile?.vmSize ?? null,
      zone: location,
      privateIp: privateIPAddress ?? null,
      publicIp: address?.properties.ipAddress ?? null,
      tags,
    };
  });
}

async function deleteDiskWithMachine(http: Http, { signal }: CloudAccount, id: string): Promise<void> {
  const properties = { storageProfile: { osDisk: { createOption: 'FromImage', deleteOption: 'Delete' } } };
  const { headers } = await http.exchange('PATCH', `${id.slice(1)}?${COMPUTE}`, z.unknown(), { properties });
  const link = headers.get('azure-asyncoperation');
  if (!link) return;
  const { status, error } = await pollCloud('The change to the disk', signal, async () => {
    const now = await http.get(link, operation);
    return /^(succeeded|failed|canceled)$/i.test(now.status) ? now : undefined;
  });
  if (!/^succeeded$/i.test(status)) throw new UserError(`${TITLE} could not change the disk.`, '', error?.message);
}

/**
 * Whether a size has a temporary disk, which also holds any ephemeral OS disk. Newer series say so with a `d` after the
 * number. Older ones, and those for storage, GPUs and HPC, have one without saying, so an unknown name counts as one.
 */
function hasTemporaryDisk(size: string): boolean {
  const [, family = '', features = '', version] =
    /^standard_([a-z]+)[\d-]+([a-z]*)_(?:\w+_)?v(\d+)$/.exec(size.toLowerCase()) ?? [];
  const firstWithout: Record<string, number> = { b: 2, dc: 3, m: 3, ec: 5, f: 6, fx: 2 };
  const first = /^[de]$/.test(family) ? (features.includes('a') ? 5 : 4) : firstWithout[family];
  return features.includes('d') || !first || Number(version) < first;
}

export const azure: CloudApi = {
  identity: {
    term: 'Azure subscription',
    read: async (account) => requireAccountVariable(account, 'ARM_SUBSCRIPTION_ID').toLowerCase(),
    inResourceId: (id) => /^\/subscriptions\/([^/]+)/.exec(id.toLowerCase())?.[1],
  },
  // A machine that is listed as stopped may only be shut down, and keeps its temporary disk until it is deallocated.
  stopErasesDisk: async (_account, { size }) => hasTemporaryDisk(size),
  scope: [],
  covers: {
    azurerm_linux_virtual_machine: [
      'size',
      'tags',
      'private_ip_address',
      'private_ip_addresses',
      'public_ip_address',
      'public_ip_addresses',
    ],
    azurerm_public_ip: ['ip_address'],
    azurerm_network_security_group: ['security_rule'],
  },
  ruleTypes: ['azurerm_network_security_group'],
  removesAddedTags: true,
  // With policyTags the template leaves tags alone once a machine exists.
  recorded: ({ tags }, settings) => ({ tags: settings?.policyTags ? undefined : tagMap.parse(tags) }),
  recordedRules,

  async list(account) {
    const http = await connect(account);
    const instances = await retryIfInconsistent(() => readInstances(http, account));
    const firewalls = await listByPath(http, account, `Microsoft.Network/networkSecurityGroups?${NETWORK}`, firewall);
    return { instances, rules: listedRules([...firewalls.values()]) };
  },

  // By default a disk outlives a machine that is deleted outside Terraform. It is billed, and blocks the destroy.
  afterCreate: {
    effect: 'its disk will stay if it is deleted outside Muster',
    async run(account, ids) {
      const http = await connect(account);
      const machines = [...(await listByPath(http, account, MACHINES, machine)).values()];
      const made = machines.filter(({ properties }) => ids.includes(properties.vmId));
      await pLimit(10).map(made, ({ id }) => deleteDiskWithMachine(http, account, id));
    },
  },

  async setPower(account, target, power) {
    const http = await connect(account);
    // Requests need the machine's resource path, which cannot be derived from its `vmId`.
    const machines = await listByPath(http, account, MACHINES, machine);
    const own = [...machines.values()].find(({ properties }) => properties.vmId === target.id)?.id.slice(1);
    await switchPower(target, power, account.signal, {
      async read() {
        const seen = own ? await http.find(`${own}/instanceView?${COMPUTE}`, view) : undefined;
        // A machine that was shut down from inside is billed until it is deallocated.
        const billed = seen?.statuses.some(({ code }) => code === 'powerstate/stopped');
        const now = seen && powerOf(seen);
        return power === 'stopped' && now === 'stopped' && billed ? 'running' : now;
      },
      async requestChange() {
        const verb = power === 'running' ? 'start' : 'deallocate';
        const { headers } = await http.exchange('POST', `${own}/${verb}?${COMPUTE}`, z.unknown());
        const link = headers.get('azure-asyncoperation');
        return async () => {
          const now = link ? await http.get(link, operation) : undefined;
          if (/^(failed|canceled)$/i.test(now?.status ?? ''))
            throw powerChangeFailed(TITLE, target.name, now?.error?.message);
        };
      },
    });
  },
};
