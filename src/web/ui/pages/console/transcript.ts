import { useEffect, useState } from 'preact/hooks';
import type { Submission } from '../../../../cards/form.ts';
import { messageOf } from '../../../../lib/user-error.ts';
import type { CommandAnswer } from '../../../api/commands-schema.ts';
import { post } from '../../api.ts';
import { newIdempotencyKey, sendCommand } from '../../command.ts';
import { type Grammar, readTyped, withoutSecrets } from './typed.ts';

const MOST_ENTRIES = 30;
const MOST_RECALLED = 50;

/** A command that was sent, and its answer. */
export interface Entry {
  /** Also the command's idempotency key. */
  id: string;
  at: number;
  /** The command without its secrets, if any of it may be shown. */
  shown?: string;
  command?: string;
  answer?: CommandAnswer;
  /** Why no answer came, and how to ask again. */
  failure?: { problem: string; retry(): void };
  /** An approval that is not sent until the person has the run's card before them. */
  approval?: { run: string; reason: string };
  isFormOpen?: boolean;
}

/** One account's commands in this tab. The answers outlast a visit to another page, and are never stored. */
export class Transcript {
  /** Newest first. */
  entries: Entry[] = [];
  onChange = () => {};

  constructor(readonly storageKey: string) {}

  /** The commands that were typed, newest first. */
  earlier(): string[] {
    return sessionStorage.getItem(this.storageKey)?.split('\n') ?? [];
  }

  remember(text: string, grammar: Grammar): void {
    const kept = withoutSecrets(text, grammar);
    const all = [...new Set([kept, ...this.earlier()])].slice(0, MOST_RECALLED);
    if (kept) sessionStorage.setItem(this.storageKey, all.join('\n'));
  }

  send(text: string, grammar: Grammar, onRefused = () => {}): void {
    const { command, given } = readTyped(text, grammar);
    const [id, run] = [newIdempotencyKey(), given.get('run')?.toLowerCase()];
    const isBlind = command?.name === 'approve' && run && !given.has('digest');
    const approval = isBlind ? { run, reason: given.get('reason') ?? '' } : undefined;
    const entry = { id, at: Date.now(), shown: withoutSecrets(text, grammar), command: command?.name, approval };
    this.#set([entry, ...this.entries].slice(0, MOST_ENTRIES));
    if (!approval) this.#ask(id, text, onRefused);
  }

  async submit(id: string, submission: Submission, key: string): Promise<void> {
    this.#answer(id, await post('/commands', submission, { 'Idempotency-Key': key }));
  }

  update(id: string, changes: Partial<Entry>): void {
    this.#set(this.entries.map((entry) => (entry.id === id ? { ...entry, ...changes } : entry)));
  }

  clear(): void {
    this.#set([]);
  }

  #ask(id: string, text: string, onRefused: () => void): void {
    this.update(id, { failure: undefined });
    sendCommand(text, id).then(
      (answer) => {
        this.#answer(id, answer);
        if (answer.status === 'refused' && !answer.form) onRefused();
      },
      (error) =>
        this.update(id, { failure: { problem: messageOf(error), retry: () => this.#ask(id, text, onRefused) } }),
    );
  }

  #answer(id: string, answer: CommandAnswer): void {
    this.update(id, { answer, isFormOpen: Boolean(answer.form) });
  }

  #set(entries: Entry[]): void {
    this.entries = entries;
    this.onChange();
  }
}

let current: Transcript | undefined;

export function useTranscript(account: { platform: string; id: string }): Transcript {
  const storageKey = `console:${account.platform}:${account.id}`;
  if (current?.storageKey !== storageKey) current = new Transcript(storageKey);
  const transcript = current;
  const [, setEntries] = useState(transcript.entries);
  useEffect(() => {
    transcript.onChange = () => setEntries(transcript.entries);
    transcript.onChange();
  }, [transcript]);
  return transcript;
}
