import { useEffect } from 'preact/hooks';

/** Reads again what can change with no event, such as a price or which lifetimes end soon. */
export function useEveryMinute(reload: () => void): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), 60_000);
    return () => clearInterval(timer);
  }, [reload]);
}
