import { type CardContent, textBlocks } from '../../cards/blocks.ts';
import type { Block, Button, Text } from '../../cards/card.ts';
import type { Run } from '../../runs/run.ts';

export interface NextStep {
  text?: Text;
  button?: Button;
}

/** The parts of a run's card that depend on the kind of run. */
export interface RunView {
  succeeded(run: Run): CardContent;
  /** Replaces the card of a preview, which otherwise shows the plan. */
  previewed?(run: Run): CardContent;
  /** Replaces the title of a run that failed. */
  failedTitle?(run: Run): string;
  /** What to do after a run that did not succeed, if that differs from the advice for all runs. */
  nextStep?(run: Run): NextStep | undefined;
  /** The command that carries on with a run that stopped after it had begun. It is the run's own if this is absent. */
  carryOn?(run: Run): string;
  /** The run stores nothing until it has succeeded, so there is nothing to carry on with. */
  allOrNothing?: true;
  /** The run chooses the commits of the deployment's git sources, so its card names them. */
  showsCommits?: true;
}

/** Returns the card content for a finished preview, with a button that runs the command for real. */
export function previewContent(run: Run, blocks: Block[]): CardContent {
  const command = run.command.replace(/ preview=true$/, '');
  return {
    tone: 'info',
    title: `Preview of ${command}`,
    blocks: [...blocks, ...textBlocks('Nothing was changed.')],
    buttons: [{ label: 'Run it', command }],
  };
}
