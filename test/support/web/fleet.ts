// Records of deployments whose machines do not exist, for pages that only read them.
export const account = (id) => ({ platform: 'terminal', id, name: id });

const NO_ADDRESS = { privateIp: null, publicIp: null, publicHostname: null, zone: null };

export function recordOf(name, { count = 1, size = 'small', ...rest } = {}) {
  const machineAt = (_, at) => ({
    name: `${name}-${at + 1}`,
    instanceId: `i-${name}-${at}`,
    ...NO_ADDRESS,
    size,
    joined: true,
    facts: {},
  });
  return {
    name,
    id: `id-${name}`,
    broker: 'local',
    home: { platform: 'terminal', channel: 'ops' },
    createdBy: account('dev'),
    createdAt: Date.now(),
    spec: { count, profiles: [], settings: {} },
    size,
    generation: 1,
    machines: Array.from({ length: count }, machineAt),
    resources: [],
    ...rest,
  };
}

export const driftOf = (...resources) => ({
  findings: resources.map((resource) => ({
    kind: 'gone',
    resource,
    detail: 'It no longer exists',
    source: 'listing',
    notices: [],
    unsaid: false,
  })),
  snoozed: {},
});

const HOUR_MS = 3_600_000;

export function endingIn(hours) {
  const endsAt = Date.now() + hours * HOUR_MS;
  return { lengthMs: 96 * HOUR_MS, endsAt, dueAt: endsAt - HOUR_MS };
}

export const storeAll = ({ services: { store, deployments } }, records) =>
  store.transact((tx) => {
    for (const record of records) deployments.put(tx, record);
  });
