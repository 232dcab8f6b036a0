import { z } from 'zod';
import { duration, flag, label, listOf } from '../values.ts';
import { channelName } from './alerts.ts';

const defaults = z.strictObject({ broker: label.optional(), profile: listOf(label).default([]) });

export const channels = z.record(channelName, defaults);

export const mentions = z.strictObject({
  approvers: flag.default(true),
  longRun: z.union([z.literal('off'), duration], 'must be a length of time, such as 2m, or off').default(120_000),
});

/** What a command in this channel gets when it names no broker or no profile. */
export const channelDefaults = (
  config: { channels: z.infer<typeof channels> },
  place: { platform: string; channel: string } | undefined,
): z.infer<typeof defaults> => (place && config.channels[`${place.platform}:${place.channel}`]) ?? { profile: [] };
