import { statusButton, textBlocks } from '../../cards/blocks.ts';
import type { Block, Button, Card } from '../../cards/card.ts';
import { rowSummary } from '../../cards/narrow.ts';
import { type Estimate, totalOf } from '../../deployments/cost.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import type { ListedDeployment } from '../../deployments/deployments.ts';
import { type Stray, strayBlocks } from '../../features/drift/views/strays.ts';
import { healButtons } from '../../features/heal/views.ts';
import { timeLeft } from '../../features/lifetime/views.ts';
import { type HeartbeatTimes, machineBlocks } from '../../features/machines/views/machines.ts';
import { dollarText } from '../../lib/money.ts';
import { count } from '../../lib/words.ts';
import { costText } from '../../pipeline/views/cost.ts';
import type { DeploymentStatus } from './deployment.ts';

/** A deployment in a list. One whose record cannot be read has only its name and broker. */
export interface ListEntry extends ListedDeployment {
  status: DeploymentStatus | 'unreadable';
  tone: Card['tone'];
  frozen?: boolean;
  deployment?: Deployment;
}

export interface ListPage {
  entries: ListEntry[];
  number: number;
  /** The filter, as it was typed. */
  filter: string[];
  nextPage: number | null;
  buttons: Button[];
}

export const listData = (
  { name, broker, status, frozen = false, deployment }: ListEntry,
  costOf: (of: Deployment) => Estimate,
) => ({
  name,
  broker,
  machines: deployment?.machines.length ?? null,
  size: deployment?.size ?? null,
  status,
  frozen,
  stack: deployment?.stack?.name,
  version: deployment?.stack?.version,
  monthlyCost: deployment ? totalOf(costOf(deployment)) : null,
  endsAt: deployment?.lifetime ? new Date(deployment.lifetime.endsAt).toISOString() : null,
});

const COLUMNS = ['Name', 'Broker', 'Machines', 'Size or stack', 'Status', 'Monthly', 'Time left'];
/** These buttons and the Next page button fill one row in Discord. */
const MOST_SHORTCUTS = 4;

function titleOf(amount: number, noun: string, { filter, number, nextPage }: ListPage): string {
  const what = `${amount > 0 ? count(amount, noun) : `No ${noun}s`}${filter.length > 0 ? ` with ${filter.join(' ')}` : ''}`;
  return number > 1 || nextPage ? `Page ${number}: ${what}` : what;
}

const unreadableBlocks = ({ entries }: ListPage): Block[] =>
  entries
    .filter(({ deployment }) => !deployment)
    .flatMap(({ name }) =>
      textBlocks([
        'The record of ',
        { code: name },
        ' cannot be read. To find the cause: ',
        { code: `status ${name}` },
      ]),
    );

function rowOf(entry: ListEntry, costOf: (of: Deployment) => Estimate, now: number) {
  const { name, broker, deployment } = entry;
  const status = entry.frozen ? `${entry.status}, frozen` : entry.status;
  if (!deployment) return { cells: [name, broker, '-', '-', status, '-', '-'], line: rowSummary(name, status, broker) };
  const { machines, lifetime, protectedBy, stack, size } = deployment;
  const kind = stack ? `${stack.name} ${stack.version}` : size;
  const cost = costOf(deployment);
  const dollars = totalOf(cost);
  return {
    cells: [name, broker, String(machines.length), kind ?? '-', status, costText(cost), timeLeft(deployment, now)],
    line: rowSummary(
      name,
      status,
      `${[machines.length > 0 && count(machines.length, 'machine'), kind].filter(Boolean).join(', ')} on ${broker}`.trim(),
      dollars ? `${dollarText(dollars)} a month` : null,
      protectedBy ? 'protected' : lifetime && ['until ', { time: lifetime.endsAt }],
    ),
  };
}

export function listCard(page: ListPage, costOf: (of: Deployment) => Estimate, now: number, root: string): Card {
  const title = titleOf(page.entries.length, 'deployment', page);
  if (page.entries.length === 0 && !page.nextPage) {
    if (page.filter.length > 0)
      return { tone: 'info', title, blocks: [], buttons: [{ label: 'Show all', command: 'list' }] };
    const blocks = textBlocks(['Make one with ', { code: `/${root} create web count=3` }]);
    return { tone: 'info', title, blocks, buttons: [{ label: 'Catalog', command: 'catalog' }] };
  }

  const described = page.entries.map((entry) => rowOf(entry, costOf, now));
  const rows = described.map(({ cells }) => cells);
  const summaries = described.map(({ line }) => line);
  const unreadable = unreadableBlocks(page);
  const shortcuts = page.entries
    .filter(({ deployment }) => deployment)
    .toSorted((a, b) => Number(a.status === 'ready') - Number(b.status === 'ready'))
    .slice(0, MOST_SHORTCUTS)
    .map(({ name }) => ({ label: name, command: `status ${name}` }));
  return {
    tone: unreadable.length > 0 ? 'warning' : 'info',
    title,
    blocks: [...unreadable, { type: 'table', columns: COLUMNS, rows, summaries }],
    buttons: [...page.buttons, ...shortcuts],
  };
}

/** Discord has room for five buttons in a row, and three others may come first. */
const MOST_HEAL_BUTTONS = 2;

export function fleetMachinesCard(page: ListPage, strays: Stray[], heartbeats?: HeartbeatTimes): Card {
  const machines = page.entries.flatMap(({ deployment }) => deployment?.machines ?? []);
  const repairButtons = page.entries
    .flatMap(({ deployment: of }) => (of ? healButtons(of.name, of.machines, heartbeats) : []))
    .map(({ command }) => ({ label: command.replace('heal', 'Heal'), command }));
  const unreadable = unreadableBlocks(page);
  return {
    tone: unreadable.length > 0 ? 'warning' : 'info',
    title: titleOf(machines.length, 'machine', page),
    blocks: [...unreadable, ...machineBlocks(machines, heartbeats, ''), ...strayBlocks(strays)],
    buttons: [
      ...page.buttons,
      { label: 'Deployments', command: ['list', ...page.filter].join(' ') },
      ...repairButtons.slice(0, MOST_HEAL_BUTTONS),
    ],
  };
}

export const machinesCard = ({ name, machines }: Deployment, heartbeats?: HeartbeatTimes): Card => ({
  tone: 'info',
  title: `${count(machines.length, 'machine')} in ${name}`,
  blocks: machineBlocks(machines, heartbeats, ''),
  buttons: [statusButton(name), ...healButtons(name, machines, heartbeats)],
});
