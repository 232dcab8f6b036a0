import { buffer } from 'node:stream/consumers';
import { channelRoutes } from './channel-routes.ts';
import { interactionRoutes } from './interaction-routes.ts';
import { refuseIf } from './message.ts';
import { rateLimiter } from './rate-limits.ts';
import { specCheck } from './spec.ts';
import { ApiError, TOKEN } from './world.ts';

async function readBody(request) {
  const bytes = await buffer(request);
  const type = request.headers['content-type'] ?? '';
  if (!type.startsWith('multipart/'))
    return { body: bytes.length > 0 ? JSON.parse(String(bytes)) : undefined, files: [] };
  const form = await new Response(bytes, { headers: { 'content-type': type } }).formData();
  const files = [];
  while (form.has(`files[${files.length}]`)) {
    const file = form.get(`files[${files.length}]`);
    files.push({ name: file.name, bytes: file.size, content: await file.text() });
  }
  return { body: JSON.parse(form.get('payload_json') ?? '{}'), files };
}

// The OpenAPI checks are compiled up front: later, that would eat into an interaction's 3 s.
const compile = (handlers, needsToken, checksSpec) =>
  Object.entries(handlers).map(([name, handle]) => ({
    name,
    handle,
    needsToken,
    pattern: new RegExp(`^${name.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`),
    check: checksSpec ? specCheck(...name.split(' ')) : () => [],
  }));

/** The request handler for Discord's REST API. */
export function restApi(world, gatewayUrl, checksSpec) {
  const routes = [
    ...compile(channelRoutes(world, gatewayUrl), true, checksSpec),
    ...compile(interactionRoutes(world), false, checksSpec),
  ];
  const count = rateLimiter(world);

  async function serve(line, request, response) {
    const route = routes.find(({ pattern }) => pattern.test(line));
    if (!route) throw new Error('no such route');
    const params = line.match(route.pattern).groups ?? {};
    const { body, files } = await readBody(request);
    if (route.needsToken && request.headers.authorization !== `Bot ${TOKEN}`)
      throw new ApiError(401, 0, '401: Unauthorized');
    if (params.channel_id && world.failures.length > 0) throw world.failures.shift();
    if (params.channel_id && world.outage) {
      if (world.outage.losesOnlyAnswers) route.handle({ ...params, body, files });
      world.outage.refused++;
      throw world.outage.failure;
    }
    for (const [name, value] of Object.entries(count(route.name, params))) response.setHeader(name, value);
    refuseIf(route.check(body));
    return route.handle({ ...params, body, files });
  }

  return async (request, response) => {
    const line = `${request.method} ${decodeURIComponent(request.url.split('?')[0]).replace(/^\/api\/v10/, '')}`;
    world.requests.push(line);
    const json = (status, body, headers) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    try {
      const result = await serve(line, request, response);
      if (result) json(200, result);
      else response.writeHead(204).end();
    } catch (error) {
      // A bot that is killed mid-request has broken no rule.
      if (error.code === 'ECONNRESET') return;
      if (!(error instanceof ApiError) || error.code === 50035) world.violations.push(`${line}: ${error.message}`);
      json(error.status ?? 400, { code: error.code ?? 0, message: error.message }, error.headers);
    }
  };
}
