import type { WebParts } from '../caller.ts';
import type { SignInHelp } from './schemas.ts';

/** How the `web` command is typed on each platform. The terminal is for admins, so it is named only if it is alone. */
export function waysToSignIn({ platforms, listener: { root } }: WebParts): SignInHelp['ways'] {
  const ways = platforms.flatMap(({ name, separateCommands }) => {
    if (name === 'terminal') return [];
    return {
      where: name === 'slack' ? 'Slack' : 'Discord',
      command: separateCommands?.()?.get('web') ?? `/${root} web`,
    };
  });
  return ways.length > 0 ? ways : [{ where: 'the terminal chat', command: `/${root} web` }];
}

export const howToSignIn = (parts: WebParts): string =>
  `Type ${waysToSignIn(parts)
    .map(({ where, command }) => `${command} in ${where}`)
    .join(' or ')}, and open the link.`;
