import { randomBytes, randomInt } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { install } from '../support/installation.ts';
import { auditOf } from './support.ts';

const random = () => randomBytes(10).toString('hex');
const secrets = {
  token: random(),
  pin: String(randomInt(1e9, 2e9)),
  mapKey: `k${random()}9x9`,
  proxy: `${random()}#1`,
};
const proxy = `http://muster:${encodeURIComponent(secrets.proxy)}@127.0.0.1:1`;
const muster = await install({
  env: { TOKEN: secrets.token, PIN: secrets.pin, HTTPS_PROXY: proxy },
  configure: (settings) => Object.assign(settings, { secrets: { token: { env: 'TOKEN' }, pin: { env: 'PIN' } } }),
});
afterAll(() => muster.stop());

test("a secret is hidden as a key, as a number and in a proxy's address", async () => {
  writeInto(muster.dir, {
    'stacks/keys/stack.yaml': `
inputs: { n: { default: "1" } }
nodes:
  m:
    terraform: ./m
    inputs: { token: "\${{ secrets.token }}", pin: "\${{ secrets.pin }}", n: "\${{ inputs.n }}" }
  tell:
    steps:
      - local: { command: "echo ${encodeURIComponent(secrets.proxy)} '${secrets.proxy}'; false" }
        name: Tell
        on_failure: continue
outputs: { byKey: "\${{ nodes.m.by_key }}", pin: "\${{ nodes.m.pin }}" }
`,
    'stacks/keys/m/main.tf': `
      variable "token" {}
      variable "pin" {}
      variable "n" {}
      locals { token = nonsensitive(var.token) }
      resource "terraform_data" "vault" { input = sensitive({ "${secrets.mapKey}" = "admin" }) }
      resource "terraform_data" "copy" { input = { (local.token) = var.n, "${secrets.mapKey}" = var.n } }
      resource "terraform_data" "each" {
        for_each         = toset([local.token])
        triggers_replace = var.n
        lifecycle {
          precondition {
            condition     = terraform_data.copy.output[local.token] == "1"
            error_message = "No room for \${local.token}."
          }
        }
      }
      output "by_key" { value = { (local.token) = "owner" } }
      output "pin" { value = tonumber(nonsensitive(var.pin)) }`,
  });
  const answers = [await muster.expectSaid('deploy keys stack=keys', 'succeeded')];
  expect(answers[0].data.outputs).toEqual({ byKey: '(sensitive)', pin: '(sensitive)' });
  const asked = await muster.expectSaid('deploy keys n=2', 'awaiting-approval');
  expect(asked.text).toContain('each["[secret]"]');
  answers.push(asked, await muster.expectSaid(`approve ${asked.run}`, 'failed', { as: 'lead' }));
  for (const text of ['status keys', 'outputs keys', `logs ${answers[0].run}`, `logs ${asked.run}`])
    answers.push(await muster.expectSaid(text, 'succeeded'));
  expect(answers[3].text).toMatch(/Missing\W+module.m.terraform_data.each\["\[secret\]"\]/);

  const all = JSON.stringify([answers, await muster.messages(), await auditOf(muster), muster.processes[0].output]);
  for (const [name, secret] of Object.entries(secrets)) expect(all, name).not.toContain(secret.slice(1, 10));
});
