/** The banners of OpenSSH, PEM, ssh.com and PuTTY files, and how their bodies begin if the banner is left out. */
const PRIVATE_KEY =
  /BEGIN[\s\w]{1,30}PRIVATE\s+KEY|PuTTY-User-Key-File|Private-Lines:|b3BlbnNzaC1rZXktdjE|\bM(C4CAQAwBQYDK2V|HcCAQEE|IGHAgEA|II\w{3}IBA(AKC|DAN))/;

/** A stack's input or a playbook's variable may rightly be a private key. Those are masked like any other secret. */
const TAKES_SECRETS = /^[\s`]*(\/\S+[ -])?(deploy|play) /i;

/** Whether a command holds a private key that was pasted by mistake. */
export function exposesPrivateKey(command: string): boolean {
  const text = command.replace(/\p{Cf}/gu, '');
  return PRIVATE_KEY.test(text) && !TAKES_SECRETS.test(text);
}
