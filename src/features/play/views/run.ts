import { textBlocks } from '../../../cards/blocks.ts';
import type { RunView } from '../../../pipeline/views/run-view.ts';
import type { PlayRequest } from '../../../runs/play-request.ts';
import { playBlocks } from './plays.ts';

export const playView = ({ check, playbook }: PlayRequest): RunView => ({
  succeeded: ({ id, deployment, command, outcome }) => ({
    tone: 'success',
    title: `${check ? 'Checked' : 'Played'} ${playbook} on ${deployment}`,
    blocks: [...textBlocks([{ code: command }]), ...playBlocks(outcome.plays)],
    buttons: [{ label: 'Logs', command: `logs ${id}` }],
  }),
  // In a command's plain form, the limit follows the playbook.
  carryOn: ({ id, command }) =>
    command.replace(/^(play \S+ playbook=\S+)( limit=((["'`]).*?\4|\S+))?/, `$1 limit=${id}`),
  nextStep({ applyBegun, status, command, roll }) {
    if (roll) return undefined;
    const text = status === 'failed' ? undefined : 'What it did stays done, and it is not run again by itself.';
    return applyBegun ? { text, button: { label: 'Play again', command } } : undefined;
  },
});
