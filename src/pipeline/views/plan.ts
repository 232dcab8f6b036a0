import { listBlocks, textBlocks, withHeading } from '../../cards/blocks.ts';
import type { Block, Text } from '../../cards/card.ts';
import type { Operation } from '../../engines/terraform/operations.ts';
import { planAction, shortAddress } from '../../engines/terraform/plan.ts';
import { count, someOf } from '../../lib/words.ts';
import { nameOfWork } from '../../runs/machine-work.ts';
import { changesIn, type PlanItem, type PlanSummary } from '../../runs/plan-summary.ts';
import { costChangeText } from './cost.ts';
import { keyBlocks } from './keys.ts';
import { verdictBlocks } from './templates.ts';

const MOST_ATTRIBUTES = 5;
const DONE = {
  delete: 'deleted',
  replace: 'replaced',
  forget: 'forgotten',
  update: 'updated',
  create: 'created',
  import: 'imported',
  move: 'moved',
  run: 'run',
};

function tally(
  { counts, operationCounts }: Pick<PlanSummary, 'counts' | 'operationCounts'>,
  words: (action: keyof typeof DONE) => string,
): string {
  const { action: actions, ...inState } = operationCounts ?? { action: 0, import: 0, move: 0 };
  const all = { ...counts, ...inState };
  const parts = [...planAction.options, 'import' as const, 'move' as const].flatMap((each) =>
    all[each] ? `${all[each]} ${words(each)}` : [],
  );
  return [...parts, ...(actions ? [`${count(actions, 'action')} ${words('run')}`] : [])].join(', ');
}

/** `3 to delete, 1 to create`, most destructive first. */
export const planCounts = (plan: PlanSummary): string =>
  tally(plan, (action) => `to ${action}`) ||
  (plan.onMachines || plan.outputs || plan.forgets ? 'no changes in the cloud' : 'no changes');

/** `3 deleted, 1 created`. Empty if the plan had nothing to do. */
export const appliedCounts = (plan: PlanSummary): string => tally(plan, (action) => DONE[action]);

function itemText({ action, resource, attributes, stopsMachine, losesDisk }: PlanItem): Text {
  const others = attributes.length - MOST_ATTRIBUTES;
  const named = attributes.slice(0, MOST_ATTRIBUTES).join(', ') + (others > 0 ? ` and ${count(others, 'other')}` : '');
  const cause = named && (action === 'replace' ? ` (forced by ${named})` : ` (${named})`);
  const verb = action === 'create' || action === 'update' ? action : { strong: action };
  const stop = { strong: losesDisk ? 'stops it and erases its local disk' : 'stops it' };
  return [verb, ' ', { code: resource }, cause, ...(stopsMachine ? [', which ', stop] : [])];
}

function operationText({ kind, address, source }: Operation): Text {
  const subject = { code: shortAddress(address) };
  if (kind === 'action') return [{ strong: 'run' }, ' ', subject, ` (${source})`];
  return [`${kind} `, subject, ' from ', { code: kind === 'move' ? shortAddress(source) : source }];
}

function workBlocks({ onMachines = [] }: PlanSummary): Block[] {
  const items = onMachines.map(({ once, targets, count: total, ...work }) => [
    `${nameOfWork(work)} on ${once && total > 1 ? 'one of ' : ''}`,
    { code: someOf(targets, total) },
  ]);
  return withHeading('It runs, where due', listBlocks(items));
}

export const publicPortBlocks = (plan?: PlanSummary): Block[] =>
  textBlocks(plan?.publicPorts && [{ strong: 'Open to everyone:' }, ` ${plan.publicPorts.join(', ')}`]);

export function listedChangeBlocks(listed?: Pick<PlanSummary, 'counts' | 'items'>): Block[] {
  if (!listed) return [];
  const text = `Found so far: ${tally(listed, (action) => `to ${action}`)}. The full plan follows.`;
  const unlisted = changesIn(listed) - listed.items.length;
  return [...textBlocks(text), { type: 'list', items: listed.items.map(itemText), unlisted }];
}

export function planBlocks(plan: PlanSummary | undefined, skipsSteps = false): Block[] {
  if (!plan) return [];
  const steps = plan.destroySteps?.join('; ');
  const stepsText = skipsSteps
    ? [{ strong: 'It skips' }, ` the destroy steps: ${steps}`]
    : `Destroy steps run first: ${steps}`;
  const summary = [
    ...textBlocks(['Plan ', { code: plan.digest }, `: ${planCounts(plan)}.`]),
    ...textBlocks(
      plan.schedule && [
        { strong: 'This happens every day' },
        ` at ${plan.schedule.stop}, ${plan.schedule.zone}, with no further approval.`,
      ],
    ),
    ...publicPortBlocks(plan),
    ...textBlocks(plan.cost && costChangeText(plan.cost)),
    ...textBlocks(steps && stepsText),
    ...textBlocks(plan.outputs && `It changes the outputs: ${someOf(plan.outputs)}`),
    ...textBlocks(plan.forgets && [{ strong: 'It forgets' }, ` ${someOf(plan.forgets)}`]),
  ];
  const { operations = [], operationCounts = {} } = plan;
  // A card is shortened from the end of a list, so the actions come first.
  const items = [
    ...operations.filter(({ kind }) => kind === 'action').map(operationText),
    ...plan.items.map(itemText),
    ...operations.filter(({ kind }) => kind !== 'action').map(operationText),
  ];
  const total = Object.values<number>(operationCounts).reduce((sum, each) => sum + each, changesIn(plan));
  const list: Block[] = items.length > 0 ? [{ type: 'list', items, unlisted: total - items.length }] : [];
  const keys = withHeading('It lets these keys log in', keyBlocks(plan.addsKeys));
  return [...summary, ...keys, ...verdictBlocks(plan.templates), ...list, ...workBlocks(plan)];
}
