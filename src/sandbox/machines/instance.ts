import { z } from 'zod';

/** A machine as one of the sandbox's clouds reports it. A terminated one is left out. */
export const instance = z.object({
  /** Names the folder of its disk. */
  id: z.string().regex(/^\w[\w-]*$/),
  name: z.string(),
  address: z.string(),
  publicKey: z.string(),
  running: z.boolean(),
  size: z.string().nullish(),
  zone: z.string().nullish(),
  userData: z.string().nullish(),
  sshClosed: z.boolean().optional(),
});
export type Instance = z.infer<typeof instance>;

/** Only an instance with such an address gets a machine. 127.0.0.0/16 is left to the host's own services. */
export const isMachineAddress = (address: string): boolean =>
  z.ipv4().safeParse(address).success && /^127\.[1-9]/.test(address);

/**
 * Where a machine's sshd listens. All machines share the host's 127.0.0.1, so one with no SSH port on its address uses
 * the same address in the other half of 127.0.0.0/8.
 */
export const sshdAddressOf = ({ address, sshClosed }: Instance): string =>
  sshClosed ? address.replace(/(?<=^127\.)\d+/, (second) => String(Number(second) ^ 128)) : address;

/** An instance's name is free text, and a host name has at most 63 letters, digits and hyphens. */
export const hostNameOf = ({ name, id }: Pick<Instance, 'name' | 'id'>): string =>
  name
    .replace(/[^a-z0-9-]+/gi, '-')
    .slice(0, 63)
    .replace(/^-+|-+$/g, '') || id;
