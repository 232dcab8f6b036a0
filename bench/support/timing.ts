/** The milliseconds that some work takes. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Gives each side one turn a round, starting with another each time, so that a machine which slows down or warms up
 * favours none. Returns what each side returned, by its name, in the order of the rounds.
 */
export async function sideBySide({ rounds, report }, sides) {
  const names = Object.keys(sides);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 1; round <= rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round - 1 + turn) % names.length];
      report(`round ${round} of ${rounds}: ${name}`);
      results[name].push(await sides[name](round));
    }
  }
  return results;
}
