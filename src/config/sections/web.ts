import { z } from 'zod';
import { isLoopback, staysLocal } from '../loopback.ts';
import { secretRef } from '../secret.ts';
import { flag, httpUrl, port, text } from '../values.ts';
import { channel } from './alerts.ts';

const origin = httpUrl
  .regex(/^[^/]*\/\/[^@?#/\s]+\/*$/, 'must be a host with no path, such as https://muster.example.com')
  .transform((url) => (URL.canParse(url) ? new URL(url).origin : url));

export const webSettings = z
  .strictObject({
    /** Where people and pipelines reach it, which may be a proxy. */
    url: origin.optional(),
    host: text.default('127.0.0.1'),
    port: port.default(8092),
    tls: z.strictObject({ cert: secretRef, key: secretRef }).optional(),
    allowHttp: flag.default(false),
    /** The channel of a deployment that a token creates. */
    channel: channel.optional(),
  })
  .refine(({ url, host }) => url || isLoopback(host), {
    path: ['url'],
    error: 'is needed when web.host is not loopback. Give the address that people open',
  })
  .refine(({ url, allowHttp }) => !url || allowHttp || !URL.canParse(url) || /^https:/.test(url) || staysLocal(url), {
    path: ['url'],
    error: 'must be https, as tokens and cookies are sent to it. On a network that you trust, set web.allowHttp',
  })
  .transform(({ url, ...web }) => {
    const host = web.host.includes(':') ? `[${web.host}]` : web.host;
    return { ...web, url: url ?? new URL(`${web.tls ? 'https' : 'http'}://${host}:${web.port}`).origin };
  });
