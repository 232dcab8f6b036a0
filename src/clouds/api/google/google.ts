import { z } from 'zod';
import { isEmpty, valueAt } from '../../../engines/terraform/attributes.ts';
import { UserError } from '../../../lib/user-error.ts';
import { requireScopeSetting } from '../account.ts';
import type { CloudAccount, CloudApi, Instance } from '../api.ts';
import { Http } from '../http.ts';
import { linkedPages } from '../pages.ts';
import { switchPower } from '../power.ts';
import { isOverQuota, powerChangeFailed } from '../replies.ts';
import { tagMap, withoutAutomaticTags } from '../tags.ts';
import { googleAuth } from './auth.ts';
import { firewall, listedRules, recordedRules } from './rules.ts';

const TITLE = 'Google Cloud';
const API_URL = 'https://compute.googleapis.com/compute/v1';
const PAGE_SIZE = 500;
const AUTOMATIC_LABELS = /^goog-/;
/** TERMINATED is Google's word for stopped. A deleted machine is not listed. */
const POWER: Record<string, Instance['power']> = {
  RUNNING: 'running',
  TERMINATED: 'stopped',
  STOPPED: 'stopped',
  SUSPENDED: 'stopped',
};

const lastPartOfUrl = z.string().transform((url) => url.slice(url.lastIndexOf('/') + 1));
const machine = z.object({
  id: z.string(),
  name: z.string(),
  status: z.string(),
  machineType: lastPartOfUrl,
  zone: lastPartOfUrl,
  labels: tagMap,
  tags: z.object({ items: z.array(z.string()).optional() }).optional(),
  disks: z.array(z.object({ type: z.string() })).default([]),
  networkInterfaces: z
    .array(
      z.object({
        networkIP: z.string().optional(),
        accessConfigs: z.array(z.object({ natIP: z.string().optional() })).optional(),
      }),
    )
    .default([]),
});

const warning = z.object({ code: z.string() }).optional();
const page = z.object({
  kind: z.literal('compute#instanceAggregatedList'),
  items: z.record(z.string(), z.object({ instances: z.array(machine).default([]), warning })).default({}),
  nextPageToken: z.string().optional(),
  unreachables: z.array(z.string()).default([]),
  warning,
});
const firewallPage = z.object({
  kind: z.literal('compute#firewallList'),
  items: z.array(firewall).default([]),
  nextPageToken: z.string().optional(),
});
const operation = z.object({
  name: z.string(),
  error: z.object({ errors: z.array(z.object({ message: z.string().optional() })) }).optional(),
});

const instanceOf = ({ networkInterfaces: [first], ...rest }: z.infer<typeof machine>): Instance => ({
  id: rest.id,
  name: rest.name,
  power: POWER[rest.status] ?? 'changing',
  size: rest.machineType,
  zone: rest.zone,
  privateIp: first?.networkIP ?? null,
  publicIp: first?.accessConfigs?.[0]?.natIP ?? null,
  tags: withoutAutomaticTags(rest.labels, AUTOMATIC_LABELS),
});

/** Throws if the listing is incomplete. Google reports a failed zone only as a warning in a successful reply. */
function refuseIfPartial({ items, unreachables, warning }: z.infer<typeof page>): void {
  const warnings = [{ warning }, ...Object.values(items)].flatMap((each) => each.warning?.code ?? []);
  const gaps = new Set([...unreachables, ...warnings.filter((code) => code !== 'NO_RESULTS_ON_PAGE')]);
  if (gaps.size === 0) return;
  throw new UserError(`${TITLE} listed only a part of the project (${[...gaps].join(', ')}).`, 'Try again later.');
}

export const connect = (account: CloudAccount) =>
  new Http(account, {
    title: TITLE,
    address: account.env.GOOGLE_COMPUTE_CUSTOM_ENDPOINT || API_URL,
    authorize: googleAuth(account),
    isTransient: ({ status, diagnosis }) => isOverQuota(status, diagnosis),
  });

export const projectOf = (account: CloudAccount) =>
  `projects/${encodeURIComponent(requireScopeSetting(account, 'project'))}`;

const pageQuery = (pageToken?: string) =>
  new URLSearchParams({ maxResults: String(PAGE_SIZE), ...(pageToken && { pageToken }) });

/** Google refuses to stop a machine with a local SSD unless it is told what to do with the data. Muster keeps it. */
function verbFor({ status, disks }: z.infer<typeof machine>, power: 'running' | 'stopped'): string {
  if (power === 'running') return status === 'SUSPENDED' ? 'resume' : 'start';
  return disks.some(({ type }) => type === 'SCRATCH') ? 'stop?discardLocalSsd=false' : 'stop';
}

export const google: CloudApi = {
  identity: { term: 'Google Cloud project', read: async (account) => requireScopeSetting(account, 'project') },
  // Muster's own stop asks Google to keep the data on a local SSD. The provider's does not.
  stopErasesDisk: async (_account, { planned }) => !isEmpty(valueAt(planned, 'scratch_disk')),
  scope: ['project'],
  covers: {
    google_compute_instance: ['current_status', 'machine_type', 'labels', 'terraform_labels', 'effective_labels'],
    google_compute_firewall: ['allow', 'deny', 'disabled', 'source_ranges', 'source_tags'],
  },
  ruleTypes: ['google_compute_firewall'],
  // The provider manages only the labels that it was given.
  removesAddedTags: false,
  recorded: ({ labels }) => ({ tags: withoutAutomaticTags(tagMap.parse(labels), AUTOMATIC_LABELS) }),
  recordedRules,

  async list(account) {
    const http = connect(account);
    const machines = await linkedPages(TITLE, async (pageToken) => {
      const reply = await http.get(`${projectOf(account)}/aggregated/instances?${pageQuery(pageToken)}`, page);
      refuseIfPartial(reply);
      return { items: Object.values(reply.items).flatMap((zone) => zone.instances), next: reply.nextPageToken };
    });
    const firewalls = await linkedPages(TITLE, async (pageToken) => {
      const reply = await http.get(`${projectOf(account)}/global/firewalls?${pageQuery(pageToken)}`, firewallPage);
      return { items: reply.items, next: reply.nextPageToken };
    });
    const tagLists = machines.map(({ tags }) => tags?.items ?? []);
    return { instances: machines.map(instanceOf), rules: listedRules(firewalls, tagLists) };
  },

  async setPower(account, target, power) {
    const http = connect(account);
    const zone = `${projectOf(account)}/zones/${encodeURIComponent(target.zone ?? '')}`;
    const path = `${zone}/instances/${encodeURIComponent(target.name)}`;
    let verb = '';
    await switchPower(target, power, account.signal, {
      async read() {
        const found = await http.find(path, machine);
        if (found) verb = verbFor(found, power);
        // Another machine may have taken the name.
        return found?.id === target.id ? instanceOf(found).power : undefined;
      },
      async requestChange() {
        const { name } = await http.post(`${path}/${verb}`, operation);
        return async () => {
          const { error } = await http.get(`${zone}/operations/${encodeURIComponent(name)}`, operation);
          if (error) throw powerChangeFailed(TITLE, target.name, error.errors.map(({ message }) => message).join('\n'));
        };
      },
    });
  },
};
