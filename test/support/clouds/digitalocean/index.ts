import { digitalocean as api } from '../../../../src/clouds/api/digitalocean/digitalocean.ts';
import { flat, listedAs, reply, SECRET } from '../server.ts';
import { dropletRoutes, SMALL } from './droplets.ts';
import { firewallRoutes } from './firewalls.ts';
import { keyRoutes } from './keys.ts';
import { NOT_FOUND, UNAUTHORIZED } from './replies.ts';
import { tagRoutes } from './tags.ts';

export const TEAM = '5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5f6a7b8c9';
const account = { uuid: 'a-user-of-several-teams', status: 'active', team: { uuid: TEAM, name: 'Platform' } };
const accountRoutes = { 'GET /v2/account': ['account:read', () => reply(200, { account })] };

/** Each with the scope that DigitalOcean's OpenAPI description asks for. */
const ROUTES = Object.entries({
  ...accountRoutes,
  ...dropletRoutes,
  ...firewallRoutes,
  ...keyRoutes,
  ...tagRoutes,
}).map(([name, [scope, handle]]) => ({
  pattern: new RegExp(`^${name.replace(/\{\w+\}/g, '([^/]+)')}$`),
  scope,
  handle,
}));

export function routeOf({ method, path }) {
  const asked = `${method} ${decodeURIComponent(path)}`;
  const route = ROUTES.find(({ pattern }) => pattern.test(asked));
  return route && { ...route, id: route.pattern.exec(asked)[1] };
}

export const digitalocean = {
  name: 'digitalocean',
  api,
  credentials: { DIGITALOCEAN_TOKEN: SECRET },
  wrongCredentials: { DIGITALOCEAN_TOKEN: 'the-wrong-secret' },
  addresses: (url) => ({ DIGITALOCEAN_API_URL: url }),
  listed: (of) => listedAs(of, { id: String(9000 + of.n), size: of.size ?? SMALL, zone: of.region ?? 'nyc3' }),
  inState: ({ tags }) => ({ tags: flat(tags) }),
  isListing: ({ method, path }) => method === 'GET' && path === '/v2/droplets',
  isPageTwo: ({ query }) => query.get('page') === '2',

  answer(request, world) {
    if (request.headers.authorization !== `Bearer ${SECRET}`) return UNAUTHORIZED;
    const route = routeOf(request);
    return (
      route?.handle({ ...request, id: route.id, sent: request.body && JSON.parse(request.body) }, world) ?? NOT_FOUND
    );
  },
};
