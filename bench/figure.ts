export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** The least value that `share` of them do not exceed. */
export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

const GOALS = {
  atMost: { sign: '≤', holds: (value, limit) => value <= limit },
  under: { sign: '<', holds: (value, limit) => value < limit },
  atLeast: { sign: '≥', holds: (value, limit) => value >= limit },
};

/**
 * One line of the report. `goal` is one of `{ atMost }`, `{ under }` and `{ atLeast }`, or is left out of a figure that
 * only informs. `basis` says in a few words what it was worked out from, and `samples` holds those numbers by name.
 */
export function figure({ what, value, unit = '', goal = undefined, basis = '', samples = {} }) {
  if (!Number.isFinite(value)) throw new Error(`"${what}" came out as ${value}`);
  const [kind, limit] = Object.entries(goal ?? {})[0] ?? [];
  const verdict = kind && { goal: `${GOALS[kind].sign} ${amount(limit, unit)}`, met: GOALS[kind].holds(value, limit) };
  return { what, value, unit, ...verdict, basis, samples };
}

export function amount(value, unit = '') {
  const digits = value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
  return unit === '×' || unit === '' ? digits + unit : `${digits} ${unit}`;
}

export const duration = (ms) => (ms < 1000 ? amount(ms, 'ms') : amount(ms / 1000, 's'));

/** How many times as long one side took as another, by their medians. Each is `[name, milliseconds[]]`. */
export function ratio({ what, of: [name, times], to: [otherName, otherTimes], goal = undefined }) {
  return figure({
    what,
    value: median(times) / median(otherTimes),
    unit: '×',
    goal,
    basis: `${name} ${duration(median(times))}, ${otherName} ${duration(median(otherTimes))}`,
    samples: { [name]: times, [otherName]: otherTimes },
  });
}
