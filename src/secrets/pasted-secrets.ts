import { Refusal } from '../lib/user-error.ts';
import { API_TOKEN } from './api-token.ts';
import { exposesPrivateKey } from './private-key.ts';

/** What people paste into a command by mistake. A `stub` holds no secret, and is refused like the real one. */
const KINDS = [
  {
    name: 'a private key',
    isIn: exposesPrivateKey,
    stub: 'BEGIN PRIVATE KEY',
    nextStep:
      'Remove it wherever it is trusted, and make a new key with ssh-keygen. Then send only the .pub file with: key add',
  },
  {
    name: 'an API token',
    isIn: (command: string) => API_TOKEN.test(command.replace(/\p{Cf}/gu, '')),
    stub: `muster_api_${'0'.repeat(40)}`,
    nextStep: 'Ask an admin to end it with muster token revoke NAME, and to make a new one.',
  },
];

export const pastedSecretIn = (command: string) => KINDS.find(({ isIn }) => isIn(command));

/** Call this before anything quotes or stores what was typed. `words` are the command's name, and then its values. */
export function refusePastedSecret(...words: unknown[]): void {
  const kind = pastedSecretIn(words.join(' '));
  if (!kind) return;
  throw new Refusal(
    `That is ${kind.name}. Muster has not stored it, but it has left your computer, so treat it as exposed.`,
    kind.nextStep,
  );
}
