import { expect, test } from 'vitest';
import { webSettings } from '../../src/config/sections/web.ts';

test.each([
  [{}, 'http://127.0.0.1:8092'],
  [{ host: '::1', port: '9000' }, 'http://[::1]:9000'],
  [{ url: 'HTTPS://Muster.Example.com/' }, 'https://muster.example.com'],
  [{ url: 'http://muster.internal', allowHttp: 'true' }, 'http://muster.internal'],
])('links for %j start with %s', (written, url) => {
  expect(webSettings.parse(written).url).toBe(url);
});

test.each([
  [{ host: '0.0.0.0' }, 'is needed when web.host is not loopback'],
  [{ url: 'http://muster.example.com' }, 'must be https'],
  [{ url: 'https://example.com/muster' }, 'must be a host with no path'],
])('%j is refused', (written, words) => {
  expect(webSettings.safeParse(written).error.issues).toMatchObject([{ message: expect.stringContaining(words) }]);
});
