/** One machine as SSH sees it. */
export interface SshTarget {
  name: string;
  instanceId: string;
  host: string;
  /** The id of the machine's runner, if ssh connects through that and not to `host`. */
  runner?: string;
  /** The key that this instance showed first, as `TYPE BASE64`. Without one, the first key seen is accepted. */
  hostKey?: string;
  /** The machine's own login settings, for when the machines in one ssh_config need different ones. */
  access?: SshAccess;
}

/** Returns the words of a command that connects ssh to the runner whose id is added to them. `folder` is private. */
export type RunnerProxy = (folder: string) => Promise<string[]>;

export type SshLogin = SshTarget & { access: SshAccess };

/** How to log in to a deployment's machines. Keys are the key text itself. */
export interface SshAccess {
  user: string;
  port: number;
  privateKey: string;
  /** Used in place of the key. */
  password?: string;
  connectTimeoutMs?: number;
  bastion?: { host: string; port: number; user: string; privateKey: string; hostKey?: string };
  /** Refuse, before connecting, any machine or bastion whose address is not a loopback one. */
  loopbackOnly: boolean;
}
