import { createRoute } from '@hono/zod-openapi';
import { type Command, usageOf } from '../../bot/command.ts';
import { accessOf, type WebParts } from '../caller.ts';
import { type CommandUsage, commandList, suggestions, suggestionsQuery } from './console-schema.ts';
import { apiRoutes, responses } from './route.ts';

const usageRoute = createRoute({
  method: 'get',
  path: '/usage',
  operationId: 'listCommands',
  summary: "List the commands that the caller's role allows",
  responses: responses('The commands, by role and then by name', commandList),
});

const suggestionsRoute = createRoute({
  method: 'get',
  path: '/suggestions',
  operationId: 'suggestValues',
  summary: "Complete an argument's value",
  request: { query: suggestionsQuery },
  responses: responses('The values that the caller may use with this command', suggestions),
});

export function describeCommand(command: Command): CommandUsage {
  const { name, description, role, example } = command;
  const args = Object.entries(command.args).map(([key, arg]) => ({
    name: key,
    description: arg.description,
    type: arg.type,
    required: arg.required,
    placeholder: arg.placeholder,
    gathers: Boolean(arg.gathers),
    suggests: Boolean(arg.suggests),
  }));
  return { name, description, role, usage: usageOf(command), example, args };
}

export const consoleRoutes = (parts: WebParts) =>
  apiRoutes()
    .openapi(usageRoute, (c) => {
      const access = accessOf(parts, c.var.caller);
      return c.json({ commands: parts.commands.filter(({ role }) => access.may({}, role)).map(describeCommand) }, 200);
    })
    .openapi(suggestionsRoute, async (c) => {
      accessOf(parts, c.var.caller);
      const { command, arg, typed, ...others } = c.req.valid('query');
      return c.json({ values: await parts.listener.suggest({ ...c.var.caller, command, arg, typed, others }) }, 200);
    });
