import type { ToolExit } from '../process.ts';
import { BASTION } from '../ssh/connection.ts';
import { refusalIn } from '../ssh/refusal.ts';
import type { SshAccess, SshTarget } from '../ssh/target.ts';
import { printable } from './facts.ts';

/** Why ssh could not log in. It has one exit status for every cause, so its message is all there is to go by. */
export function connectionReason(stderr: string, target: SshTarget, access: SshAccess): string {
  const { bastion } = access;
  const machine = `${target.host} port ${access.port}`;
  // Behind a bastion, the only connection that ssh opens itself is the one to the bastion.
  const dialled = bastion ? `the bastion ${bastion.host} port ${bastion.port}` : machine;
  const says = (...phrases: string[]) => phrases.some((phrase) => stderr.includes(phrase));

  if (says('Host key verification failed')) {
    return says(`for ${BASTION}_`)
      ? "The bastion's host key is not the one in the broker. Find out why before you change ssh.bastion.hostKey."
      : 'Its host key has changed since it first joined. Find out why, and replace the machine if in doubt.';
  }
  if (bastion && says(`${bastion.user}@${bastion.host}: Permission denied`)) {
    return `The bastion denied the key for ${bastion.user}. Check the broker's ssh.bastion.`;
  }
  if (says('Permission denied (')) {
    return `It denied the key for ${access.user}. Check that the broker's ssh.user is the image's login user.`;
  }
  if (target.runner) return refusalIn(stderr) ?? `SSH through its runner failed: ${lastLine(stderr)}`;
  if (says('open failed', 'stdio forwarding failed')) {
    return `The bastion could not reach ${machine}. Check that the machine is up and that the bastion may forward to it.`;
  }
  if (says('Connection refused')) return `The connection to ${dialled} was refused. Check that sshd listens there.`;
  if (says('timed out')) {
    return `The connection to ${dialled} timed out. Check that it is running and that its firewall lets Muster in.`;
  }
  if (says('No route to host', 'Network is unreachable', 'Could not resolve')) {
    return `Muster has no route to ${dialled}. Check the broker's ssh.address and ssh.bastion.`;
  }
  if (says('Connection closed', 'Connection reset', 'closed by remote host')) {
    return `The connection to ${machine} was dropped. Check that the machine has booted, and its sshd log.`;
  }
  return `SSH to ${machine} failed: ${lastLine(stderr)}`;
}

/** An image that forbids a user's login says so on stdout, and ssh notes a new host key on stderr. */
export function scriptReason({ rc, stdout, stderr }: { rc: number; stdout: string; stderr: string }): string {
  const said = lastLine(stderr.replace(/^Warning: Permanently added .*/gm, '')) || lastLine(stdout);
  return scriptFailure(said || `it ended with status ${rc} and no message.`);
}

export const scriptFailure = (said: string): string => `The join script failed: ${printable(said)}`;

/** Why a machine has no result although Ansible has ended. */
export function unfinishedReason(exit: ToolExit, interrupted: boolean): string {
  if (interrupted) return 'The join-up was interrupted before this machine answered.';
  if (exit.timedOut) return 'The join-up reached its time limit before this machine answered.';
  const ending = exit.signal ? `was killed by ${exit.signal}` : `ended with status ${exit.code}`;
  return `Ansible ${ending} and gave no result for this machine. See the run's log.`;
}

const lastLine = (text: string): string => printable(text.trim().split('\n').at(-1) ?? '');
