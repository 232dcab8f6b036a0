import { runId } from '../src/bot/args.ts';
import { defineCommand } from '../src/bot/command.ts';
import { receipt } from '../src/bot/submit.ts';
import { approve } from '../src/pipeline/votes.ts';

export const command = defineCommand({
  name: 'approve',
  description: "Approve a run's plan",
  role: 'approver',
  peopleOnly: true,
  example: 'approve r-4f9k2x',
  args: { run: { ...runId, suggests: 'waiting run' } },
  async run(args, context) {
    const { id, gate } = await context.run(args.run);
    const { sender, channel, groupsOf } = context.incoming;
    // Only a bot can ask the chat service, so each vote checks that the earlier voters are still in their groups.
    const groupsNow = new Map<string, string[]>();
    for (const { platform, id: voter, groups } of gate?.approvals ?? [])
      if (groupsOf && groups?.length && platform === sender.platform) groupsNow.set(voter, await groupsOf(voter));
    const vote = { ...context.actor, groups: sender.groups, channel };
    return receipt(await approve(context.services, id, vote, groupsNow));
  },
});
