import { aws } from './aws.ts';
import { azure } from './azure.ts';
import { digitalocean } from './digitalocean.ts';
import { google } from './google.ts';
import { linode } from './linode.ts';
import { oracle } from './oracle.ts';
import { pnap } from './pnap.ts';
import type { PriceApi } from './pricing.ts';

/** By the name that a cloud.yaml gives as its `api`. */
export const PRICE_APIS: Record<string, PriceApi> = { aws, azure, digitalocean, google, linode, oracle, pnap };

/** The sizes that are not billed once Muster has stopped them, by the same names. Every other is billed in full. */
export const FREE_WHEN_STOPPED: Record<string, RegExp> = {
  aws: /./,
  azure: /./,
  folder: /./,
  google: /./,
  oracle: /^((VM|BM)\.Standard|VM\.Optimized|VM\.GPU\.A10\.)/,
};
