import { z } from 'zod';
import { secretRef, textOrSecret } from '../secret.ts';
import { duration, label, listOf, port, text, variableName } from '../values.ts';
import { policyRules } from './access.ts';
import { channel } from './alerts.ts';
import { backend } from './backend.ts';
import { hcp } from './hcp.ts';
import { heal } from './heal.ts';
import { joinMethod, textOrFile } from './join.ts';
import { bastion, publicKey, sshAddress, userName } from './ssh.ts';
import { stepKeys } from './steps.ts';

const ssh = z.strictObject({
  address: sshAddress.default('public'),
  port: port.default(22),
  user: userName.optional(),
  bastion: bastion.optional(),
  wait: duration.default(300_000),
});

/** For machines from a team's own module, which may differ from the broker's and may not take Muster's key. */
export const sshOverrides = z
  .strictObject({
    address: sshAddress.exclude(['runner']),
    port,
    user: userName,
    key: secretRef,
    bastion,
    wait: duration,
  })
  .partial();

/** What a broker and a profile can both say about machines. The cloud's cloud.yaml says which settings exist. */
const machineDefaults = {
  settings: z.record(z.string(), z.union([z.string(), z.array(z.string())], 'must be text or a list')).default({}),
  tags: z.record(text, z.string()).default({}),
  sshKeys: listOf(publicKey).default([]),
};

export const broker = z.strictObject({
  cloud: label,
  credentials: z.record(z.string(), textOrSecret).default({}),
  ...machineDefaults,
  ssh: ssh.prefault({}),
  /** Overrides the cloud's default join method. */
  join: joinMethod.optional(),
  env: z.record(variableName, textOrSecret).default({}),
  /** The channel for alerts about the broker itself, such as its strays. */
  channel: channel.optional(),
  backend: backend.optional(),
  hcp: hcp.optional(),
  policy: policyRules.default({}),
});
export type Broker = z.infer<typeof broker>;

export const profile = z.strictObject({
  description: text.optional(),
  ...machineDefaults,
  userData: textOrFile.optional(),
  ...stepKeys,
  heal: heal.optional(),
});
