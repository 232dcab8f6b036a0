import { z } from 'zod';
import { requirePackage } from '../lib/require-package.ts';
import { parseConstraint } from '../lib/version-constraint.ts';
import { secretRef } from './secret.ts';
import { dollars, grant, people, policyRules } from './sections/access.ts';
import { alerts } from './sections/alerts.ts';
import { broker, profile } from './sections/brokers.ts';
import { channels, mentions } from './sections/channels.ts';
import { gitHostSettings } from './sections/git-host.ts';
import { healthSettings } from './sections/health.ts';
import { joinSettings } from './sections/join.ts';
import { platforms } from './sections/platforms.ts';
import { awxServer } from './sections/playbooks/awx.ts';
import { listedPlaybook } from './sections/playbooks/listed.ts';
import { redisSettings } from './sections/redis.ts';
import { retention } from './sections/retention.ts';
import { task } from './sections/tasks.ts';
import { webSettings } from './sections/web.ts';
import { duration, flag, httpUrl, integer, label, listOf, text } from './values.ts';

function isSchedule(pattern: string, tz = 'UTC'): boolean {
  const { CronExpressionParser }: typeof import('cron-parser') = requirePackage('cron-parser');
  try {
    return pattern.trim().split(/\s+/).length >= 5 && CronExpressionParser.parse(pattern, { tz }).hasNext();
  } catch {
    return false;
  }
}

const drift = z.strictObject({
  quick: z.union([z.literal('off'), duration], 'must be a length of time, such as 1m, or off').default(60_000),
  schedule: text
    .refine((value) => value === 'off' || isSchedule(value), 'must be a cron expression, such as "0 6 * * *", or off')
    .default('0 6 * * *'),
  timezone: text.refine((tz) => isSchedule('* * * * *', tz), 'must be a time zone, such as Europe/Oslo').default('UTC'),
});

export const engineName = z.enum(['terraform', 'opentofu']);
export type EngineName = z.infer<typeof engineName>;

export const engineLabel = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]*$/, 'must hold only a-z, 0-9, ., _ and -, such as tofu-1.11');

function isConstraint(written: string): boolean {
  try {
    return Boolean(parseConstraint(written));
  } catch {
    return false;
  }
}

const namedEngine = z.strictObject({
  engine: engineName,
  binary: text.optional(),
  version: text.refine(isConstraint, 'must be a version or a constraint, such as 1.11.5 or "~> 1.11.0"').optional(),
});

/** The keys that may be left with nothing under them. None of them is a limit, so none allows more when absent. */
export const MAY_BE_EMPTY =
  /^(redis|people|roles|channels|mentions|brokers|profiles|secrets|stacks|playbooks|tasks(\.[^.]+\.(description|variables))?|awx|prices|drift|tracking|alerts(\.(rules|ignore))?|terraform(\.engines)?|worker|health|retention|encryption\.previousKeys|people\.[^.]+\.\w+|(brokers|profiles)\.[^.]+\.(description|credentials|settings|tags|sshKeys|env|steps))$/;

const settings = z.strictObject({
  command: z
    .string()
    .regex(/^[a-z][a-z0-9_-]{0,30}$/, 'must be one lower-case word, without the slash')
    .default('muster'),
  redis: redisSettings.prefault({}),
  encryption: z.strictObject({ key: secretRef, previousKeys: listOf(secretRef).default([]) }),
  platforms: platforms.prefault({}),
  people: people.default({}),
  roles: listOf(grant).default([]),
  policy: policyRules.default({}),
  /** These limits apply to runs that people request, and not to runs that Muster starts automatically. */
  limits: z.strictObject({ runsPerMinute: integer(1).default(30), queuedRuns: integer(1).default(1000) }).prefault({}),
  defaultBroker: label.optional(),
  channels: channels.default({}),
  mentions: mentions.prefault({}),
  brokers: z.record(label, broker).default({}),
  profiles: z.record(label, profile).default({}),
  /** What stacks name as `secrets.NAME`, and what a secret input of that name takes. */
  secrets: z.record(text, secretRef).default({}),
  /** By stack: its named sets of values. */
  stacks: z.record(text, z.strictObject({ values: z.record(text, z.record(text, z.unknown())) })).default({}),
  /** What `play` may run. */
  playbooks: z.record(label, listedPlaybook).default({}),
  /** What `exec` may run by name. */
  tasks: z.record(label, task).default({}),
  /** The servers whose job templates a playbook may name. */
  awx: z.record(label, awxServer).default({}),
  join: joinSettings.optional(),
  /** Playbook repositories that the bot serves itself. */
  gitHost: gitHostSettings.optional(),
  /** The HTTP API and the pages. */
  web: webSettings.optional(),
  /** US dollars a month, by cloud and then by size. */
  prices: z.record(label, z.record(text, dollars)).default({}),
  drift: drift.prefault({}),
  tracking: z.strictObject({ interval: duration.default(30_000) }).prefault({}),
  alerts: alerts.prefault({}),
  terraform: z
    .strictObject({
      engine: engineName.default('terraform'),
      binary: text.optional(),
      engines: z.record(engineLabel, namedEngine).default({}),
      providerMirror: text.optional(),
      timeout: duration.default(7_200_000),
    })
    .prefault({}),
  worker: z
    .strictObject({
      concurrency: integer(1, 256).optional(),
      folder: text.default('.muster'),
      lease: duration.pipe(z.number().min(2000, 'must be 2s or more')).default(30_000),
      shutdownGrace: duration.default(60_000),
      /** The only brokers whose work it takes. */
      brokers: listOf(label)
        .refine((names) => names.length > 0, 'must name at least one broker')
        .optional(),
    })
    .prefault({}),
  health: healthSettings.prefault({}),
  retention: retention.prefault({}),
  mist: z.strictObject({ url: httpUrl, token: secretRef }).optional(),
  /** The sandbox's guard: no tool may reach an address outside loopback. */
  loopbackOnly: flag.default(false),
  logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
});

export const configSchema = settings.superRefine(({ brokers, join }, context) => {
  for (const [name, broker] of Object.entries(brokers)) {
    if (join || broker.join !== 'cloud-init') continue;
    const message = 'is cloud-init, which needs an address for machines to call. Add join.url, or use ansible';
    context.addIssue({ code: 'custom', path: ['brokers', name, 'join'], input: broker.join, message });
  }
});
