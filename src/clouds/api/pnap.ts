import { z } from 'zod';
import { requireAccountVariable } from './account.ts';
import type { CloudAccount, CloudApi, Instance } from './api.ts';
import { type Authorize, Http } from './http.ts';
import { switchPower } from './power.ts';

const TITLE = 'phoenixNAP';
const API_URL = 'https://api.phoenixnap.com/bmc/v1';
const TOKEN_URL = 'https://auth.phoenixnap.com/auth/realms/BMC/protocol/openid-connect/token';
/** A server stays in `error` or `reserved` until somebody acts, so both count as stopped, not as changing. */
const POWER: Record<string, Instance['power']> = {
  'powered-on': 'running',
  'powered-off': 'stopped',
  error: 'stopped',
  reserved: 'stopped',
};

const tag = z.object({ name: z.string(), value: z.string().nullish() });
const tagsOf = (tags: z.infer<typeof tag>[]) => Object.fromEntries(tags.map(({ name, value }) => [name, value ?? '']));

const server = z
  .object({
    id: z.string(),
    hostname: z.string(),
    status: z.string(),
    type: z.string(),
    location: z.string(),
    privateIpAddresses: z.array(z.string()).nullish(),
    publicIpAddresses: z.array(z.string()).nullish(),
    tags: z.array(tag.extend({ createdBy: z.string().nullish() })).nullish(),
  })
  .transform(
    ({ id, hostname, status, type, location, privateIpAddresses, publicIpAddresses, tags }): Instance => ({
      id,
      name: hostname,
      power: POWER[status] ?? 'changing',
      size: type,
      zone: location,
      // A state holds addresses as sets, which are sorted as text.
      privateIp: privateIpAddresses?.toSorted()[0] ?? null,
      publicIp: publicIpAddresses?.toSorted().find((address) => /^[\d.]+$/.test(address)) ?? null,
      tags: tagsOf(tags?.filter(({ createdBy }) => createdBy !== 'SYSTEM') ?? []),
    }),
  );

const stateTags = z
  .array(z.object({ tag_assignment: z.array(tag.extend({ created_by: z.string().nullish() })) }))
  .catch([]);

const granted = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number().catch(300) });

/** Gets an OAuth token on first use, and renews it halfway through its life, since a slow boot can outlast a token. */
export function oauth(account: CloudAccount): Authorize {
  const address = account.env.MUSTER_PNAP_TOKEN_URL || TOKEN_URL;
  const http = new Http(account, { title: `${TITLE}'s token service`, address });
  let token = '';
  let renewAt = 0;
  return async () => {
    if (Date.now() >= renewAt) {
      const form = new URLSearchParams({
        grant_type: 'client_credentials',
        client_id: requireAccountVariable(account, 'PNAP_CLIENT_ID'),
        client_secret: requireAccountVariable(account, 'PNAP_CLIENT_SECRET'),
      });
      const { access_token, expires_in } = await http.post(address, granted, form);
      token = access_token;
      renewAt = Date.now() + (expires_in * 1000) / 2;
    }
    return { authorization: `Bearer ${token}` };
  };
}

const connect = (account: CloudAccount) =>
  new Http(account, { title: TITLE, address: account.env.MUSTER_PNAP_API_URL || API_URL, authorize: oauth(account) });

export const pnap: CloudApi = {
  scope: [],
  covers: { pnap_server: ['status', 'type', 'private_ip_addresses', 'public_ip_addresses', 'tags'] },
  // The provider reads back only the tags that it was given.
  removesAddedTags: false,
  recorded({ tags }) {
    const assigned = stateTags.parse(tags).flatMap(({ tag_assignment }) => tag_assignment);
    return { tags: tagsOf(assigned.filter(({ created_by }) => created_by !== 'SYSTEM')) };
  },

  // This endpoint is not paginated.
  list: async (account) => ({ instances: await connect(account).get('servers', z.array(server)) }),

  async setPower(account, target, power) {
    const http = connect(account);
    const path = `servers/${encodeURIComponent(target.id)}`;
    await switchPower(target, power, account.signal, {
      read: async () => (await http.find(path, server))?.power,
      async requestChange() {
        await http.post(`${path}/actions/${power === 'running' ? 'power-on' : 'shutdown'}`, z.unknown());
      },
    });
  },
};
