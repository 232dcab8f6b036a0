import './console.css';
import { ChevronRight, SquareTerminal } from 'lucide-preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import { normalizeText } from '../../../../bot/parsing/tokenize.ts';
import type { Button } from '../../../../cards/card.ts';
import type { CommandList } from '../../../api/console-schema.ts';
import { useApi } from '../../api.ts';
import { Notice, PageHeader } from '../../components/layout.tsx';
import { Empty, Loaded, Loading } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { useMe } from '../../me.ts';
import { AnswerCard, isUnfinished, RunCard } from './cards.tsx';
import { CommandBox } from './command-box.tsx';
import { FormDialog } from './form-dialog.tsx';
import { type Entry, type Transcript, useTranscript } from './transcript.ts';
import { type Grammar, holdsKey, readTyped } from './typed.ts';

/** The last of these that a person's role allows are offered, so a higher role sees what it adds. */
const EXAMPLES = ['catalog', 'history', 'cost', 'list', 'help', 'create', 'drift check', 'freeze', 'audit'];
const MOST_EXAMPLES = 6;

interface Props {
  grammar: Grammar;
  transcript: Transcript;
  /** Puts a command in the box, without sending it. */
  fill(text: string): void;
}

function Examples({ grammar: { commands }, fill }: Omit<Props, 'transcript'>) {
  const allowed = EXAMPLES.flatMap((name) => commands.find((command) => command.name === name) ?? []);
  return (
    <div class="panel">
      <Empty icon={SquareTerminal} title="No commands yet">
        Type one above, or start from an example. Nothing is sent until you press Send.
      </Empty>
      <ul class="examples" aria-label="Examples">
        {allowed.slice(-MOST_EXAMPLES).map(({ name, role, example, description }) => {
          // A viewer's commands work with no argument, while their examples name a deployment that may not exist.
          const text = role === 'viewer' ? name : example;
          return (
            <li key={name}>
              <button type="button" class="example" onClick={() => fill(text)}>
                <span class="mono">{text}</span> <span class="muted small">{description}</span>
              </button>
            </li>
          );
        })}
      </ul>
    </div>
  );
}

/** The runs whose own cards take the place of an answer. */
function runsToFollow({ answer, approval, command }: Entry): string[] {
  if (!answer?.run) return approval ? [approval.run] : [];
  const { started, run } = answer.data as { started?: string[]; run?: { status: string } };
  return isUnfinished(command === 'status' ? run?.status : answer.status) ? (started ?? [answer.run]) : [];
}

function Answer({ entry, grammar, transcript }: Omit<Props, 'fill'> & { entry: Entry }) {
  const { id, answer, failure, approval, isFormOpen } = entry;
  function onButton({ command }: Button): void {
    transcript.send(command, grammar);
    scrollTo({ top: 0 });
  }
  const runs = runsToFollow(entry);
  if (runs.length > 0)
    return (
      <>
        {runs.map((run) => (
          <RunCard key={run} id={run} {...{ approval, grammar, onButton }} />
        ))}
      </>
    );
  if (failure) {
    return (
      <Notice tone="failure">
        <div class="row">
          {failure.problem} Sending it again from here starts no second run.
          <button type="button" class="button" onClick={failure.retry}>
            Send again
          </button>
        </div>
      </Notice>
    );
  }
  if (!answer) return <Loading what="the answer" />;
  return (
    <>
      <AnswerCard
        card={answer.card}
        grammar={grammar}
        onButton={answer.form ? () => transcript.update(id, { isFormOpen: true }) : onButton}
      />
      {answer.form && isFormOpen && (
        <FormDialog
          form={answer.form}
          onSubmit={(submission, key) => transcript.submit(id, submission, key)}
          onClose={() => transcript.update(id, { isFormOpen: false })}
        />
      )}
    </>
  );
}

function Console({ grammar, transcript }: Omit<Props, 'fill'>) {
  const linked = useLocation().query.command;
  const [text, setText] = useState('');
  const input = useRef<HTMLInputElement>(null);
  function fill(next: string): void {
    setText(next);
    input.current?.focus();
  }
  // A link only fills the box, since anyone can make one.
  useLayoutEffect(() => fill(normalizeText(linked ?? '')), [linked]);

  function send(): void {
    if (!text.trim()) return;
    transcript.remember(text, grammar);
    // Up does not recall the values of inputs, so a refused command that has some comes back to be corrected.
    const hasInputs = readTyped(text, grammar).command?.args.some(({ gathers }) => gathers) && !holdsKey(text);
    transcript.send(text, grammar, () => hasInputs && setText((typed) => typed || text));
    setText('');
    scrollTo({ top: 0 });
  }
  function clear(): void {
    transcript.clear();
    input.current?.focus();
  }
  const { entries } = transcript;
  return (
    <>
      <CommandBox
        grammar={grammar}
        text={text}
        onText={setText}
        onSend={send}
        earlier={transcript.earlier()}
        input={input}
      />
      <p class="visually-hidden" role="status">
        {entries[0]?.answer?.card.title}
      </p>
      {entries.length === 0 ? (
        <Examples grammar={grammar} fill={fill} />
      ) : (
        <ol class="transcript stack" aria-label="Commands and answers, newest first">
          {entries.map((entry) => (
            <li key={entry.id} class="stack tight">
              <div class="sent muted small">
                <ChevronRight aria-hidden />
                {entry.shown ? (
                  <button
                    type="button"
                    class="mono"
                    title="Put this in the box"
                    onClick={() => fill(entry.shown ?? '')}
                  >
                    {entry.shown}
                  </button>
                ) : (
                  <span>Not shown, since it may hold a secret</span>
                )}
                <Time at={entry.at} />
              </div>
              <Answer entry={entry} grammar={grammar} transcript={transcript} />
            </li>
          ))}
        </ol>
      )}
      {entries.length > 0 && (
        <button type="button" class="button quiet clear" onClick={clear}>
          Clear the answers
        </button>
      )}
    </>
  );
}

export function ConsolePage() {
  const { root, role, account } = useMe();
  const usage = useApi<CommandList>('/usage');
  const knownRole = useRef(role);
  useEffect(() => {
    if (role !== knownRole.current) usage.reload();
    knownRole.current = role;
  }, [role]);
  const transcript = useTranscript(account);
  return (
    <div class="console stack">
      <PageHeader title="Console">
        The same commands, cards and buttons as <code>/{root}</code> in chat.
      </PageHeader>
      <Loaded resource={usage} what="the commands">
        {({ commands }) => <Console grammar={{ root, commands }} transcript={transcript} />}
      </Loaded>
    </div>
  );
}
