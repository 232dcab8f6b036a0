import { type TerminalAnswer, terminalCardOf } from '../../chat/terminal/store.ts';
import { UserError } from '../../lib/user-error.ts';
import { NoAnswer } from './connection.ts';
import { printable } from './printable.ts';

/** Any other status exits with 1. */
const EXIT_STATUS: Record<string, number> = { succeeded: 0, queued: 0, running: 0, refused: 2, 'awaiting-approval': 3 };

export function report(answer: TerminalAnswer, json?: boolean, exitStatus = EXIT_STATUS[answer.status] ?? 1): void {
  const { status, run, text, data, buttons, attachment } = answer;
  const object = { status, run, text, data, buttons, attachment };
  // JSON.stringify leaves the controls from U+007F to U+009F as they are.
  const escaped = (character: string) => `\\u00${character.charCodeAt(0).toString(16)}`;
  console.log(json ? JSON.stringify(object).replace(/\p{Cc}/gu, escaped) : printable(answer));
  process.exitCode = exitStatus;
}

/** `refused` promises that nothing was done. An error that comes once a run is known, or may exist, is `failed`. */
export async function errorAnswer(error: unknown, run: string | null = null): Promise<TerminalAnswer> {
  if (!(error instanceof UserError)) throw error;
  const { refusalCard } = await import('../../bot/views/refusal.ts');
  const title = run ? `Lost track of run ${run}` : error instanceof NoAnswer && 'No answer';
  const card = { ...refusalCard(error), ...(title && { title }) };
  return { ...terminalCardOf(card), private: true, status: title ? 'failed' : 'refused', run, data: {} };
}
