import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually, install } from '../../support/installation.ts';
import { apiClient, createToken } from '../../support/web/api.ts';

let muster: Awaited<ReturnType<typeof install>>;
let ci: ReturnType<typeof apiClient>;

beforeAll(async () => {
  muster = await install({ web: true });
  ci = apiClient(muster, await createToken(muster));
});
afterAll(() => muster?.stop());

describe('a token', () => {
  test('sends commands', async () => {
    expect((await apiClient(muster, 'wrong').post('/commands', { text: 'list' })).status).toBe(401);
    expect((await ci.say('list')).status).toBe('succeeded');
    const { run } = await ci.say('create web preview=true');
    await eventually(async () => expect(JSON.stringify(await muster.messages())).toContain(run));
  });
});
