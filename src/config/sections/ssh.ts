import { z } from 'zod';
import { secretRef } from '../secret.ts';
import { port } from '../values.ts';

export const publicKey = z
  .string()
  .trim()
  .regex(
    /^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d+|sk-[\w@.-]+) [A-Za-z0-9+/]+=*( [^\r\n]*)?$/,
    'must be an SSH public key on one line, as in ~/.ssh/id_ed25519.pub',
  );

export const sshAddress = z.enum(['public', 'private', 'runner']);
export const userName = z.string().regex(/^[a-z_][\w.-]*$/i, 'must be a user name');
const hostName = z.string().regex(/^[a-z0-9][a-z0-9.:-]*$/i, 'must be a host name or an address');

export const bastion = z.strictObject({
  host: hostName,
  port: port.default(22),
  user: userName,
  key: secretRef,
  hostKey: publicKey.optional(),
});
