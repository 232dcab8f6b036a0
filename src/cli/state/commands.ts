import type { Command } from 'commander';

/** Declares `muster state …`. Like every subcommand, each loads its code only when it runs. */
export function addStateCommands(program: Command, config: () => string): void {
  const state = program.command('state').description("look at or repair a deployment's Terraform state");
  const states = () => import('./actions.ts');
  state
    .command('list <name>')
    .description('list the versions of the state')
    .option('--json', 'print a JSON array')
    .action(async (name, { json }) => (await states()).list(config(), name, json));
  state
    .command('pull <name>')
    .description('print the state, secrets and all')
    .option('--version <number>', 'an earlier version')
    .action(async (name, { version }) => (await states()).pull(config(), name, version));
  state
    .command('push <name> <file>')
    .description('make a file the state')
    .option('--force', 'even if it is older, or of another lineage')
    .action(async (name, file, { force }) => (await states()).push(config(), name, file, force));
  state
    .command('import <name> <file>')
    .description("keep a team's own state, for a new deployment to start from")
    .option('--node <node>', 'the terraform node that it belongs to, if the stack has several')
    .option('--replace', 'forget the states imported for this name before')
    .action(async (name, file, options) => (await import('./import.ts')).importState(config(), name, file, options));
  state
    .command('restore <name> <version>')
    .description('make an earlier version the state again')
    .action(async (name, version) => (await states()).restore(config(), name, version));
  state
    .command('rm <name> <address>')
    .description('forget a resource, leaving it in the cloud')
    .action(async (name, address) => (await states()).remove(config(), name, address));
  state
    .command('mv <name> <from> <to>')
    .description('give a resource another address')
    .action(async (name, from, to) => (await states()).move(config(), name, from, to));
  state
    .command('forget <name>')
    .description('remove a deployment from Muster, leaving its resources and its own backend as they are')
    .option('--force', 'even if Muster keeps its state')
    .action(async (name, { force }) => (await import('./forget.ts')).forget(config(), name, force));
  state
    .command('set-account <name> <broker> <account>')
    .description('record that a deployment is now in another cloud account')
    .action(async (name, broker, id) => (await import('./set-account.ts')).setAccount(config(), name, broker, id));
}
