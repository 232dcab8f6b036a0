import type { Config } from '../../config/config.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';

export type CheckResult =
  { status: 'ok' | 'skipped'; detail: string } | { status: 'warning' | 'failed'; detail: string; remedy: string };

export type Check = CheckResult & { name: string };

/** The checks for one part of the installation. Checks that cannot run after an earlier failure are omitted. */
export type CheckGroup = (config: Config) => Promise<Check[]>;

export const CHECK_TIMEOUT_MS = 30_000;

export const ok = (detail: string): CheckResult => ({ status: 'ok', detail });
export const skipped = (detail: string): CheckResult => ({ status: 'skipped', detail });
export const warning = (detail: string, remedy: string): CheckResult => ({ status: 'warning', detail, remedy });

export function failure(name: string, error: unknown): Check {
  const { problem, diagnosis, nextStep } =
    error instanceof UserError
      ? error
      : new UserError(messageOf(error), 'Check its settings and the network, and try again.');
  return { name, status: 'failed', detail: [problem, diagnosis].filter(Boolean).join('\n'), remedy: nextStep };
}

/** Runs one check. The check fails if `inspect` throws. */
export async function check(name: string, inspect: () => CheckResult | Promise<CheckResult>): Promise<Check> {
  try {
    return { name, ...(await inspect()) };
  } catch (error) {
    return failure(name, error);
  }
}

/** The channels of one platform that the configuration names. */
export function channelsOn(platform: string, { alerts, brokers, channels, web }: Config): string[] {
  const places = [
    alerts.channel,
    web?.channel,
    ...alerts.rules.flatMap(({ to }) => to),
    ...Object.values(brokers).map(({ channel }) => channel),
  ];
  const names = [
    ...Object.keys(channels),
    ...places.flatMap((place) => (place ? `${place.platform}:${place.channel}` : [])),
  ];
  return [...new Set(names)]
    .filter((name) => name.startsWith(`${platform}:`))
    .map((name) => name.slice(platform.length + 1));
}
