import { linode as api } from '../../../src/clouds/api/linode/linode.ts';
import { flat, listedAs, look, PAGE, press, reply, SECRET } from './server.ts';

export const CUSTOMER = 'E1AF5EEC-526F-487D-B317EBEB34C87D71';

const settled = (running) => (running ? 'running' : 'offline');

const instance = ({ n, name, running, becoming, privateIp, publicIp, tags }) => ({
  id: 500 + n,
  label: name,
  status: becoming === undefined ? settled(running) : becoming ? 'booting' : 'shutting_down',
  type: 'g6-standard-1',
  region: 'us-ord',
  ipv4: [privateIp, publicIp].filter(Boolean),
  tags: flat(tags),
});

/** `world.resources` holds only these. */
export const firewall = (id, rules = {}) => ({
  id,
  label: `muster-d${id}`,
  status: 'enabled',
  tags: [`muster:d${id}`],
  rules: {
    inbound_policy: 'DROP',
    outbound_policy: 'ACCEPT',
    inbound: [{ label: 'ssh', action: 'ACCEPT', protocol: 'TCP', ports: '22', addresses: { ipv4: ['0.0.0.0/0'] } }],
    outbound: [],
    ...rules,
  },
});

const TYPES = [
  { id: 'g6-standard-1', price: { hourly: 0.018, monthly: 12 }, region_prices: [] },
  {
    id: 'g6-standard-2',
    price: { hourly: 0.036, monthly: 24 },
    region_prices: [{ id: 'id-cgk', hourly: 0.043, monthly: 28.8 }],
  },
  { id: 'g7-premium-2', price: { hourly: 0.06 }, region_prices: [] },
];

function pageOf(all, query) {
  const size = Number(query.get('page_size') ?? 100);
  if (size < 25 || size > 500) return reply(400, { errors: [{ field: 'page_size', reason: 'Must be 25-500' }] });
  const page = Number(query.get('page') ?? 1);
  const data = all.slice((page - 1) * PAGE, page * PAGE);
  const body = { data, page, pages: Math.ceil(all.length / PAGE) || 1, results: all.length };
  return reply(200, body, { 'x-customer-uuid': CUSTOMER });
}

export const linode = {
  name: 'linode',
  api,
  credentials: { LINODE_TOKEN: SECRET },
  wrongCredentials: { LINODE_TOKEN: 'the-wrong-secret' },
  addresses: (url) => ({ LINODE_URL: url }),
  listed: (of) => listedAs(of, { id: String(500 + of.n), size: 'g6-standard-1', zone: 'us-ord' }),
  inState: ({ tags }) => ({ tags: flat(tags) }),
  isListing: ({ path }) => path === '/v4/linode/instances',
  isPageTwo: ({ query }) => query.get('page') === '2',

  answer({ method, path, query, headers }, { machines, resources }) {
    if (headers.authorization !== `Bearer ${SECRET}`) return reply(401, { errors: [{ reason: 'Invalid Token' }] });
    if (path === '/v4/linode/instances') return pageOf(machines.map(instance), query);
    const type = TYPES.find(({ id }) => path === `/v4/linode/types/${id}`);
    if (type) return reply(200, type);
    if (path === '/v4/networking/firewalls') return pageOf([...resources.values()], query);
    const [, id, verb] = path.match(/^\/v4\/linode\/instances\/(\d+)(?:\/(boot|shutdown))?$/) ?? [];
    const found = machines.find(({ n }) => 500 + n === Number(id));
    if (!found) return undefined;
    return method === 'POST' && verb ? press(found, verb === 'boot', reply(200)) : reply(200, instance(look(found)));
  },
};
