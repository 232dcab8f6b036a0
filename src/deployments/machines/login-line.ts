import { clusterWith } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Deployment } from '../deployment.ts';
import { authorizedKeysOf, hasRunner } from './join-script.ts';
import { sshLine } from './ssh-access.ts';

/** Returns the command that logs a person in to the first running machine that lets anyone in. */
export function loginOf(deployment: Deployment, revision: Revision): { sshLine?: string; sshMachine?: string } {
  for (const machine of deployment.machines.filter(({ joined, stopped }) => joined && !stopped)) {
    const cluster = clusterWith(revision, machine.name);
    // `muster ssh` logs in with the deployment's own key.
    const isOpen = cluster && (hasRunner(cluster) || authorizedKeysOf({ deployment, cluster }).length > 0);
    const line = isOpen && sshLine(machine, cluster.ssh);
    if (line) return { sshLine: line, sshMachine: machine.name };
  }
  return {};
}
