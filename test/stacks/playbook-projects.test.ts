import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pinPlaybook } from '../../src/stacks/playbooks/pin.ts';
import { writeTree } from '../support/git/repository.ts';
import { refusalOf, team } from './sources/support.ts';

/** Pins a playbook of the stack `shop`, as `muster validate` does, which runs no Ansible. */
function shop(files) {
  const { folder, vendor } = team();
  const from = writeTree(join(folder, 'stacks/shop'), files);
  const pin = (source) => pinPlaybook(source, from, vendor({ offline: true }));
  return { folder, pin, write: (more) => writeTree(from, more) };
}

test.each(['stack.yaml', 'stack.yml'])("the digest covers a playbook's project, but not its %s", async (stackFile) => {
  const { pin, write } = shop({ [stackFile]: 'a', 'ansible.cfg': '', 'playbooks/site.yml': '[]' });
  const digest = async () => (await pin({ path: 'playbooks/site.yml' })).digest;
  const digests = [await digest()];
  write({ [stackFile]: 'b' });
  expect(await digest()).toBe(digests[0]);

  for (const file of ['ansible.cfg', 'roles/app/tasks/main.yml', 'inventory/hosts', `playbooks/${stackFile}`]) {
    write({ [file]: '# edited' });
    digests.push(await digest());
  }
  expect(new Set(digests).size).toBe(5);
});

test('the digest covers the choice of inventory, and the variables of one outside the project', async () => {
  const { pin, write } = shop({ 'app/site.yml': '[]', 'app/a': '', 'app/b': '', 'envs/hosts': '' });
  const digest = async (inventory) => (await pin({ path: 'app/site.yml', inventory: [inventory] })).digest;
  const digests = [await digest('app/a'), await digest('app/b'), await digest('envs/hosts')];
  write({ 'envs/group_vars/all.yml': 'a: 1' });
  expect(new Set([...digests, await digest('envs/hosts')]).size).toBe(4);
});

test.each([
  [{ inventory: ['inventories/prd'] }, 'no inventory at inventories/prd. Did you mean "prod"?'],
  [{ project: 'inventories' }, 'is not in its project'],
  [{ inventory: ['../../..'] }, 'outside the configuration folder'],
])('%j is refused', async (keys, words) => {
  const { pin } = shop({ 'site.yml': '[]', 'inventories/prod/hosts': '' });
  expect(await refusalOf(pin({ path: 'site.yml', ...keys }))).toContain(words);
});

test('an ansible.cfg beside muster.yaml is neither stored nor passed over in silence', async () => {
  const { folder, pin } = shop({ 'app/site.yml': '[]' });
  writeTree(folder, { 'ansible.cfg': '' });
  expect(await refusalOf(pin({ path: 'app/site.yml' }))).toMatch(/is beside muster\.yaml.*project: app$/);
  expect(await pin({ path: 'app/site.yml', project: 'app' })).toMatchObject({ folder: 'sources/stacks/shop/app' });
});
