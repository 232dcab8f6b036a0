import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { loadCloud } from '../../src/clouds/catalog.ts';
import { accessOf, brokerEnvironment } from '../../src/clouds/credentials.ts';
import { mapValues } from '../../src/lib/objects.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { wrapEngine } from '../safety/support.ts';
import { install } from '../support/installation.ts';
import { plainTerraform } from '../support/plain-terraform.ts';
import { FOLDERS, type Folder } from './terraform-folders.ts';

const muster = await install({ roles: [], env: { PASSWORD: 'made-up-passw0rd' } });
afterAll(() => muster.stop());

// The worker's Terraform keeps a copy of the last plan that it showed, which is the plan that the gate read.
const shown = join(muster.dir, 'shown.json');
const keepPlan = `case " $* " in *" show "*) terraform "$@" > ${shown} && exec cat ${shown}; exit 1;; esac`;
muster.edit((settings) => {
  settings.terraform.binary = wrapEngine(muster, 'terraform', keepPlan);
  settings.secrets = { password: { env: 'PASSWORD' } };
});
await muster.serve();

/** What a plan does, without the ids that `terraform_data` draws at random. */
function essenceOf(json: string) {
  const plan = JSON.parse(json.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'ID'));
  const { resource_changes: resources, output_changes: outputs, checks, variables } = plan;
  return { resources, outputs, checks, variables: Object.keys(variables ?? {}) };
}

function write(folder: string, files: Folder['files']) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (typeof content === 'string') writeFileSync(join(folder, path), content);
    else symlinkSync(content.linkTo, join(folder, path));
  }
}

/** What a team's CI would export for the account of the broker `aws`. */
function awsEnvironment() {
  const config = muster.services.config();
  const { env } = brokerEnvironment(config, 'aws', accessOf(loadCloud(config.folder, 'aws')), {});
  return { ...env, AWS_REGION: config.brokers.aws.settings.region };
}

async function underTerraform(name: string, { root = '', workspace, flags = [], onAws }: Folder, files, isFirst) {
  const repository = join(muster.dir, 'plain', name);
  write(repository, files);
  const terraform = plainTerraform(muster, join(repository, root), onAws ? awsEnvironment() : {});
  await terraform('init');
  if (workspace && isFirst) await terraform('workspace', 'new', workspace);
  await terraform('plan', '-out=tfplan', ...flags);
  const plan = essenceOf(await terraform('show', '-json', 'tfplan'));
  if (onAws) return { plan, outputs: {} };
  await terraform('apply', 'tfplan');
  const outputs = JSON.parse(await terraform('output', '-json'));
  return { plan, outputs: mapValues(outputs, ({ value, sensitive }) => (sensitive ? '(sensitive)' : value)) };
}

async function underMuster(name: string, { root = '', node, inGit, onAws }: Folder, files, outputs: string[]) {
  const repository = join(muster.dir, inGit ? 'repositories' : 'stacks', name, 'repository');
  write(repository, files);
  const git = (...args) => execa('git', ['-c', 'user.name=a', '-c', 'user.email=a@a', ...args], { cwd: repository });
  if (inGit) for (const args of ['init -b main', 'add .', 'commit -m next']) await git(...args.split(' '));
  const terraform = inGit ? `git::file://${repository}//${root}?ref=main` : `./repository/${root}`;
  const stack = {
    broker: onAws ? 'aws' : 'local',
    nodes: { main: { terraform, ...node } },
    outputs: Object.fromEntries(outputs.map((output) => [output, '<<main'])),
  };
  writeInto(muster.dir, { [`stacks/${name}/stack.yaml`]: JSON.stringify(stack) });

  rmSync(shown, { force: true });
  let answer = await muster.say(`deploy ${name} stack=${name} preview=${Boolean(onAws)}`);
  if (answer.status === 'awaiting-approval') answer = await muster.say(`approve ${answer.run}`, { as: 'lead' });
  expect(answer.status, answer.text).toBe('succeeded');
  const plan = essenceOf(readFileSync(shown, 'utf8'));
  return { plan, outputs: onAws ? {} : (await muster.say(`outputs ${name}`)).data.outputs };
}

async function expectParity(name: string, folder: Folder) {
  for (const files of folder.next ? [folder.files, folder.next] : [folder.files]) {
    const plain = await underTerraform(name, folder, files, files === folder.files);
    expect(plain.plan.resources.some(({ change }) => change.actions[0] !== 'no-op')).toBe(true);
    expect(await underMuster(name, folder, files, Object.keys(plain.outputs))).toEqual(plain);
  }
}

test.each(Object.entries(FOLDERS))('%s does under Muster what it does under Terraform', expectParity);

test.each([
  ['other-addresses', { ...FOLDERS['nothing-says-root'], node: { inputs: { name: 'solo' } } }],
  ['other-values', { ...FOLDERS['nothing-says-root'], flags: ['-var=name=other'] }],
])('the comparison notices %s', async (name, folder) => {
  await expect(expectParity(name, folder)).rejects.toThrow(/to deeply equal/);
});
