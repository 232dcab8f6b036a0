import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { installForSteps } from '../provisioning/steps/support.ts';
import { writeTree } from '../support/git/repository.ts';

const muster = await installForSteps();
afterAll(() => muster.stop());

/** A rolling playbook that fails on the second machine, until `mend` is called. */
function rolling(name, path) {
  const mended = join(muster.dir, `${name}.mended`);
  const tasks = [
    { name: 'Health check', fail: {}, when: `inventory_hostname.endswith('-2') and '${mended}' is not exists` },
    { raw: 'echo ran >>/srv/runs' },
  ];
  writeTree(muster.dir, {
    [path]: JSON.stringify([{ hosts: 'all', order: 'sorted', serial: 1, gather_facts: false, tasks }]),
  });
  return { mend: () => writeFileSync(mended, '') };
}
const runsOn = (name) => muster.inCloud(name).map((each) => muster.file(each, '/srv/runs')?.match(/ran/g).length ?? 0);

test('an ansible node names the machine that it never reached, and the next deploy runs it there', async () => {
  const { mend } = rolling('node', 'stacks/ans/site.yml');
  const nodes = { web: { cluster: { count: 3 } }, site: { ansible: './site.yml', hosts: ['web'] } };
  writeTree(muster.dir, { 'stacks/ans/stack.yaml': JSON.stringify({ broker: 'local', nodes }) });
  const { text } = await muster.expectSaid('deploy ans stack=ans', 'failed');
  expect(text.match(/\S+ was never reached/g)).toEqual(['ans-web-3 was never reached']);
  expect(runsOn('ans-web')).toEqual([1, 0, 0]);

  mend();
  await muster.expectSaid('deploy ans', 'succeeded');
  expect(runsOn('ans-web')).toEqual([2, 1, 1]);
});

test.each([
  ['fail', 'failed', [1, 1, 1]],
  ['continue', 'succeeded', [1, 0, 1]],
])('a step with on_failure: %s is still due on the machine that it never reached', async (name, status, runs) => {
  const { mend } = rolling(name, `playbooks/${name}.yml`);
  muster.profile(name, { steps: [{ playbook: `playbooks/${name}.yml`, on_failure: name }] });
  const { text } = await muster.expectSaid(`create ${name} count=3 profile=${name}`, status);
  expect(text).toContain(`failed at "Health check" on ${name}-2, and never ran on ${name}-3`);
  expect((await muster.say(`status ${name}`)).data.deployment.status).toBe(
    name === 'fail' ? 'tainted' : 'not configured',
  );

  mend();
  await muster.expectSaid(`join ${name}`, 'succeeded');
  expect(runsOn(name)).toEqual(runs);
  expect((await muster.say(`status ${name}`)).data.deployment.status).toBe('ready');
});
