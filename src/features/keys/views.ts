import { listBlocks, statusButton, textBlocks, withHeading } from '../../cards/blocks.ts';
import type { Block, Card } from '../../cards/card.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import type { PersonalKey, PublicKey } from '../../deployments/personal-keys.ts';
import { count, someOf } from '../../lib/words.ts';
import { keyBlocks } from '../../pipeline/views/keys.ts';
import type { RunView } from '../../pipeline/views/run-view.ts';
import { hasEverBegun, type Outcome, type RequestOf, type Run } from '../../runs/run.ts';

export const loginBlocks = ({ sshLine, sshMachine, machines }: Outcome): Block[] =>
  textBlocks(sshLine && [`Log in to ${sshMachine ?? machines?.[0]?.name}: `, { code: sshLine }]);

const LATER = 'it is next started, joined or healed';

export function keysView({ action, keys }: RequestOf<'share' | 'revoke'>): RunView {
  const isShare = action === 'share';
  const owner = keys[0]?.owner.name;
  const unreachedBlocks = ({ outcome: { unreached = [] } }: Run) =>
    withHeading(
      isShare ? `Not reached. Each gets the keys when ${LATER}` : `Not reached. Each keeps the keys until ${LATER}`,
      listBlocks(unreached.map(({ machine, reason }) => [{ code: machine }, `: ${reason}`])),
    );
  return {
    succeeded(run) {
      const { deployment, outcome } = run;
      const left = outcome.unreached?.length ?? 0;
      const done = isShare ? `${deployment} is shared with ${owner}` : `Keys are removed from ${deployment}`;
      return {
        tone: left > 0 ? 'warning' : 'success',
        title: left > 0 ? `${done}, except for ${count(left, 'stopped machine')}` : done,
        blocks: [...keyBlocks(keys), ...unreachedBlocks(run), ...(isShare ? loginBlocks(outcome) : [])],
        buttons: [statusButton(deployment)],
      };
    },
    failureBlocks: unreachedBlocks,
    nextStep(run) {
      if (isShare && !hasEverBegun(run)) return undefined;
      // A removal that is sent again goes through a freeze, and `join` does not.
      const command = !isShare && run.command.startsWith('share ') ? run.command : `join ${run.deployment}`;
      const state = isShare
        ? 'The share is recorded.'
        : 'No new machine gets the keys, but others may still have them.';
      return {
        text: [`${state} Update the machines with: `, { code: command }],
        button: { label: 'Try again', command },
      };
    },
  };
}

/** Who may log in, and the machines on which that is not true yet. */
export function accessBlocks({ name, personalKeys, machines }: Deployment): Block[] {
  const outdated = machines.flatMap((each) => (each.keysOutdated ? each.name : []));
  return withHeading('Personal keys', [
    ...keyBlocks(personalKeys),
    ...textBlocks(
      outdated.length > 0 && [
        `Out of date on ${someOf(outdated)}, where a removed key may still log in. A machine is updated when ${LATER}: `,
        { code: `join ${name}` },
      ],
    ),
  ]);
}

export const shareCancelledCard = (name: string, person: string): Card => ({
  tone: 'success',
  title: `The share of ${name} with ${person} is cancelled`,
  blocks: textBlocks(`${name} has no key of ${person}, so none was removed.`),
});

export const keyAddedCard = ({ fingerprint, comment }: PublicKey, isNew: boolean): Card => ({
  tone: 'success',
  title: isNew ? 'Your key is added' : 'You already have that key',
  blocks: [
    ...textBlocks([{ code: fingerprint }, comment && ` ${comment}`]),
    ...textBlocks([
      'It goes on the deployments that you create from now on. For one that exists: ',
      { code: 'share NAME with=me' },
    ]),
  ],
});

export function keyListCard(whose: string, keys: (PersonalKey & { deployments: string[] })[]): Card {
  const items = keys.map(({ fingerprint, comment, deployments }) => [
    { code: fingerprint },
    comment && ` ${comment}`,
    deployments.length > 0 ? `, on ${someOf(deployments)}` : '',
  ]);
  const hint = keys.length > 0 ? ['Remove', 'key remove FINGERPRINT'] : ['Add', 'key add PUBLIC_KEY'];
  return {
    tone: 'info',
    title: `${whose} has ${count(keys.length, 'key')}`,
    blocks: [...listBlocks(items), ...textBlocks([`${hint[0]} one with: `, { code: hint[1] ?? '' }])],
  };
}

/** `runs` take the keys off the machines. */
export function keysRemovedCard(keys: PersonalKey[], runs: Run[]): Card {
  const items = runs.map(({ id, deployment }) => [`${deployment}: run `, { code: id }]);
  const next = "Each run's card names any machine that it could not reach.";
  return {
    tone: runs.length > 0 ? 'working' : 'success',
    title:
      runs.length > 0
        ? `Removing ${count(keys.length, 'key')} from ${count(runs.length, 'deployment')}`
        : `Removed ${count(keys.length, 'key')}`,
    blocks: [
      ...keyBlocks(keys),
      ...textBlocks(runs.length > 0 ? next : 'No deployment was affected.'),
      ...listBlocks(items),
    ],
  };
}
