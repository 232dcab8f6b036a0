import type { Submission } from '../../cards/form.ts';
import type { Incoming, TypedCommand } from '../../chat/platform.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { randomId } from '../../lib/words.ts';
import { OverLimit } from '../../policy/run-limits.ts';
import type { Services } from '../../runs/services.ts';
import { refusePastedSecret } from '../../secrets/pasted-secrets.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import type { Answer, Command } from '../command.ts';
import { Context } from '../context.ts';
import { readWithPairs } from '../parsing/parse.ts';
import { cannotPostError } from '../places.ts';
import { formCard, OPEN_FORM } from '../views/form.ts';
import { answersIn, commandFrom, mergeAnswers, unknownAnswers, unknownAnswersNote } from './answers.ts';
import { type FormDraft, FormDrafts } from './drafts.ts';
import { formErrorsIn, questionForError, unlessRefused } from './errors.ts';
import { type FormProgress, formPageOf, OVERFLOW_FIELD, parseOverflowField } from './page.ts';
import type { FormSpec } from './questions.ts';

/** Checks and runs a command. A refusal is returned as `error`. */
type Execute = (incoming: Incoming, input: TypedCommand) => Promise<Answer>;

/** Wraps `execute` with forms, on platforms that support them. A form only builds a command for `execute`. */
export function withForms(services: Services, commands: Command[], root: string, execute: Execute) {
  const drafts = new FormDrafts(services.store);

  async function offer(incoming: Incoming, draft: FormDraft, isRefusal: boolean): Promise<Answer> {
    await drafts.keep(incoming, draft);
    return { card: formCard(draft.form, isRefusal), form: draft.form, private: true, status: 'refused' };
  }

  function offerPage(incoming: Incoming, command: Command, spec: FormSpec, progress: FormProgress, note?: string) {
    const { fields, boxed, continues } = formPageOf(spec.questions, progress, incoming.formFields ?? 0);
    const form = { id: randomId(12), title: spec.title, submit: continues || spec.partial ? 'Next' : 'Send', note };
    const { answers, settled, faults } = progress;
    const draft = { command: command.name, channel: incoming.channel, answers, settled, boxed };
    return offer(incoming, { ...draft, form: { ...form, fields } }, faults !== undefined);
  }

  /**
   * Returns the command's form, or undefined if the sender may not use the command: a form reveals brokers and stacks.
   */
  async function formSpecFor(incoming: Incoming, command: Command, answers: FormDraft['answers']) {
    const context = new Context(services, commands, incoming, command, '');
    return context.may() ? command.form?.(answers, context) : undefined;
  }

  /** Handles a typed command. The command is tried first, so a complete command never opens a form. */
  async function typed(incoming: Incoming, input: TypedCommand): Promise<Answer> {
    const answer = await execute(incoming, input);
    const { error } = answer;
    if (!error || !incoming.formFields || error instanceof Refusal || error instanceof RedisUnavailable) return answer;

    const { command, given } = (await readWithPairs(input, commands, root, services).catch(() => undefined)) ?? {};
    const answers = command?.form && given && unlessRefused(() => answersIn(command, given));
    const spec = answers && (await formSpecFor(incoming, command, answers));
    if (!spec || unknownAnswers(spec, answers).length > 0) return answer;
    if (!spec.questions.some(({ name, required }) => required && !answers[name])) return answer;
    if (incoming.closedToCards && !incoming.via) throw cannotPostError();
    return offerPage(incoming, command, spec, { answers, settled: [] });
  }

  async function submitted(from: Incoming, { form: id, values }: Submission): Promise<Answer> {
    const draft = await drafts.find(from, id);
    refusePastedSecret(draft.command, ...Object.values(values));
    const incoming = { ...from, channel: draft.channel };
    const command = commands.find(({ name }) => name === draft.command);
    if (!command) throw new UserError(`There is no longer a command "${draft.command}".`, 'See them all with: help');

    const filled = draft.form.fields.map((field) => ({ ...field, value: values[field.name] ?? '', error: undefined }));
    const { [OVERFLOW_FIELD]: box = '', ...own } = Object.fromEntries(filled.map(({ name, value }) => [name, value]));
    let onPage: Record<string, string>;
    try {
      onPage = { ...own, ...parseOverflowField(box, draft.boxed) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const fields = filled.map((field) =>
        field.name === OVERFLOW_FIELD ? { ...field, error: error.message } : field,
      );
      return offer(incoming, { ...draft, form: { ...draft.form, id: randomId(12), note: undefined, fields } }, true);
    }

    const given = mergeAnswers(draft.answers, onPage);
    const spec = await formSpecFor(incoming, command, given);
    if (!spec) return execute(incoming, commandFrom(command, given));
    const unknownNames = unknownAnswers(spec, given);
    const answers = mergeAnswers(given, Object.fromEntries(unknownNames.map((name) => [name, ''])));
    const note = unknownNames.length > 0 ? unknownAnswersNote(unknownNames) : undefined;

    const settled = [...draft.settled, ...Object.keys(onPage)];
    const asked = spec.questions.filter(({ name }) => settled.includes(name));
    const faults = formErrorsIn(asked, answers);
    if (Object.keys(faults).length > 0) {
      const stillSettled = draft.settled.filter((name) => !(name in faults));
      return offerPage(incoming, command, spec, { answers, settled: stillSettled, faults }, note);
    }
    // If answers were dropped, show the form again with a note before running the command.
    if (note) return offerPage(incoming, command, spec, { answers, settled: [] }, note);
    if (asked.length < spec.questions.length) return offerPage(incoming, command, spec, { answers, settled });

    const { error, ...answer } = await execute(incoming, commandFrom(command, answers));
    if (!error) return answer;
    // A page keeps the form open, and sends it again with the same idempotency key.
    if (incoming.via && (error instanceof RedisUnavailable || error instanceof OverLimit)) return { ...answer, error };
    const question = questionForError(spec.questions, answers, error);
    const again = { answers, settled: [], faults: question ? { [question.name]: error.message } : {} };
    return offerPage(incoming, command, spec, again, question ? undefined : error.message);
  }

  async function reopened(incoming: Incoming, id: string): Promise<Answer> {
    const { form } = await drafts.find(incoming, id);
    return { card: formCard(form, false), form, private: true, status: 'refused' };
  }

  return (incoming: Incoming): Promise<Answer> => {
    const { input, formFields } = incoming;
    if (typeof input !== 'string') return 'form' in input ? submitted(incoming, input) : typed(incoming, input);
    const isReopening = formFields && input.startsWith(OPEN_FORM);
    return isReopening ? reopened(incoming, input.slice(OPEN_FORM.length)) : typed(incoming, input);
  };
}
