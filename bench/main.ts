// Each file in measures/ exports `measure({ rounds, small, report })`, which returns its figures.
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { ensureTools } from '../src/sandbox/tools.ts';
import { describeMachine, machineLine } from './machine.ts';
import { table } from './table.ts';

const LEAST_ROUNDS = 3;
const known = readdirSync(new URL('measures', import.meta.url)).map((file) => basename(file, '.ts'));

function roundsIn(text) {
  if (/^\d+$/.test(text) && Number(text) >= LEAST_ROUNDS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number, ${LEAST_ROUNDS} or more.`);
}

const program = new Command('npm run bench --')
  .description('Measure Muster on the sandbox. It exits 1 if a measure could not be taken, and 0 whatever the figures.')
  .addArgument(new Argument('[measures...]', 'by default, all').choices(known))
  // Without the two dashes before it, npm takes this flag for its own and hands it on in the environment.
  .option('--json', 'print one JSON object, with every sample', process.env.npm_config_json === 'true')
  .option('--rounds <n>', 'how many times each side is measured', roundsIn, LEAST_ROUNDS)
  .option('--small', 'one round at toy sizes, which shows that the measures work and judges nothing')
  .parse();
const { json, small = false, rounds } = program.opts();

const { path } = await ensureTools({ env: process.env, report: console.error });
const result = { machine: await describeMachine(path), rounds: small ? 1 : rounds, figures: [], failures: [] };

for (const name of program.args.length > 0 ? program.args : known) {
  const report = (line) => console.error(`${name}: ${line}`);
  try {
    const { measure } = await import(`./measures/${name}.ts`);
    const figures = await measure({ rounds: result.rounds, small, report });
    const unjudged = ({ goal: _goal, met: _met, ...rest }) => rest;
    result.figures.push(...figures.map((each) => ({ measure: name, ...(small ? unjudged(each) : each) })));
  } catch (error) {
    report(error.stack);
    result.failures.push({ measure: name, problem: error.message });
  }
}

const lines = [
  table(result.figures),
  '',
  small ? 'One round at toy sizes.' : `Medians of ${result.rounds} rounds.`,
  machineLine(result.machine),
  ...result.failures.map(({ measure, problem }) => `${measure} could not be measured: ${problem}`),
];
// A chat SDK can leave a socket open behind it.
process.stdout.write(`${json ? JSON.stringify(result) : lines.join('\n')}\n`, () =>
  process.exit(result.failures.length > 0 ? 1 : 0),
);
