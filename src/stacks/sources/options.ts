import type { Config } from '../../config/config.ts';
import type { Supervision } from '../../engines/supervision.ts';
import type { Engine } from '../../engines/terraform/engine.ts';
import type { GitSource, OtherRef, RefChoice } from './commits.ts';

/** What is needed to run a program, such as git, while vendoring. */
export interface VendorTools {
  env: Record<string, string>;
  supervision?: Supervision;
  log(text: string): void;
  mask(secrets: string[]): void;
}

/** Give the whole configuration where there is one: every secret file that it names is kept out of the tree. */
export interface VendorConfig extends Pick<Config, 'file' | 'folder' | 'loopbackOnly' | 'readSecret'> {
  awx?: Config['awx'];
  playbooks?: Config['playbooks'];
  worker: Pick<Config['worker'], 'folder'>;
  terraform: Pick<Config['terraform'], 'engine' | 'providerMirror'>;
  redis?: Pick<Config['redis'], 'folder'>;
}

/** Which commits of a stack's repositories to take. */
export interface RefOptions {
  choices?: RefChoice[];
  /** The commit that a poll has just found on a branch, for which the git host need not be asked again. */
  polled?: Required<RefChoice>;
  /** The sources that the deployment has now. */
  deployed?: GitSource[];
  /** Throws if the policy forbids a ref. It is called before any file of that ref is read. */
  admit?(ref: OtherRef): Promise<void>;
}

export interface VendorOptions {
  config: VendorConfig;
  tree: string;
  /** A private folder outside the tree, which the caller removes after `terraform init`. */
  scratch: string;
  /** Where git commits are kept between runs. Without it they are kept in `scratch`. */
  cache?: string;
  offline: boolean;
  refs?: RefOptions;
  engine?: Pick<Engine, 'name'>;
  tools: VendorTools;
}
