import type { Logger } from 'pino';
import type { Command } from '../bot/command.ts';
import { type CommandSpec, Context } from '../bot/context.ts';
import type { ChatPlatform, Incoming, Listener } from '../chat/platform.ts';
import type { Services } from '../runs/services.ts';

/** What the routes use of the bot. */
export interface WebParts {
  services: Services;
  commands: Command[];
  listener: Listener;
  platforms: ChatPlatform[];
  log: Logger;
}

/** Who sent a request: a token, or a person who is signed in as their chat account. */
export type Caller = Pick<Incoming, 'sender' | 'channel' | 'via' | 'closedToCards' | 'groupsOf'>;

export interface WebEnv {
  Variables: {
    caller: Caller;
    /** Checks the request's token or session again, as an open stream must. It throws if that has ended. */
    reauthenticate(): Promise<Caller>;
  };
}

const READ: CommandSpec = { name: 'read', description: '', role: 'viewer', example: '', args: {} };

/** Returns the role checks of a viewer's command, under today's roles. Refuses a caller who has no role. */
export function accessOf({ services, commands }: WebParts, caller: Caller): Context {
  const context = new Context(services, commands, caller, READ, '');
  context.require();
  return context;
}
