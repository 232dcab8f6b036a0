// The benchmarks use this too, so it imports nothing of the test runner's.
import assert from 'node:assert/strict';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { shellAccount } from '../../../src/cli/shell-account.ts';
import { Tokens } from '../../../src/web/tokens/tokens.ts';

/** What `muster token create` does, without the cost of a process. The sandbox gives `token:ci` the operator role. */
export const createToken = (muster, name = 'ci') =>
  new Tokens(muster.services).create(name, Date.now() + 86_400_000, shellAccount());

/** Returns a check of responses against the document that a server serves. */
async function checkerOf(base) {
  const document = await (await fetch(`${base}/openapi.json`)).json();
  const ajv = new Ajv2020({ strict: false, allErrors: true });
  addFormats.default(ajv);
  ajv.addSchema(document, 'api');
  return (method, path, { status, body }) => {
    const { pathname } = new URL(path, base);
    const matches = (template) => new RegExp(`^${template.replace(/{\w+}/g, '[^/]+')}$`).test(pathname);
    const described = Object.keys(document.paths).filter((each) => document.paths[each][method]);
    const template = described.find((each) => each === pathname) ?? described.find(matches);
    assert(template, `The OpenAPI document has no ${method} ${pathname}`);
    const code = status in document.paths[template][method].responses ? status : 'default';
    const parts = ['paths', template, method, 'responses', code, 'content', 'application/json', 'schema'];
    const pointer = parts.map((part) => encodeURIComponent(String(part).replaceAll('/', '~1'))).join('/');
    const validate = ajv.getSchema(`api#/${pointer}`);
    assert(validate?.(body), `${method} ${path} (${status}) is not as described: ${ajv.errorsText(validate?.errors)}`);
  };
}

/**
 * A client of the API, whose paths start after /api/v1. `get` and `post` return `{ status, headers, body }`, and throw if
 * a response is not as the OpenAPI document says. Without a token, pass a session's cookie in `headers`.
 */
export function apiClient(muster, token, { url = muster.info.webUrl, headers: usual = {} } = {}) {
  const base = `${url}/api/v1`;
  let check: Awaited<ReturnType<typeof checkerOf>> | undefined;

  /** The bare response, as for a stream. */
  const request = (path, { headers = {}, ...init } = {}) =>
    fetch(base + path, {
      ...init,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...usual, ...headers },
    });

  async function send(method, path, init) {
    check ??= await checkerOf(base);
    const response = await request(path, { ...init, method: method.toUpperCase() });
    const answer = { status: response.status, headers: response.headers, body: await response.json() };
    check(method, path, answer);
    return answer;
  }

  /** A `body` that is a string is sent as it is. */
  const post = (path, body, headers = {}) =>
    send('post', path, {
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: { 'Content-Type': 'application/json', ...headers },
    });

  return {
    request,
    post,
    get: (path, headers = {}) => send('get', path, { headers }),
    /** Sends a command, and returns its answer without waiting for a run. */
    async say(text, headers = {}) {
      const { status, body } = await post('/commands', { text }, headers);
      assert.equal(status, 200, `"${text}" got ${status}: ${body.problem}`);
      return body;
    },
  };
}
