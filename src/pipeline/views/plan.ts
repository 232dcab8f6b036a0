import { textBlocks } from '../../cards/blocks.ts';
import type { Block, Text } from '../../cards/card.ts';
import { type PlanAction, planAction } from '../../engines/terraform/plan.ts';
import { count } from '../../lib/words.ts';
import { changesIn, type PlanItem, type PlanSummary } from '../../runs/plan-summary.ts';
import { costChangeText } from './cost.ts';
import { verdictBlocks } from './templates.ts';

const MOST_ATTRIBUTES = 5;
const DONE = { delete: 'deleted', replace: 'replaced', forget: 'forgotten', update: 'updated', create: 'created' };

function tally({ counts }: PlanSummary, words: (action: PlanAction) => string): string {
  const parts = planAction.options.flatMap((action) => (counts[action] ? `${counts[action]} ${words(action)}` : []));
  return parts.join(', ') || 'no changes';
}

/** `3 to delete, 1 to create`, most destructive first. */
export const planCounts = (plan: PlanSummary): string => tally(plan, (action) => `to ${action}`);

/** `3 deleted, 1 created`. */
export const appliedCounts = (plan: PlanSummary): string => tally(plan, (action) => DONE[action]);

function itemText({ action, resource, attributes, stopsMachine, losesDisk }: PlanItem): Text {
  const others = attributes.length - MOST_ATTRIBUTES;
  const named = attributes.slice(0, MOST_ATTRIBUTES).join(', ') + (others > 0 ? ` and ${count(others, 'other')}` : '');
  const cause = named && (action === 'replace' ? ` (forced by ${named})` : ` (${named})`);
  const verb = action === 'create' || action === 'update' ? action : { strong: action };
  const stop = { strong: losesDisk ? 'stops it and erases its local disk' : 'stops it' };
  return [verb, ' ', { code: resource }, cause, ...(stopsMachine ? [', which ', stop] : [])];
}

export const publicPortBlocks = (plan?: PlanSummary): Block[] =>
  textBlocks(plan?.publicPorts && [{ strong: 'Open to everyone:' }, ` ${plan.publicPorts.join(', ')}`]);

export function planBlocks(plan: PlanSummary | undefined, skipsSteps = false): Block[] {
  if (!plan) return [];
  const steps = plan.destroySteps?.join('; ');
  const stepsText = skipsSteps
    ? [{ strong: 'It skips' }, ` the destroy steps: ${steps}`]
    : `Destroy steps run first: ${steps}`;
  const summary = [
    ...textBlocks(['Plan ', { code: plan.digest }, `: ${planCounts(plan)}.`]),
    ...publicPortBlocks(plan),
    ...textBlocks(plan.cost && costChangeText(plan.cost)),
    ...textBlocks(steps && stepsText),
  ];
  if (plan.items.length === 0) return summary;
  return [
    ...summary,
    ...verdictBlocks(plan.templates),
    { type: 'list', items: plan.items.map(itemText), unlisted: changesIn(plan) - plan.items.length },
  ];
}
