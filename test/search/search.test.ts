import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { COUNTS } from './judge.ts';
import { move, setting, suits } from './moves.ts';
import { startSite } from './site.ts';
import { Harm, Story } from './story.ts';

function wholeNumber(name, otherwise) {
  const text = process.env[name];
  if (text && !/^\d+$/.test(text)) throw new Error(`${name} must be a whole number, and is "${text}".`);
  return text ? Number(text) : otherwise;
}

const SEED = wholeNumber('SEARCH_SEED', 1);
const STEPS = wholeNumber('SEARCH_STEPS', 100);
const ONLY_STORY = wholeNumber('SEARCH_STORY');
const SHRINK_MS = wholeNumber('SEARCH_SHRINK_SECONDS', 300) * 1000;

const commands = fc.commands(
  [
    move.map((drawn) => ({
      check: (model) => suits(drawn, model),
      run: (_, story) => story.play(drawn),
      toString: () => JSON.stringify(drawn),
    })),
  ],
  { maxCommands: 20, size: 'max' },
);

/** Acts out the story with this number. If it does harm, also returns the shortest story found that does such harm. */
async function tell(site, number, nextName) {
  let first: Story;
  let shortest: Story;
  let deadline = Infinity;
  const property = fc.asyncProperty(commands, setting, async (moves, drawn) => {
    if (Date.now() > deadline) return true;
    const story = new Story(site, nextName(), drawn);
    first ??= story;
    try {
      await fc.asyncModelRun(() => ({ model: story.model, real: story }), moves);
      return true;
    } catch (error) {
      if (!(error instanceof Harm)) throw error;
      story.findings = error.findings;
      if (!error.findings.some(({ count }) => count === first.findings[0].count)) return true;
      if (story === first) deadline = Date.now() + SHRINK_MS;
      if (story.steps.length <= (shortest ?? story).steps.length) shortest = story;
      return false;
    } finally {
      await story.end();
    }
  });
  const options = { seed: SEED, path: String(number), numRuns: 1, unbiased: true, endOnFailure: SHRINK_MS === 0 };
  const { failed, errorInstance } = await fc.check(property, options);
  if (failed && !shortest) throw new Error(`Story ${number} broke off:\n${first.text}`, { cause: errorInstance });
  return { story: first, shortest };
}

const table = (rows) => rows.map(([what, amount]) => `${String(amount).padStart(5)}  ${what}`).join('\n');
const tally = (words) => [...new Set(words)].sort().map((word) => [word, words.filter((each) => each === word).length]);

function reportOf(number, { text, findings }) {
  const byCard = [...new Set(findings.map(({ card }) => card))].flatMap((card) => [
    ...findings.filter((each) => each.card === card).map(({ count, what }) => `✗ ${count}: ${what}`),
    ...(card ? [card.replace(/^/gm, '    │ ')] : []),
  ]);
  return [text, ...byCard, `To replay it: SEARCH_SEED=${SEED} SEARCH_STORY=${number} npm run search\n`].join('\n');
}

test(`the search from seed ${SEED} finds no harm`, { timeout: STEPS * 20_000 + SHRINK_MS + 600_000 }, async () => {
  const site = await startSite();
  onTestFinished(() => site.stop());
  let names = 0;
  const nextName = () => `web${++names}`;

  const stories = [];
  const steps = () => stories.flatMap((story) => story.steps);
  const findings = () => stories.flatMap((story) => story.findings ?? []);
  // It ends at the first story that does harm, unless it is not to shrink that.
  const goesOn = () => steps().length < STEPS && (SHRINK_MS === 0 || findings().length === 0);
  do {
    const number = ONLY_STORY ?? stories.length;
    const { story, shortest } = await tell(site, number, nextName);
    stories.push(story);
    if (shortest)
      console.log(`Story ${number} did harm at its step ${story.steps.length}.\n${reportOf(number, shortest)}`);
    else if (ONLY_STORY !== undefined || process.env.SEARCH_VERBOSE) console.log(story.text);
  } while (ONLY_STORY === undefined && goesOn());

  const runs = stories.flatMap((story) => [...story.runs.values()]);
  const counts = Object.entries(COUNTS).map(([count, words]) => [
    words,
    findings().filter((each) => each.count === count).length,
  ]);
  const report = {
    [`${steps().length} steps in ${stories.filter((story) => story.steps.length > 0).length} stories, from seed ${SEED}`]:
      tally(steps().map(({ kind }) => kind)),
    'Runs, by how they ended': tally(runs.flatMap(({ card }) => card?.status ?? [])),
    'Faults during runs': tally(stories.flatMap(({ faults }) => faults)),
    'Side effects': tally(runs.flatMap(({ effects }) => effects.map(({ type }) => type))),
    Harm: counts,
  };
  console.log(
    Object.entries(report)
      .map(([title, rows]) => `${title}\n${table(rows)}`)
      .join('\n\n'),
  );

  expect(counts.filter(([, amount]) => amount > 0)).toEqual([]);
  if (ONLY_STORY === undefined) expect(report['Side effects']).not.toEqual([]);
});
