import { RESTJSONErrorCodes as Code, REST, Routes } from 'discord.js';
import pTimeout from 'p-timeout';
import { z } from 'zod';
import type { ChatPlatform } from '../platform.ts';
import { deliveryError, hasCode } from './errors.ts';
import { sendRequest } from './request.ts';

const TIMEOUT_MS = 10_000;

const guildMember = z.object({ roles: z.array(z.string()) });

/** Looks up a member's roles. Many people's pages may ask at once, so it waits out a short rate limit. */
export function roleLookup(api: string, token: () => string, guild: string): ChatPlatform['currentGroups'] {
  const rest = new REST({ api, timeout: TIMEOUT_MS, retries: 0, makeRequest: sendRequest });
  return async (user) => {
    try {
      const member = rest.setToken(token()).get(Routes.guildMember(guild, user));
      const limit = { milliseconds: TIMEOUT_MS, message: 'Discord did not answer in time' };
      return guildMember.parse(await pTimeout(member, limit)).roles;
    } catch (error) {
      if (hasCode(error, Code.UnknownMember, Code.UnknownUser)) return undefined;
      throw deliveryError(error);
    }
  };
}
