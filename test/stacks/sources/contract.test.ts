import { expect, test } from 'vitest';
import { refusalOf, team } from './support.ts';

function moduleOf(files, engine = 'terraform') {
  const { folder, vendor } = team(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`net/${name}`, text])),
  );
  return vendor({ engine: { name: engine } }).module({ source: './net' }, folder);
}
const contractOf = async (...args) => (await moduleOf(...args)).contract;

test('variables and outputs are read from every kind of file, with overrides last', async () => {
  const { variables, outputs } = await contractOf({
    'a_override.tf': 'variable "size" { default = 2 }',
    'main.tf': `
      # variable "commented" {}
      variable "size" { type = number }
      variable "anything" { type = any }
      variable "subnet" { default = null }
      variable "rules" {
        type = list(object({ port = number, note = optional(string, "}") }))
        description = <<-TEXT
          variable "quoted" {}
        TEXT
        validation {
          condition     = length(var.rules) > 0
          error_message = "Give one."
        }
      }
      output "password" {
        value     = "x"
        sensitive = true
      }`,
    'more.tf.json': JSON.stringify({
      variable: { '//': 'a comment', tags: { type: 'map(string)', default: { team: 'ops' }, sensitive: true } },
      output: [{ id: { value: 'x', description: 'Its id' } }],
    }),
  });
  expect(variables).toEqual({
    size: { type: 'number', required: false, default: 2, sensitive: false },
    anything: { required: true, sensitive: false },
    subnet: { required: false, default: null, sensitive: false },
    rules: { type: 'list', required: true, sensitive: false, description: 'variable "quoted" {}' },
    tags: { type: 'map', required: false, default: { team: 'ops' }, sensitive: true },
  });
  expect(outputs).toEqual({ password: { sensitive: true }, id: { sensitive: false, description: 'Its id' } });
});

test('each engine reads its own files', async () => {
  const files = { 'main.tf': 'variable "a" {}', 'main.tofu': 'variable "b" {}', 'other.tf': 'variable "c" {}' };
  expect(Object.keys((await contractOf(files)).variables)).toEqual(['a', 'c']);
  expect(Object.keys((await contractOf(files, 'opentofu')).variables)).toEqual(['b', 'c']);
  expect(await refusalOf(moduleOf({ 'main.tofu': '' }))).toMatch('Set terraform.engine to opentofu');
  expect(await refusalOf(moduleOf({ 'README.md': '' }))).toMatch('net has no Terraform files.');
});

test('providers are those that it or its children declare or imply', async () => {
  const contract = await contractOf({
    'main.tf': `
      terraform {
        required_providers {
          amazon = { source = "hashicorp/aws", configuration_aliases = [amazon.west] }
          tls    = "~> 4.0"
        }
      }
      provider "amazon" { alias = "east" }
      resource "aws_vpc" "main" { provider = amazon.west }
      resource "terraform_data" "note" {}
      module "child" { source = "./child" }`,
    'child/main.tf': 'data "http" "page" {}\nresource "google_project" "p" { provider = google-beta }',
  });
  expect(contract).toMatchObject({
    providers: ['aws', 'google-beta', 'http', 'tls'],
    providerAliases: ['amazon.west'],
    ownProviders: false,
    callsRemote: false,
  });
});

test("a child's own provider and its remote module count as its parent's", async () => {
  const contract = await contractOf({
    'main.tf': 'module "child" { source = "./child" }',
    'child/main.tf': 'provider "azurerm" {\n features {}\n}\nmodule "far" { source = "team/net/aws" }',
  });
  expect(contract).toMatchObject({ providers: ['azurerm'], ownProviders: true, callsRemote: true });
});

test('a syntax error names its file and line', async () => {
  expect(await refusalOf(moduleOf({ 'main.tf': '\nvariable "a" {\n  type = = 1\n}' }))).toMatch(
    /^net\/main.tf:3: Invalid/,
  );
  expect(await refusalOf(moduleOf({ 'a.tf.json': '{\n"variable": {}\n"output": {}}' }))).toMatch(/^net\/a.tf.json:3: /);
});
