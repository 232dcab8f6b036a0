import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { execa } from 'execa';
import Handlebars from 'handlebars';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../src/lib/package-root.ts';
import { AWS_ACCOUNT } from '../src/sandbox/moto.ts';
import { KINDS } from '../src/stacks/kinds/kinds.ts';
import { readStack } from '../src/stacks/stack-file.ts';
import { edited, FULL } from './config/files.ts';

const read = (...path) => readFileSync(packagePath(...path), 'utf8');

/** What an editor would underline in a text, by the dotted path of each place. */
function editorFor(name) {
  const ajv = addFormats(new Ajv({ allErrors: true, allowUnionTypes: true, strictTypes: true }));
  const validate = ajv.compile(JSON.parse(read('schemas', `${name}.schema.json`)));
  return (text) => {
    validate(parse(text, { merge: true }));
    return (validate.errors ?? []).map(({ instancePath, params }) =>
      [...instancePath.split('/'), params.additionalProperty ?? params.missingProperty].filter(Boolean).join('.'),
    );
  };
}

test('the schemas are current', async () => {
  const { stderr } = await execa(process.execPath, [packagePath('scripts/write-schemas.js'), '--check']);
  expect(stderr).toBe('');
});

describe('muster.yaml', () => {
  const underlined = editorFor('muster');

  test("every section is accepted, and so is the sandbox's file", () => {
    const ports = { redis: 6379, join: 8090, ssh: 2222, aws: 5000, web: 8092 };
    const render = Handlebars.compile(read('templates/sandbox/muster.yaml.hbs'), { noEscape: true });
    expect(underlined(FULL)).toEqual([]);
    expect(underlined(render({ ports, aws: AWS_ACCOUNT, user: 'Dev', localCloud: '/data' }))).toEqual([]);
  });

  test.each([
    ['approvals: 2', 'approvals: "2"'],
    ['selfApproval: false', 'selfApproval: no'],
    ['approvalExpiry: 30m', 'approvalExpiry: 2 Days'],
    ['sizes: [small, medium]', 'sizes: small'],
    ['  concurrency: 2\n', ''],
    ['description: The web tier', 'sshKeys: |\n      ssh-ed25519 AAAA dev'],
  ])('%j may be written %j', (from, to) => {
    expect(underlined(edited(from, to).text)).toEqual([]);
  });

  test.each([
    ['logLevel: warn', 'loglevel: warn', 'loglevel'],
    ['    ssh:', '    shh:', 'brokers.prod.shh'],
    ['    brokers: [prod]', '    broker: [prod]', 'roles.0.broker'],
    ['approvals: 2', 'approvals: true', 'policy.approvals'],
    ['selfApproval: false', 'selfApproval: never', 'policy.selfApproval'],
    ['wait: 90s', 'wait: 90', 'brokers.prod.ssh.wait'],
    ['    - eu-west-1\n', '', 'policy.regions'],
    ['key: { env: MUSTER_KEY }', 'key: in-the-clear', 'encryption.key'],
  ])('%j is underlined when written %j', (from, to, place) => {
    expect(underlined(edited(from, to).text)).toContain(place);
  });
});

describe('stack.yaml', () => {
  const underlined = editorFor('stack');
  const STACK = read('test/stacks/every-kind.yaml');

  test('a node of every kind is accepted, by the editor as by Muster', () => {
    const { nodes } = readStack(packagePath('test/stacks/every-kind.yaml'));
    expect(new Set(nodes.map(({ kind }) => kind))).toEqual(new Set(KINDS));
    expect(underlined(STACK)).toEqual([]);
  });

  test.each([
    ['outputs:', 'output:', 'output'],
    ['secret: true', 'secrets: true', 'inputs.password.secrets'],
    ['type: integer', 'type: int', 'inputs.machines.type'],
    ['terraform: ./network', 'terrafrom: ./network', 'nodes.network.terraform'],
    ['retries: 2', 'retry: 2', 'nodes.tune.steps.1.retry'],
    ['hosts: web', 'host: web', 'nodes.site.host'],
    ['depends_on: queue', 'arm: ./site.json', 'nodes.site.arm'],
  ])('%j is underlined when written %j', (from, to, place) => {
    expect(underlined(edited(from, to, STACK).text)).toContain(place);
  });
});

test('a module type is accepted, and a mistyped key in it is underlined', () => {
  const underlined = editorFor('module');
  const type = 'source: ./db\nversion: 1.2\ninputs: { gb: { type: integer, default: 20 } }\nfixed:\noutputs: host\n';
  expect(underlined(type)).toEqual([]);
  expect(underlined(edited('fixed', 'fixd', type).text)).toEqual(['fixd']);
});

describe('a mapper', () => {
  const underlined = editorFor('mapper');

  test.each(readdirSync(packagePath('templates/mappers')))('%s is accepted', (file) => {
    expect(underlined(read('templates/mappers', file))).toEqual([]);
  });

  test('a mistyped key is underlined', () => {
    expect(underlined('aws_sqs_queue: { kind: queue, feilds: { url: url } }')).toEqual(['aws_sqs_queue.feilds']);
  });
});
