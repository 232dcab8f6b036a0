import { z } from 'zod';
import { requireAccountVariable } from '../account.ts';
import type { CloudAccount, CloudApi, CloudListing, Instance } from '../api.ts';
import { InconsistentListing, retryIfInconsistent } from '../pages.ts';
import { switchPower } from '../power.ts';
import { tagMap } from '../tags.ts';
import { attachment, vnicAddressLookup } from './addresses.ts';
import { connect, listOciResources } from './client.ts';
import { listedRules, recordedRules } from './rules.ts';
import { TITLE } from './signing.ts';

const POWER: Record<string, Instance['power']> = { RUNNING: 'running', STOPPED: 'stopped' };

const machine = z.object({
  id: z.string(),
  displayName: z.string().nullish(),
  lifecycleState: z.string(),
  shape: z.string(),
  availabilityDomain: z.string(),
  freeformTags: tagMap,
});

/** Returns undefined for a terminated machine, which stays in listings for a while. */
const powerOf = ({ lifecycleState }: z.infer<typeof machine>) =>
  lifecycleState === 'TERMINATED' ? undefined : (POWER[lifecycleState] ?? 'changing');

async function readCompartment(account: CloudAccount): Promise<CloudListing> {
  const compute = await connect(account, 'ComputeClient');
  const network = await connect(account, 'VirtualNetworkClient');
  const addressesOf = vnicAddressLookup(network);
  const filter = {
    compartmentId: String(account.scope.compartment || requireAccountVariable(account, 'OCI_TENANCY_OCID')),
  };
  const machines = await listOciResources(compute, 'instances', filter, machine);
  const attachments = machines.some(powerOf)
    ? await listOciResources(compute, 'vnicAttachments', filter, attachment)
    : [];
  const attached = attachments.filter(({ lifecycleState }) => lifecycleState === 'ATTACHED');

  const instances: Instance[] = [];
  for (const each of machines) {
    const power = powerOf(each);
    if (!power) continue;
    const { id, displayName, shape, availabilityDomain, freeformTags: tags } = each;
    const name = displayName || id;
    const addresses = await addressesOf(attached.filter(({ instanceId }) => instanceId === id));
    // Oracle answers 404 for what the caller may not read. That is tolerated for machines that are not Muster's.
    if (!addresses && tags.muster && power === 'running') {
      throw new InconsistentListing(TITLE, `the addresses of ${name} are missing, or the broker may not read them`);
    }
    const { privateIp = null, publicIp = null } = addresses ?? {};
    instances.push({ id, name, power, size: shape, zone: availabilityDomain, privateIp, publicIp, tags });
  }
  return { instances, rules: await listedRules(network, filter.compartmentId) };
}

export const oracle: CloudApi = {
  identity: {
    term: 'Oracle Cloud tenancy',
    // An API key works only in the tenancy that it is given with. An instance signs in to its own, whatever is given.
    read: async (account) =>
      account.env.OCI_AUTH === 'InstancePrincipal' ? undefined : requireAccountVariable(account, 'OCI_TENANCY_OCID'),
  },
  scope: ['region', 'compartment'],
  covers: {
    oci_core_instance: ['state', 'shape', 'private_ip', 'public_ip', 'freeform_tags'],
    oci_core_security_list: ['ingress_security_rules', 'egress_security_rules'],
    oci_core_subnet: ['security_list_ids'],
  },
  ruleTypes: ['oci_core_security_list', 'oci_core_subnet'],
  removesAddedTags: true,
  recorded: ({ freeform_tags }) => ({ tags: tagMap.parse(freeform_tags) }),
  recordedRules,

  list: (account) => retryIfInconsistent(() => readCompartment(account)),

  async setPower(account, target, power) {
    const http = await connect(account, 'ComputeClient');
    const path = `instances/${encodeURIComponent(target.id)}`;
    await switchPower(target, power, account.signal, {
      read: () => http.find(path, machine).then((found) => found && powerOf(found)),
      async requestChange() {
        await http.post(`${path}?action=${power === 'running' ? 'START' : 'SOFTSTOP'}`, machine);
      },
    });
  },
};
