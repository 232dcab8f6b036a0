import { addMachine, flat, look, removeMachine, reply } from '../server.ts';
import { keyBy } from './keys.ts';
import { NO_CONTENT, NOT_FOUND, pageOf, refusal } from './replies.ts';
import { ensureTag, isTag, tagMapOf } from './tags.ts';

export const SMALL = 's-1vcpu-2gb';
const SIZES = {
  [SMALL]: { vcpus: 1, memory: 2048, disk: 50, price_monthly: 12, price_hourly: 0.01786 },
  's-2vcpu-4gb': { vcpus: 2, memory: 4096, disk: 80, price_monthly: 24, price_hourly: 0.03571 },
  's-4vcpu-8gb': { vcpus: 4, memory: 8192, disk: 160, price_monthly: 48, price_hourly: 0.07143 },
};
const sizeOf = (slug, regions) => ({
  slug,
  ...SIZES[slug],
  transfer: 2,
  regions,
  available: true,
  description: 'Basic',
});
const MOST_USER_DATA = 65_536;
const BOOT_MS = 500;

function describe(machine) {
  const { n, name, running, becoming, privateIp, publicIp, tags, size = SMALL, region = 'nyc3' } = machine;
  const { image = 'ubuntu-24-04-x64', disk = SIZES[size].disk, features = [], bootsAt = 0, addressAt = 0 } = machine;
  const isNew = Date.now() < bootsAt;
  const addresses = isNew || Date.now() < addressAt ? [] : Object.entries({ private: privateIp, public: publicIp });
  return {
    id: 9000 + n,
    name,
    ...SIZES[size],
    disk,
    locked: becoming !== undefined,
    status: isNew ? 'new' : running ? 'active' : 'off',
    created_at: '2026-01-01T00:00:00Z',
    features: ['private_networking', ...features],
    backup_ids: [],
    next_backup_window: null,
    snapshot_ids: [],
    volume_ids: [],
    image: { id: 1, slug: image },
    size: sizeOf(size, [region]),
    size_slug: size,
    networks: {
      v4: addresses.flatMap(([type, ip_address]) => (ip_address ? { type, ip_address, netmask: '255.255.0.0' } : [])),
      v6: features.includes('ipv6') ? [{ type: 'public', ip_address: `2001:db8::${n}`, netmask: 64 }] : [],
    },
    region: { slug: region, name: region, features: ['metadata'], available: true, sizes: Object.keys(SIZES) },
    tags: flat(tags),
    vpc_uuid: '00000000-0000-4000-8000-000000000001',
  };
}

/** `world.soldOut` names a size that the region lacks. `world.addressDelayMs` is how late addresses are shown. */
function create({ sent }, world) {
  const { name, size, region, image, user_data } = sent;
  const [tags, keys] = [sent.tags ?? [], (sent.ssh_keys ?? []).map((given) => keyBy(world, given))];
  if (!SIZES[size]) return refusal('You specified an invalid size for Droplet creation.');
  if (size === world.soldOut) return refusal('Size is not available in this region.');
  if (!keys.every(Boolean)) return refusal('Those are invalid key identifiers for Droplet creation.');
  if (!tags.every(isTag)) return refusal('A tag is not valid.');
  if (Buffer.byteLength(user_data ?? '') > MOST_USER_DATA) return refusal('The user data is too large.');
  if (world.machines.length >= world.limit)
    return refusal('creating this/these droplet(s) will exceed your droplet limit');

  for (const tag of tags) ensureTag(world, tag);
  const machine = addMachine(world, {
    name,
    size,
    region,
    image,
    disk: SIZES[size].disk,
    features: ['backups', 'ipv6', 'monitoring'].filter((feature) => sent[feature]),
    tags: tagMapOf(tags),
    publicKey: keys.map(({ public_key }) => public_key.trim()).join('\n'),
    userData: user_data,
    bootsAt: Date.now() + BOOT_MS,
    addressAt: world.addressDelayMs ? Infinity : 0,
  });
  return reply(202, { droplet: describe(machine), links: { actions: [] } });
}

function read(found, _request, world) {
  // The delay counts from the first read, as the provider waits ten seconds before that.
  if (found.addressAt === Infinity) found.addressAt = Date.now() + world.addressDelayMs;
  return reply(200, { droplet: describe(found.stuck ? found : look(found)) });
}

/** A droplet has one action at a time, so the two share an id here. */
function actionOf({ n, stuck, becoming }) {
  const status = stuck ? 'errored' : becoming === undefined ? 'completed' : 'in-progress';
  const completed_at = status === 'in-progress' ? null : new Date().toISOString();
  return { action: { id: 9000 + n, status, completed_at, resource_id: 9000 + n, resource_type: 'droplet' } };
}

function act(found, { sent: { type, size, disk } }) {
  if (found.becoming !== undefined) return refusal('Droplet already has a pending event.');
  const running = { power_on: true, power_off: false, shutdown: false }[type];
  if (running !== undefined) {
    if (running === found.running) return refusal(`Droplet is already powered ${running ? 'on' : 'off'}.`);
    found.becoming = running;
  } else if (type === 'resize') {
    if (SIZES[size].disk < found.disk) return refusal('This size is not available because it has a smaller disk.');
    Object.assign(found, { size, running: false }, disk && { disk: SIZES[size].disk });
  } else return refusal('The specified action type is not available.');
  return reply(201, actionOf(found));
}

function destroy(found, _request, world) {
  removeMachine(world, found);
  return NO_CONTENT;
}

function list(request, world) {
  const chosen = world.machines.filter(({ gpu = false }) => gpu === (request.query.get('type') === 'gpus'));
  return pageOf('droplets', chosen.map(describe), request, world);
}

const ofDroplet = (handle) => (request, world) => {
  const found = world.machines.find(({ n }) => 9000 + n === Number(request.id));
  return found ? handle(found, request, world) : NOT_FOUND;
};
const showAction = ofDroplet((found) => reply(200, actionOf(found)));

const listSizes = (request, world) =>
  pageOf(
    'sizes',
    Object.keys(SIZES).map((slug) => sizeOf(slug, ['fra1', 'nyc3'])),
    request,
    world,
  );

export const dropletRoutes = {
  'GET /v2/sizes': ['sizes:read', listSizes],
  'GET /v2/droplets': ['droplet:read', list],
  'POST /v2/droplets': ['droplet:create', create],
  'GET /v2/droplets/{id}': ['droplet:read', ofDroplet(read)],
  'DELETE /v2/droplets/{id}': ['droplet:delete', ofDroplet(destroy)],
  'POST /v2/droplets/{id}/actions': ['droplet:update', ofDroplet(act)],
  'GET /v2/droplets/{id}/actions/{action}': ['droplet:read', showAction],
  'GET /v2/actions/{id}': ['actions:read', showAction],
};
