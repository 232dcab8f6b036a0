import { randomId } from '../lib/words.ts';

/** The prefix lets people and secret scanners recognise a token. The rest is 200 random bits. */
export const newApiToken = (): string => `muster_api_${randomId(40)}`;

/** A token, or enough of one to matter. */
export const API_TOKEN = /muster_api_[0-9a-z]{16,}/i;
