import { z } from 'zod';
import type { StateResource } from '../../engines/terraform/state-file.ts';
import type { SettingValues } from '../settings.ts';
import type { RecordedGroup } from './rules.ts';

/** A machine as its cloud lists it. Ids, sizes and addresses have the same format as in Terraform's state. */
export const instance = z.object({
  id: z.string(),
  name: z.string(),
  /** `changing` is any transitional state, including deletion. Deleted machines are not listed. */
  power: z.enum(['running', 'stopped', 'changing']),
  size: z.string().nullable(),
  zone: z.string().nullable(),
  privateIp: z.string().nullable(),
  publicIp: z.string().nullable(),
  /** A flat `key:value` tag is split at its first colon. Tags that the cloud adds by itself are left out. */
  tags: z.record(z.string(), z.string()),
  /** Sorted. Absent where a cloud does not attach groups to machines. */
  securityGroups: z.array(z.string()).optional(),
});
export type Instance = z.infer<typeof instance>;

export interface CloudListing {
  instances: Instance[];
  /** The rules of Muster's own security groups by group id, each as one line such as `in tcp 22 from 0.0.0.0/0`. */
  rules?: Record<string, string[]>;
}

/** One broker's credentials, and the part of its cloud (such as a region or project) to use them on. */
export interface CloudAccount {
  /** The provider's environment: the credentials and any API address override. No other source may be used. */
  env: Record<string, string>;
  /** The values of the API's `scope` settings. */
  scope: SettingValues;
  /** Refuse, before connecting, any address outside loopback. */
  loopbackOnly: boolean;
  signal: AbortSignal;
}

/** A machine that is about to be stopped. */
export interface StoppingMachine {
  /** Its size before any resize. */
  size: string;
  power?: Instance['power'];
  /** Its planned attributes, if it is Terraform that stops it. */
  planned?: unknown;
}

/** The part of a cloud's API that changes nothing. */
export interface CloudReader {
  /** Absent if the cloud does not tell whose credentials these are. */
  identity?: {
    /** What the cloud calls an account, such as `Azure subscription`. */
    term: string;
    /** Returns the id of the account that the credentials act in, or undefined if it cannot be known. */
    read(account: CloudAccount): Promise<string | undefined>;
    /** Returns the account in a resource's id, where the provider reads a resource from there and not from its own. */
    inResourceId?(id: string): string | undefined;
  };
  /** Whether the stop erases a disk that is on the machine's host. Absent if every disk outlives a stop. */
  stopErasesDisk?(account: CloudAccount, machine: StoppingMachine): Promise<boolean>;
  /** The settings that decide what one listing covers. Deployments that agree on them share a listing. */
  scope: string[];
  /**
   * The attributes, by resource type, whose drift a listing detects. Drift that a plan finds in these attributes is not
   * reported a second time.
   */
  covers: Record<string, string[]>;
  /**
   * The types in `covers` that hold firewall rules. If a cluster has no recorded rules, a plan still reports drift in
   * these types.
   */
  ruleTypes?: string[];
  /** Every machine gets both addresses, but the provider may finish before the cloud shows them. */
  lateAddresses?: boolean;
  /** Whether Terraform would remove a tag that was added outside Terraform. If not, an added tag is not drift. */
  removesAddedTags: boolean;
  /**
   * Reads from a machine's state attributes the fields that cloud.yaml does not map. A field that is left out is not
   * compared with the listing.
   */
  recorded(
    attributes: Record<string, unknown>,
    settings?: SettingValues,
  ): Partial<Pick<Instance, 'tags' | 'securityGroups'>>;
  /** Returns the security groups in a state. */
  recordedRules?(resources: StateResource[]): RecordedGroup[];
  /** Lists every instance, or throws a `UserError`. It never returns a partial list. */
  list(account: CloudAccount): Promise<CloudListing>;
  /** Only for a cloud with no Terraform provider: reads every machine's attributes as a state would hold them, by id. */
  provider?: { read(account: CloudAccount): Promise<Map<string, Record<string, unknown>>> };
}

/** What Muster asks of a cloud directly, because Terraform is too slow for it or cannot do it. */
export interface CloudApi extends CloudReader {
  /** `update` changes a machine in place, which a provisioner cannot do. */
  provider?: CloudReader['provider'] & { update(account: CloudAccount, resource: StateResource): Promise<void> };
  /** Configures on new machines what the provider has no argument for. `effect` is the consequence of a failure. */
  afterCreate?: { effect: string; run(account: CloudAccount, ids: string[]): Promise<void> };
  /** Resolves once the instance is in that state. */
  setPower(account: CloudAccount, target: Instance, power: 'running' | 'stopped'): Promise<void>;
}
