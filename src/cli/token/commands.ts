import type { Command } from 'commander';

/** Declares `muster token …`. Like every subcommand, each loads its code only when it runs. */
export function addTokenCommands(program: Command, config: () => string): void {
  const token = program.command('token').description('manage the tokens of the HTTP API');
  const tokens = () => import('./actions.ts');
  token
    .command('create <name>')
    .description('print a new token for the account token:NAME, once')
    .option('--expires <time>', 'how long it works, such as 12h, 30d or 1y', '90d')
    .option('--json', 'print one JSON object')
    .action(async (name, options) => (await tokens()).create(config(), name, options));
  token
    .command('list')
    .description('list the tokens, with their expiry and last use')
    .option('--json', 'print a JSON array')
    .action(async ({ json }) => (await tokens()).list(config(), json));
  token
    .command('revoke <name>')
    .description("end a name's tokens at once")
    .option('--keep-newest', 'all but the newest, to finish a rotation')
    .action(async (name, { keepNewest }) => (await tokens()).revoke(config(), name, keepNewest));
}
