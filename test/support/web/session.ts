/** Sends a link's form, as a plain HTTP client would. Returns the session's cookie, if it got one. */
export async function useLink(url, headers = {}) {
  const response = await fetch(url, { method: 'POST', redirect: 'manual', headers });
  return response.headers.getSetCookie()[0]?.split(';')[0];
}

/** Calls the API as the pages do, with a cookie. */
export function sessionClient(origin, cookie) {
  async function call(path, init = {}) {
    const headers = { cookie, 'content-type': 'application/json', 'x-muster-page': '1' };
    const response = await fetch(`${origin}/api/v1${path}`, { ...init, headers });
    return { status: response.status, body: await response.json() };
  }
  return { get: call, post: (path, body = {}) => call(path, { method: 'POST', body: JSON.stringify(body) }) };
}
