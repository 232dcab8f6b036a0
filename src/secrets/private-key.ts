import { Refusal } from '../lib/user-error.ts';

/** The banners of OpenSSH, PEM, ssh.com and PuTTY files, and how their bodies begin if the banner is left out. */
const PRIVATE_KEY =
  /BEGIN[\s\w]{1,30}PRIVATE\s+KEY|PuTTY-User-Key-File|Private-Lines:|b3BlbnNzaC1rZXktdjE|\bM(C4CAQAwBQYDK2V|HcCAQEE|IGHAgEA|II\w{3}IBA(AKC|DAN))/;

/** A stack's input or a playbook's variable may rightly be a private key. Those are masked like any other secret. */
const TAKES_SECRETS = /^[\s`]*(\/\S+[ -])?(deploy|play) /i;

/** Stands in for a command that held a private key, and is refused like one. */
export const PRIVATE_KEY_STUB = 'BEGIN PRIVATE KEY';

/** Whether a command holds a private key that was pasted by mistake. */
export function exposesPrivateKey(command: string): boolean {
  const text = command.replace(/\p{Cf}/gu, '');
  return PRIVATE_KEY.test(text) && !TAKES_SECRETS.test(text);
}

/** Call this before anything quotes or stores what was typed. `words` are the command's name, and then its values. */
export function refusePrivateKey(...words: unknown[]): void {
  if (!exposesPrivateKey(words.join(' '))) return;
  throw new Refusal(
    'That is a private key. Muster has not stored it, but it has left your computer, so treat it as exposed.',
    'Remove it wherever it is trusted, and make a new key with ssh-keygen. Then send only the .pub file with: key add',
  );
}
