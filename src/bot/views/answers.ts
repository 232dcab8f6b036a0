import { listBlocks, showRunButton, statusButton, textBlocks } from '../../cards/blocks.ts';
import type { Block, Card, Text } from '../../cards/card.ts';
import type { AuditEntry } from '../../deployments/audit.ts';
import { findingBlocks, type ShownFinding } from '../../features/drift/views/findings.ts';
import { outputBlocks } from '../../features/lifecycle/views/stack.ts';
import { count } from '../../lib/words.ts';
import type { Run } from '../../runs/run.ts';

const AUDIT_LINES = 15;

export function outputsCard(name: string, outputs: Record<string, unknown>): Card {
  const title = Object.keys(outputs).length > 0 ? `Outputs of ${name}` : `${name} has no outputs`;
  return { tone: 'info', title, blocks: outputBlocks(outputs), buttons: [statusButton(name)] };
}

export function logCard({ id, command }: Run, log: string | undefined): Card {
  const block: Block = log
    ? { type: 'code', text: log, keep: 'end' }
    : { type: 'text', text: 'It has no log: it ran no tool, or its log was deleted to make space for newer logs.' };
  return { tone: 'info', title: `Log of ${id}: ${command}`, blocks: [block], buttons: [showRunButton(id)] };
}

export const snoozedCard = (name: string, findings: ShownFinding[]): Card => ({
  tone: 'info',
  title: `Snoozed ${count(findings.length, 'finding')} in ${name}`,
  blocks: findingBlocks(findings),
  buttons: [statusButton(name)],
});

/** `tooLateFor` is the id of a run that was already deleting resources when protection was turned on. */
export function protectionCard(name: string, isOn: boolean, tooLateFor?: string): Card {
  const text = isOn
    ? 'Nothing in it can be deleted or replaced, even by a plan that is already waiting.'
    : 'Deletes and replacements need approval, as usual.';
  const warning = tooLateFor ? ` But run ${tooLateFor} is already deleting, and goes on unless you cancel it.` : '';
  return {
    tone: tooLateFor ? 'warning' : 'success',
    title: `${name} is ${isOn ? '' : 'no longer '}protected`,
    blocks: textBlocks(text + warning),
    buttons: [tooLateFor ? { label: 'Cancel it', command: `cancel ${tooLateFor}` } : statusButton(name)],
  };
}

const auditLine = ({ at, event, by, command, run, reason }: AuditEntry): Text => [
  { time: at },
  ` ${by ? `${by.name} ${event === 'refused' ? 'was refused' : event}` : event}: `,
  { code: command.slice(0, 80) },
  run ? ` (${run})` : '',
  reason ? `. Reason: ${reason}` : '',
];

/** `entries` come oldest first. */
export function auditCard(name: string | undefined, entries: AuditEntry[], olderPage?: number): Card {
  const lines = entries.map((entry) => `${JSON.stringify({ ...entry, at: new Date(entry.at).toISOString() })}\n`);
  const older = { label: 'Older', command: ['audit', name, `page=${olderPage}`].filter(Boolean).join(' ') };
  return {
    tone: 'info',
    title: `Audit log${name ? ` of ${name}` : ''}${entries.length > 0 ? ', newest first' : ': no entries'}`,
    blocks: listBlocks(entries.slice(-AUDIT_LINES).reverse().map(auditLine)),
    buttons: olderPage ? [older] : [],
    attachment: entries.length > 0 ? { name: 'audit.jsonl', content: lines.join('') } : undefined,
  };
}
