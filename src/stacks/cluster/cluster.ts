import { z } from 'zod';
import { brokerNamed } from '../../clouds/brokers.ts';
import { loadCloud } from '../../clouds/catalog.ts';
import type { Cloud } from '../../clouds/cloud.ts';
import { layerSettings, type SettingValues } from '../../clouds/settings.ts';
import { fitTags } from '../../clouds/tags.ts';
import { type Config, entryOf } from '../../config/config.ts';
import type { Broker } from '../../config/sections/brokers.ts';
import { type HealLimits, healLimitsOf } from '../../config/sections/heal.ts';
import type { JoinMethod } from '../../config/sections/join.ts';
import { suggest } from '../../lib/nearest.ts';
import { fromKeys, pickBy } from '../../lib/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { checkUserDataSize, userDataOf } from './user-data.ts';

/** The user's request. The rest of a cluster comes from its broker and profiles. */
export const clusterSpec = z.object({
  count: z.number(),
  profiles: z.array(z.string()),
  settings: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
});
export type ClusterSpec = z.infer<typeof clusterSpec>;

export interface Cluster {
  spec: ClusterSpec;
  cloud: Cloud;
  broker: Broker;
  settings: SettingValues;
  tags: Record<string, string>;
  sshKeys: string[];
  join: JoinMethod;
  /** The profiles' user-data, in the order of the profiles. */
  userData: string[];
  heal?: HealLimits;
}

/** The placeholder for a setting whose value comes from another node of a stack. */
export const WIRED_PLACEHOLDER = 'from another node';

/** `europe-west10-a` is not in `europe-west1`. */
const isInRegion = (zone: string, region: string) => zone.startsWith(region) && !/^\d/.test(zone.slice(region.length));

/** Merges the spec over the current profiles, broker and cloud defaults. The spec takes precedence. */
export function resolveCluster(config: Config, brokerName: string, spec: ClusterSpec, wired: string[] = []): Cluster {
  const broker = brokerNamed(config, brokerName);
  const cloud = loadCloud(config.folder, broker.cloud);
  const profiles = spec.profiles.map((name) => {
    const profile = entryOf(config.profiles, name);
    if (profile) return profile;
    throw new UserError(`There is no profile named "${name}".`, suggest(name, Object.keys(config.profiles)));
  });

  const sources = [broker, ...profiles];
  // A subnet in one network cannot go with the VPC or the security groups of another.
  const ownNetwork = [...Object.keys(spec.settings), ...wired].some((name) => cloud.settings[name]?.network);
  const { region } = spec.settings;
  const applies = (value: unknown, name: string) => {
    const { network, inRegion } = cloud.settings[name] ?? {};
    return !(network && ownNetwork) && !(inRegion && region && !isInRegion(String(value), String(region)));
  };
  const inherited = sources.map(({ settings }) => pickBy(settings, applies));
  const byRunner = broker.ssh.address === 'runner';
  // With a runner, only the deployment's own settings can open the SSH port.
  if (byRunner && cloud.settings.sshSources) inherited.push({ sshSources: [] });
  const layered = layerSettings(cloud, [...inherited, spec.settings]);
  const problems = layered.problems.filter(({ path }) => !wired.includes(String(path[0])));
  if (problems.length > 0) {
    throw new UserError(
      problems.map(({ path, message }) => `${path.join('.')} ${message}`).join('\n'),
      'Correct it in the command, or in the profile or broker that sets it.',
    );
  }
  const join = config.join ? (broker.join ?? (byRunner ? 'cloud-init' : cloud.join)) : 'ansible';
  const userData = spec.profiles.flatMap((name) => userDataOf(config, name));
  checkUserDataSize(config, cloud, join, userData);
  return {
    spec,
    cloud,
    broker,
    settings: { ...layered.values, ...fromKeys(wired, () => WIRED_PLACEHOLDER) },
    tags: fitTags(cloud, Object.assign({}, ...sources.map((source) => source.tags))),
    sshKeys: [...new Set(sources.flatMap((source) => source.sshKeys))],
    join,
    userData,
    heal: healLimitsOf(profiles.map(({ heal }) => heal)),
  };
}

/** Applies an update to a spec. Anything that the update does not mention stays the same. */
export const updatedSpec = (
  spec: ClusterSpec,
  update: Pick<ClusterSpec, 'settings'> & { profiles?: string[] },
): ClusterSpec => ({
  count: spec.count,
  profiles: update.profiles ?? spec.profiles,
  settings: { ...spec.settings, ...update.settings },
});
