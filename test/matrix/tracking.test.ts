import { expect, test } from 'vitest';
import { countTracking } from '../../bench/measures/tracking.ts';

test('200 deployments that track one repository cost one fetch a poll, and only those touched are planned', async () => {
  expect(await countTracking(200)).toMatchObject({
    deployments: 200,
    polls: 3,
    fetches: 3,
    planned: ['app-00000', 'app-00001', 'app-00002'],
  });
});
