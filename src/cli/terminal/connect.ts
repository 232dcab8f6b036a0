import { existsSync } from 'node:fs';
import { UserError } from '../../lib/user-error.ts';
import type { Connection } from './connection.ts';

export interface ConnectOptions {
  config: string;
  server?: string;
  allowHttp?: boolean;
  idempotencyKey?: string;
  as?: string;
  channel?: string;
  /** Whether an option was on the command line, and did not come from the environment or a default. */
  isTyped(option: string): boolean;
}

/** Connects to the server if one is named, and else to the configuration's Redis. Loads only the code for that one. */
export async function withConnection<T>(options: ConnectOptions, work: (to: Connection) => Promise<T>): Promise<T> {
  const { config, server = '', isTyped } = options;
  if (!server.trim() && !isTyped('server')) {
    if (isTyped('idempotencyKey') || (process.env.MUSTER_TOKEN && !existsSync(config)))
      throw new UserError('No server is named.', 'Set MUSTER_SERVER, or give --server, to the address in web.url.');
    return (await import('./local.ts')).withLocalConnection(options, work);
  }
  if (isTyped('as'))
    throw new UserError("--as cannot be used with a server, where you are the token's account.", 'Leave it out.');
  if (isTyped('channel'))
    throw new UserError(
      "--channel cannot be used with a server, which posts a run's card in the deployment's channel.",
      'Leave it out.',
    );
  if (isTyped('config') && !isTyped('server') && existsSync(config))
    throw new UserError(
      '--config and MUSTER_SERVER may name different installations.',
      'Leave --config out, or unset MUSTER_SERVER.',
    );
  return work((await import('../remote/connection.ts')).remoteConnection(options, process.env));
}
