import {
  type APIApplicationCommandBasicOption,
  type APIApplicationCommandSubcommandGroupOption,
  type APIApplicationCommandSubcommandOption,
  ApplicationCommandType,
  ApplicationCommandOptionType as OptionType,
  type RESTPostAPIChatInputApplicationCommandsJSONBody,
} from 'discord.js';
import { UserError } from '../../lib/user-error.ts';
import type { CommandOutline } from '../platform.ts';

const LIMITS = { entries: 25, name: 32, description: 100, characters: 8000 };
const NAME = /^[-_'\p{L}\p{N}\p{sc=Deva}\p{sc=Thai}]{1,32}$/u;

/** People know these under the root, so a new command never takes their place. They fill its 25 entries. */
const UNDER_ROOT = `approve, audit, cancel, catalog, create, deploy, destroy, drift accept, drift adopt, drift check,
  drift revert, drift scan, drift snooze, extend, heal, help, history, join, list, logs, machine replace, machine start,
  machine stop, machines, outputs, play, protect, recover, reject, scale, status, update`.split(/,\s+/);

interface Entry {
  name: string;
  description: string;
  required?: boolean;
  options?: Entry[];
}

function option({ type, suggests, ...common }: CommandOutline['args'][number]): APIApplicationCommandBasicOption {
  if (type === 'boolean') return { ...common, type: OptionType.Boolean };
  if (type === 'integer') return { ...common, type: OptionType.Integer, ...(suggests && { autocomplete: true }) };
  return { ...common, type: OptionType.String, ...(suggests && { autocomplete: true }) };
}

function subcommand(name: string, { description, args }: CommandOutline): APIApplicationCommandSubcommandOption {
  return { type: OptionType.Subcommand, name, description, options: args.map(option) };
}

function entries(commands: CommandOutline[]) {
  const all: (APIApplicationCommandSubcommandOption | APIApplicationCommandSubcommandGroupOption)[] = [];
  const groups = new Map<string, APIApplicationCommandSubcommandOption[]>();
  for (const command of commands) {
    const [name = '', ...rest] = command.name.split(' ');
    if (rest.length === 0) all.push(subcommand(name, command));
    else groups.set(name, [...(groups.get(name) ?? []), subcommand(rest.join(' '), command)]);
  }
  for (const [name, options] of groups) {
    all.push({ type: OptionType.SubcommandGroup, name, description: `The ${name} commands`, options });
  }
  return all;
}

function check({ name, description, options = [] }: Entry, path: string): void {
  const refuse = (cause: string, remedy: string) => new UserError(`Discord cannot register ${path}: ${cause}.`, remedy);
  if (!NAME.test(name) || name !== name.toLowerCase()) {
    throw refuse(`"${name}" is not a name that it takes`, 'Use 1 to 32 lower-case letters, digits, - or _.');
  }
  if (description.length === 0 || description.length > LIMITS.description) {
    throw refuse(`its description has ${description.length} characters`, `Give it 1 to ${LIMITS.description}.`);
  }
  if (options.length > LIMITS.entries) {
    throw refuse(`it has ${options.length} entries, and the limit is ${LIMITS.entries}`, 'Remove some, or group them.');
  }
  for (const [at, entry] of options.entries()) {
    const earlier = options.slice(0, at);
    if (earlier.some((other) => other.name === entry.name)) {
      throw refuse(`it has two entries named "${entry.name}"`, 'Rename one: a group cannot also be a command.');
    }
    if (entry.required && earlier.some((other) => !other.required)) {
      throw refuse(`the required "${entry.name}" follows an optional argument`, 'Put required arguments first.');
    }
    check(entry, `${path} ${entry.name}`);
  }
}

const characters = ({ name, description, options = [] }: Entry): number =>
  options.reduce((sum, entry) => sum + characters(entry), name.length + description.length);

const fits = (entry: Entry): boolean =>
  (entry.options ?? []).length <= LIMITS.entries && (entry.options ?? []).every(fits);

const rootCommand = (name: string, commands: CommandOutline[]) => ({
  name,
  description: 'Run your cloud machines',
  options: entries(commands),
});

/** `/muster-NAME`, for a command or for a group. A long root is cut, since Discord limits the whole name. */
function separateCommands(root: string, commands: CommandOutline[]) {
  return entries(commands).map(({ name, description, options }) => ({
    word: name,
    command: { name: `${root.slice(0, Math.max(0, LIMITS.name - name.length - 1))}-${name}`, description, options },
  }));
}

export interface SlashCommands {
  root: string;
  /** What Discord is sent, the root command first. */
  registered: RESTPostAPIChatInputApplicationCommandsJSONBody[];
  /** How each command that is not under the root is typed, by its name: `/muster-apply`, `/muster-key add`. */
  separate: Map<string, string>;
  /** The first word of the commands that each other slash command holds, by the slash command's name. */
  firstWords: Map<string, string>;
}

/** Puts each command under the root if it fits. Throws `UserError` rather than break one of Discord's limits. */
export function slashCommands(root: string, commands: CommandOutline[]): SlashCommands {
  const under = commands.filter(({ name }) => UNDER_ROOT.includes(name));
  for (const command of commands.filter((each) => !under.includes(each))) {
    const trial = rootCommand(root, [...under, command]);
    if (fits(trial) && characters(trial) <= LIMITS.characters) under.push(command);
  }
  const rest = commands.filter((each) => !under.includes(each));
  const others = separateCommands(root, rest);

  const all = [rootCommand(root, under), ...others.map(({ command }) => command)];
  for (const command of all) {
    check(command, `/${command.name}`);
    if (characters(command) <= LIMITS.characters) continue;
    throw new UserError(
      `Discord cannot register /${command.name}: its names and descriptions come to ${characters(command)} characters, and the limit is ${LIMITS.characters}.`,
      'Shorten the descriptions.',
    );
  }
  const typed = (name: string) =>
    name.replace(/^\S+/, (first) => `/${others.find(({ word }) => word === first)?.command.name}`);
  return {
    root,
    registered: all.map((command) => ({ type: ApplicationCommandType.ChatInput, ...command })),
    separate: new Map(rest.map(({ name }) => [name, typed(name)])),
    firstWords: new Map(others.map(({ word, command }) => [command.name, word])),
  };
}
