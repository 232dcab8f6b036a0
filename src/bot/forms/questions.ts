import type { Field } from '../../cards/form.ts';
import type { Arg } from '../args.ts';
import type { Context } from '../context.ts';
import { excerpt } from '../parsing/tokenize.ts';

/** A form's answers, keyed by question name. An empty answer is left out. */
export type Answers = Record<string, string>;

export interface Question extends Omit<Field, 'value' | 'error'> {
  /** The question's key in a typed command. */
  key: string;
  /** Another answer on the same page can replace this one, so the platform must allow the field to be empty. */
  waivable?: boolean;
  /** Returns an error message if the answer is invalid. */
  check(value: string): string | undefined;
}

/** All the questions of a command's form, given the answers so far. */
export interface FormSpec {
  title: string;
  questions: Question[];
  /** More questions will follow, which depend on the answers to these. */
  partial?: boolean;
}

/** Gives a command a form, which opens when the command is sent without a required answer. */
export type FormSpecBuilder = (answers: Answers, context: Context) => Promise<FormSpec> | FormSpec;

/**
 * Returns the answer name for a `key=value` pair, such as `inputs.cidr`. The prefix is needed because a pair's key may
 * also be an argument's name.
 */
export const pairName = (arg: string, key: string): string => `${arg}.${key.toLowerCase()}`;

export const YES_OR_NO = ['true', 'false'];

export const labelOf = (key: string): string =>
  key.replace(/[_-]/g, ' ').replace(/^./, (letter) => letter.toUpperCase());

export const byDefault = (value: string | undefined): string | undefined => value && `Default: ${value}`;

function questionOf(key: string, arg: Arg): Question {
  return {
    name: key,
    key,
    label: arg.label ?? labelOf(key),
    description: arg.description,
    required: arg.required,
    choices: arg.type === 'boolean' ? YES_OR_NO : undefined,
    check(value) {
      const reason = arg.schema.safeParse(value).error?.issues[0]?.message;
      return reason && `It ${reason}, so it cannot be "${excerpt(value)}".`;
    },
  };
}

/** Returns a question for each of the command's arguments in `known`, in that order and with those overrides. */
export const questionsFor = (
  { command }: Pick<Context, 'command'>,
  known: Record<string, Partial<Question>>,
): Question[] =>
  Object.entries(known).flatMap(([key, more]) => {
    const arg = command.args[key];
    return arg ? [{ ...questionOf(key, arg), ...more }] : [];
  });
