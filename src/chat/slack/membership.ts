import type pino from 'pino';
import type { SlackApi } from './api.ts';
import { deliveryError } from './errors.ts';
import type { SlackUserContext } from './requests.ts';

const FOREIGN = 'This bot serves another Slack workspace. Ask someone there to send the command.';

/** Returns why the sender is refused, or undefined if they belong to the workspace. Never rejects. */
export type MembershipCheck = (visit: SlackUserContext) => Promise<string | undefined>;

/**
 * Creates the check. On Enterprise Grid, a click always names the same one of its sender's workspaces, wherever it was
 * made. A colleague's click then looks like an outsider's in a shared channel, so the check asks Slack's API.
 */
export function membershipCheck(
  api: SlackApi,
  workspace: string,
  isOnGrid: boolean,
  log: pino.Logger,
): MembershipCheck {
  return async ({ user, workspaces, mayHaveOtherWorkspaces }) => {
    if (workspaces.includes(workspace)) return undefined;
    try {
      if (isOnGrid && mayHaveOtherWorkspaces && (await api.workspacesOf(user.id)).includes(workspace)) return undefined;
    } catch (error) {
      const { fault, message } = deliveryError(error);
      log.warn({ user: user.id, cause: message }, "Cannot look up a Slack user's workspaces");
      const nextStep =
        fault.kind === 'no-access'
          ? 'On Enterprise Grid the app needs the scope users:read. Ask an admin to update it from "muster manifest". Until then, type the command.'
          : 'Try again, or type the command.';
      return `Muster cannot check that you belong to this workspace. ${message}. ${nextStep}`;
    }
    log.warn({ user: user.id, workspace: workspaces[0] }, 'Refused a request from another Slack workspace');
    return FOREIGN;
  };
}
