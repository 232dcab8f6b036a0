import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { openCheck } from '../../src/features/drift/scheduled-checks.ts';
import { faultInstallation } from '../faults/installation.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { rawValues, stopAll, wrapEngine } from '../safety/support.ts';
import { zipOf } from '../stacks/sources/support.ts';
import { eventually } from '../support/installation.ts';
import { providerMirror } from '../support/providers.ts';
import { listen } from '../support/slack/loopback.ts';

const site = faultInstallation({ lease: '30s' });
let mirror: string;
beforeAll(async () => {
  mirror = await providerMirror([
    { name: 'local', source: 'hashicorp/local', version: '2.9.0' },
    { name: 'external', source: 'hashicorp/external', version: '2.4.0' },
  ]);
});

let current: unknown;
/** Leaves one worker running, whose `worker.folder` is on this disk. */
async function moveTo(disk: string, binary?: string) {
  if (current) await stopAll(current);
  current = await site.worker({ disk, terraform: { providerMirror: mirror, binary } });
}
const writeStack = (name, files) =>
  writeInto(join(site.dir, 'stacks', name), {
    'stack.yaml': `{ inputs: { n: { default: a } }, nodes: { m: { terraform: ./m, inputs: { n: "\${{ inputs.n }}" } } } }`,
    ...files,
  });
const plannedBy = async (run) => (await site.run(run)).plan.items.map(({ resource }) => resource);
const filesOn = (disk) =>
  readdirSync(join(site.dir, `disk-${disk}`), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));

test('absolute paths, and the files that plans and applies make, follow a deployment from worker to worker', async () => {
  const seen = join(site.dir, 'seen');
  writeStack('site', {
    'm/page.txt': 'page',
    'm/hosts.ini': 'a placeholder',
    'm/build.sh': `for to in "$1/built" .terraform/tmp; do mkdir -p "$to"; echo " $2" >"$to/file"; done
      chmod 644 "$1/built/file"; echo {}`,
    'm/main.tf': `
      variable "n" {}
      data "external" "build" { program = ["sh", "\${path.module}/build.sh", path.module, var.n] }
      resource "terraform_data" "paths" { triggers_replace = [abspath(path.module), path.cwd, pathexpand("~")] }
      resource "terraform_data" "upload" {
        triggers_replace = var.n
        input            = abspath(path.module)
        provisioner "local-exec" {
          command = "cd /; (cat \${self.input}/page.txt \${self.input}/built/file \${path.cwd}/.terraform/tmp/file; stat -c %a \${self.input}/built/file) >${seen}"
        }
      }
      resource "local_sensitive_file" "key" {
        filename = "\${path.module}/out/key.pem"
        content  = "key-of-\${terraform_data.paths.id}"
      }
      resource "local_file" "others" {
        for_each = toset(["\${path.module}/hosts.ini", pathexpand("~/.kube/config"), ".terraform/note"])
        filename = each.key
        content  = "[web]"
      }`,
  });
  await moveTo('b');
  const preview = await site.expectSaid('deploy site stack=site preview=true', 'succeeded');
  await moveTo('a');
  await site.expectSaid(`apply ${preview.run}`, 'succeeded');
  const { run } = await site.expectSaid('deploy site n=b', 'awaiting-approval');
  expect(await plannedBy(run)).toEqual([expect.stringContaining('upload')]);

  await moveTo('b');
  await site.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(readFileSync(seen, 'utf8')).toBe('page b\n b\n644\n');
  expect((await site.expectSaid('drift check site', 'succeeded')).data.findings).toEqual([]);

  const stored = (await rawValues(site)).map(({ value }) => value);
  expect([...stored, ...filesOn('a'), ...filesOn('b')].join()).not.toContain('key-of-');
  const { id } = await site.services.deployments.get('site');
  expect(lstatSync(`/tmp/muster-${id}`, { throwIfNoEntry: false })).toBeUndefined();

  // A new version of a source file is not hidden by what an apply wrote over the old one.
  writeStack('site', { 'm/hosts.ini': 'edited' });
  expect((await site.expectSaid('deploy site', 'succeeded')).text).toContain('1 created');
  expect((await site.expectSaid('drift check site', 'succeeded')).data.findings).toEqual([]);

  await site.approved('destroy site');
  expect(await site.services.deployments.madeFiles.get(id)).toBeUndefined();
});

