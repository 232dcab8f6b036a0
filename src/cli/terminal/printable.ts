import { replaceControlCharacters, type TerminalCard } from '../../chat/terminal/store.ts';

/** A card for output that cannot be clicked: each button shows the command that it stands for. */
export function printable({ text, buttons, attachment }: TerminalCard): string {
  const file = attachment ? [`(--json also gives ${attachment.name})`] : [];
  const lines = [text, ...file, ...buttons.map(({ label, command }) => `[${label}] ${command}`)];
  // The card may come from a server.
  return replaceControlCharacters(lines.join('\n'));
}
