import { runId } from '../src/bot/args.ts';
import { defineCommand } from '../src/bot/command.ts';
import { subjectOf } from '../src/bot/context.ts';
import { haltReceipt } from '../src/bot/submit.ts';
import { reject } from '../src/pipeline/votes.ts';
import { isSamePerson } from '../src/policy/rights.ts';
import type { Run } from '../src/runs/run.ts';
import type { Transaction } from '../src/store/transaction.ts';

export const command = defineCommand({
  name: 'reject',
  description: "Withdraw your own run or, as an approver, turn down anyone's",
  role: 'operator',
  example: 'reject r-4f9k2x',
  args: { run: { ...runId, suggests: 'waiting run' } },
  async run(args, context) {
    const run = await context.run(args.run);
    const isOwn = run.requester && isSamePerson(context.config, run.requester, context.account);
    if (!isOwn) context.require(subjectOf(run), 'approver');

    const keep = (tx: Transaction, halted: Run) => context.keepAnswer(tx, haltReceipt(halted));
    return haltReceipt(await reject(context.services, run.id, context.actor, keep));
  },
});