test('a root folder keeps what an apply wrote into a fetched module, but no code that a script wrote', async () => {
  const zip = zipOf({
    'main.tf': `
      variable "n" {}
      resource "local_file" "note" {
        filename = abspath("\${path.module}/note")
        content  = var.n
      }`,
  });
  const server = createServer((_, response) => response.end(zip));
  onTestFinished(() => void server.close());
  writeStack('root', {
    'm/main.tf': `
      variable "n" {}
      module "notes" {
        source = "http://127.0.0.1:${await listen(server)}/notes.zip"
        n      = var.n
      }
      resource "terraform_data" "named" {
        provisioner "local-exec" { command = "echo not Terraform >stray.tf" }
        lifecycle {
          precondition {
            condition     = basename(path.cwd) == "m"
            error_message = path.cwd
          }
        }
      }`,
  });
  await moveTo('a');
  await site.expectSaid('deploy root stack=root', 'succeeded');
  await site.approved('deploy root n=b');
  expect((await site.expectSaid('drift check root', 'succeeded')).data.findings).toEqual([]);
});

test("a scheduled check gives the stable path up to a person's run, and is due again", async () => {
  const hold = join(site.dir, 'hold');
  writeStack('slow', {
    'm/main.tf': `
      variable "n" {}
      data "external" "wait" {
        program = ["sh", "-c", "if mv ${hold} ${hold}.taken; then sleep 600; fi; echo {}"]
      }
      resource "terraform_data" "paths" { triggers_replace = path.cwd }`,
  });
  await moveTo('a');
  await site.expectSaid('deploy slow stack=slow', 'succeeded');
  writeFileSync(hold, '');
  await openCheck(site.services, 'slow');
  await eventually(() => expect(existsSync(`${hold}.taken`)).toBe(true));
  const [check] = await site.services.runs.unfinished('slow');

  expect(await plannedBy((await site.expectSaid('deploy slow preview=true', 'succeeded')).run)).toEqual([]);
  await eventually(async () => expect((await site.run(check.id)).status).toBe('superseded'));
  const { store } = site.services;
  expect(await store.redis.list('ZRANGE', store.key('checks-due'), 0, -1)).toEqual(['slow']);

  const link = `/tmp/muster-${(await site.services.deployments.get('slow')).id}`;
  writeFileSync(link, 'in the way');
  const { text } = await site.expectSaid('deploy slow', 'failed').finally(() => rmSync(link));
  expect(text).toContain(`cannot make the link ${link}`);
});

test('a card lists the changes while the plan is being read, and a large plan is applied with more at once', async () => {
  const [hold, calls] = [join(site.dir, 'hold-show'), join(site.dir, 'calls')];
  writeStack('wide', {
    'm/main.tf': `
      variable "n" {}
      resource "terraform_data" "many" { count = 11 }
      resource "local_sensitive_file" "token" {
        for_each = toset(["secret-by-schema"])
        filename = "token"
        content  = each.key
      }`,
  });
  writeFileSync(hold, '');
  const wait = `while [ "$1" = show ] && [ -e ${hold} ]; do sleep 0.05; done`;
  await moveTo('a', wrapEngine(site, 'terraform', `echo "$@" >>${calls}; ${wait}`));
  const run = await site.begin('deploy wide stack=wide');
  await site.untilCard(run, 'Found so far: 12 to create');
  const { text } = await site.card(run);
  expect(text).toMatch(/create module\.m\.local_sensitive_file\.token\[…\].*many\[10\]/s);
  expect(text).not.toContain('secret-by-schema');

  rmSync(hold);
  expect((await site.outcome(run)).status).toBe('succeeded');
  expect(readFileSync(calls, 'utf8')).toContain('apply -json -parallelism=12 ');
});
