import { useEffect, useState } from 'preact/hooks';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const relative = new Intl.RelativeTimeFormat('en');
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

function relativeTime(at: number, now: number): string {
  const [unit, length] = UNITS.find(([, each]) => Math.abs(at - now) >= each * 0.99) ?? [];
  if (unit && length) return relative.format(Math.round((at - now) / length), unit);
  return at - now > 5000 ? 'in under a minute' : 'just now';
}

/** `5 minutes ago`, kept current, with the exact local time as its tooltip. `at` is ISO 8601 or milliseconds. */
export function Time({ at }: { at: string | number }) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)}>
      {relativeTime(date.getTime(), Date.now())}
    </time>
  );
}
