import type { Config } from '../../config/config.ts';
import { UserError } from '../../lib/user-error.ts';
import { findPrograms } from '../../sandbox/tools/programs.ts';
import type { Store } from '../../store/store.ts';
import { type Check, type CheckGroup, check, ok } from './check.ts';

export const hasRunners = ({ brokers }: Config): boolean =>
  Object.values(brokers).some(({ ssh }) => ssh.address === 'runner');

export const examineBash: CheckGroup = async (config) => {
  if (!hasRunners(config)) return [];
  return [
    await check('bash', () => {
      if (findPrograms(process.env.PATH ?? '', 'bash').length > 0) return ok('it connects ssh to runners');
      throw new UserError('bash is not on PATH.', 'Install it: ssh needs it to reach a runner.');
    }),
  ];
};

export const checkChannels = ({ channels }: Store): Promise<Check> =>
  check('Redis channels', async () => {
    await channels.subscribe('doctor', () => {});
    await channels.publish('doctor', Buffer.of());
    return ok('runners can use them');
  });
