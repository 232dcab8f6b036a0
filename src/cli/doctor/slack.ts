import pino from 'pino';
import { ONE_ATTEMPT, slackApi } from '../../chat/slack/api.ts';
import { checkToken } from '../../chat/slack/check-token.ts';
import { checkAppToken, checkChannel, missingScopes } from '../../chat/slack/probes.ts';
import { sdkLogger } from '../../chat/slack/sdk-logger.ts';
import type { Config } from '../../config/config.ts';
import type { SlackConfig } from '../../config/sections/platforms.ts';
import { UserError } from '../../lib/user-error.ts';
import { slackGroupsIn } from '../../policy/rights.ts';
import { type Check, channelsOn, check, ok, skipped } from './check.ts';

export async function examineSlack(config: Config, slack: SlackConfig): Promise<Check[]> {
  const options = { ...ONE_ATTEMPT, slackApiUrl: slack.apiUrl, logger: sdkLogger(pino({ level: 'silent' }), []) };
  const botToken = () => config.readSecret(slack.botToken, 'platforms.slack.botToken');

  let isOnGrid = false;
  const token = await check('Slack bot token', async () => {
    ({ isOnGrid } = await checkToken(slackApi(botToken(), options), slack.workspace));
    return ok(`it belongs to ${slack.workspace}`);
  });
  const transport = await check(slack.appToken ? 'Slack app token' : 'Slack signing secret', async () => {
    if (slack.signingSecret) config.readSecret(slack.signingSecret, 'platforms.slack.signingSecret');
    if (!slack.appToken) return skipped('it is set, and only a request from Slack can try it');
    await checkAppToken(config.readSecret(slack.appToken, 'platforms.slack.appToken'), options);
    return ok('it opens Socket Mode');
  });
  if (token.status === 'failed') return [token, transport];

  const scopes = await check('Slack scopes', async () => {
    const lacking = await missingScopes(botToken(), options);
    if (!lacking) return skipped('Slack did not list them');
    const isUsed: Record<string, boolean> = {
      'usergroups:read': slackGroupsIn(config).length > 0,
      'users:read': isOnGrid || Boolean(config.web),
    };
    const needed = lacking.filter((scope) => isUsed[scope] ?? true);
    if (needed.length === 0) return ok('it has all that it needs');
    throw new UserError(
      `The bot lacks ${needed.join(', ')}.`,
      'Update the app from "muster manifest" and install it again.',
    );
  });
  const channels = channelsOn('slack', config).map((channel) =>
    check(`Slack channel ${channel}`, async () => {
      await checkChannel(botToken(), options, channel);
      return ok('the bot is in it');
    }),
  );
  return [token, transport, scopes, ...(await Promise.all(channels))];
}
