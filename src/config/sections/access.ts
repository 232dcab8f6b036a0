import { z } from 'zod';
import { duration, flag, integer, label, listOf, names } from '../values.ts';

/** In rising order: each role includes the ones before it. */
export const ROLES = ['viewer', 'operator', 'approver', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export const people = z.record(
  label,
  z.strictObject({
    slack: names.default([]),
    discord: names.default([]),
    terminal: names.default([]),
    token: names.default([]),
  }),
);

const SUBJECT = /^(person|slack|slack-group|discord|discord-role|terminal|token):[^\s,]+$/;

export const grant = z.strictObject({
  role: z.enum(ROLES),
  to: listOf(
    z
      .string()
      .regex(
        SUBJECT,
        'must be person:NAME, slack:ID, slack-group:ID, discord:ID, discord-role:ID, terminal:NAME or token:NAME',
      ),
  ),
  brokers: names.optional(),
  deployments: names.optional(),
  channels: names.optional(),
});
export type Grant = z.infer<typeof grant>;

const DOLLARS_ERROR = 'must be an amount in US dollars with no sign, such as 250 or 15.18';

export const dollars = z
  .string({ error: DOLLARS_ERROR })
  .regex(/^\d+(\.\d+)?$/, DOLLARS_ERROR)
  .transform(Number);

/** Every rule is optional, so that a broker's policy can override parts of the global policy. */
export const policyRules = z
  .strictObject({
    approvals: integer(1, 10),
    selfApproval: flag,
    approveEveryChange: flag,
    approvePlaybooks: names,
    execCommands: z.enum(['off', 'approve', 'allow']),
    personalKeys: flag,
    approvalExpiry: duration,
    previewRefs: names,
    applyRefs: names,
    trustedRefs: names,
    regions: names,
    sizes: names,
    maxMachinesPerCluster: integer(1),
    maxMachinesPerBroker: integer(1),
    defaultTtl: duration,
    maxTtl: duration,
    ttlWarning: duration,
    destroyOnExpiry: flag,
    approveAboveMonthlyCost: dollars,
  })
  .partial();
