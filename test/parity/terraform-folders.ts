/** A repository, and how a team runs it with plain Terraform and with Muster. */
export interface Folder {
  files: Record<string, string | { linkTo: string }>;
  /** The root within the repository. */
  root?: string;
  /** The files that a second commit changes, after the first has been applied. */
  next?: Record<string, string>;
  workspace?: string;
  /** For `terraform plan`. */
  flags?: string[];
  /** The node's keys that stand for the workspace and the flags. */
  node?: Record<string, unknown>;
  /** Muster fetches it from git, and not from its configuration folder. */
  inGit?: boolean;
  /** It is only planned, since both runs would share one account. */
  onAws?: boolean;
}

const BACKEND = 'terraform {\n  backend "local" {}\n}\n';
const LOCK = '# This file is maintained automatically by "terraform init".\n';

const SERVICE = `
variable "name" { type = string }
variable "replicas" { default = 1 }
resource "terraform_data" "replica" {
  count = var.replicas
  input = { name = "\${var.name}-\${count.index}", module = path.module, root = path.root }
}
output "names" { value = terraform_data.replica[*].output.name }
`;

/** Declares variables, and keeps their values in a resource and an output. */
const keeping = (...names: string[]) => `
${names.map((name) => `variable "${name}" { default = "default" }`).join('\n')}
resource "terraform_data" "values" {
  input = { ${names.map((name) => `${name} = var.${name}`).join(', ')} }
}
output "values" { value = terraform_data.values.output }
`;
const setting = (value: string, ...names: string[]) => names.map((name) => `${name} = "${value}"\n`).join('');

export const FOLDERS: Record<string, Folder> = {
  'envs-and-modules': {
    root: 'envs/prod',
    files: {
      'envs/prod/backend.tf': BACKEND,
      'envs/prod/main.tf': `
        module "api" {
          source   = "../../modules/service"
          name     = "api"
          replicas = 2
        }
        output "api" { value = module.api.names }`,
      'envs/staging/main.tf': 'resource "terraform_data" "other" {}',
      'modules/service/main.tf': SERVICE,
    },
  },

  'monorepo-in-git': {
    inGit: true,
    root: 'infra/live/eu/app',
    flags: ['-var-file=../../common.tfvars', '-var-file=../region.tfvars'],
    node: { varFiles: ['../../common.tfvars', '../region.tfvars'] },
    files: {
      'infra/live/common.tfvars': setting('common', 'team', 'region'),
      'infra/live/eu/region.tfvars': setting('eu', 'region'),
      'infra/live/eu/app/main.tf': `${keeping('team', 'region')}
        module "app" {
          source = "../../../modules/service"
          name   = jsondecode(file("../../../../app/package.json")).name
        }`,
      'infra/modules/service/main.tf': SERVICE,
      'app/package.json': '{ "name": "shop" }',
    },
    next: { 'app/package.json': '{ "name": "store" }' },
  },

  'variable-precedence': {
    flags: ['-var-file=vars/z.tfvars', '-var-file=vars/a.tfvars.json', '-var=g=input'],
    node: { varFiles: ['vars/z.tfvars', 'vars/a.tfvars.json'], inputs: { g: 'input' } },
    files: {
      'main.tf': keeping(...'abcdefgh'),
      'terraform.tfvars': setting('tfvars', ...'abcdefg'),
      'terraform.tfvars.json': JSON.stringify(Object.fromEntries([...'bcdefg'].map((name) => [name, 'json']))),
      'a.auto.tfvars': setting('first auto', ...'cdefg'),
      'zzzz.auto.tfvars': setting('last auto', ...'defg'),
      'vars/z.tfvars': setting('first file', ...'efg', 'undeclared'),
      'vars/a.tfvars.json': '{ "f": "last file", "g": "last file" }',
    },
  },

  'settings-by-workspace': {
    workspace: 'staging',
    node: { workspace: 'staging' },
    files: {
      'main.tf': `
        locals { sizes = { default = 0, staging = 1, prod = 3 } }
        resource "terraform_data" "web" {
          count = local.sizes[terraform.workspace]
          input = "web-\${terraform.workspace}"
        }
        output "web" { value = terraform_data.web[*].output }`,
    },
    next: { 'more.tf': 'resource "terraform_data" "cache" { input = terraform.workspace }' },
  },

  'workspace-and-var-file': {
    root: 'terraform',
    workspace: 'prod',
    flags: ['-var-file=../config/prod.vars'],
    node: { workspace: 'prod', varFiles: '../config/prod.vars' },
    files: {
      'config/prod.vars': 'zones = { a = 1, b = 2 }\nmotd = <<-EOT\n  $${literal} ${1 + 1}\nEOT\n',
      'terraform/main.tf': `
        variable "zones" { type = map(number) }
        variable "motd" {}
        resource "terraform_data" "zone" {
          for_each         = var.zones
          triggers_replace = [terraform.workspace, each.value, var.motd]
        }
        output "motd" { value = var.motd }`,
    },
  },

  'templates-and-paths': {
    files: {
      'main.tf': `
        resource "terraform_data" "policy" {
          for_each = fileset(path.root, "policies/*.json")
          input    = { text = file(each.key), hash = filesha256("\${path.module}/\${each.key}") }
        }
        module "boot" { source = "./modules/boot" }
        output "script" { value = module.boot.script }`,
      'modules/boot/main.tf':
        'output "script" { value = templatefile("${path.root}/templates/boot.tftpl", { from = path.module }) }',
      'templates/boot.tftpl': '#!/bin/sh\necho ${from}\n',
      'policies/read.json': '{ "Action": "read" }',
      'policies/write.json': '{ "Action": "write" }',
    },
  },

  'driven-by-yaml': {
    root: 'stacks/teams',
    files: {
      'data/teams.yaml': 'web: { members: [ana, bo] }\ndata: { members: [chen] }\n',
      'stacks/teams/main.tf': `
        locals { teams = yamldecode(file("../../data/teams.yaml")) }
        resource "terraform_data" "team" {
          for_each = local.teams
          input    = each.value.members
        }
        output "teams" { value = keys(local.teams) }`,
    },
    next: { 'data/teams.yaml': 'web: { members: [ana] }\nops: { members: [dee] }\n' },
  },

  'import-blocks': {
    files: {
      'imports.tf': `
        import {
          to = terraform_data.legacy
          id = "legacy-1"
        }
        import {
          for_each = ["old-a", "old-b"]
          to       = module.api.terraform_data.replica[each.key]
          id       = each.value
        }`,
      'main.tf': `
        resource "terraform_data" "legacy" {}
        module "api" {
          source   = "./service"
          name     = "api"
          replicas = 2
        }
        output "legacy" { value = terraform_data.legacy.id }`,
      'service/main.tf': SERVICE,
    },
  },

  'moved-blocks': {
    files: {
      '.terraform.lock.hcl': LOCK,
      'main.tf': 'resource "terraform_data" "web" { count = 2 }\nresource "terraform_data" "db" {}',
      'db/main.tf': 'resource "terraform_data" "this" {}',
    },
    next: {
      'main.tf': `
        resource "terraform_data" "web" { for_each = toset(["blue"]) }
        module "db" { source = "./db" }
        moved {
          from = terraform_data.web[0]
          to   = terraform_data.web["blue"]
        }
        moved {
          from = terraform_data.db
          to   = module.db.terraform_data.this
        }`,
    },
  },

  'removed-blocks': {
    files: {
      'backend.tf': BACKEND,
      'main.tf': 'resource "terraform_data" "handed_over" {}\nresource "terraform_data" "dropped" {}',
    },
    next: {
      'main.tf': `
        removed {
          from = terraform_data.handed_over
          lifecycle { destroy = false }
        }`,
    },
  },

  'checks-and-conditions': {
    files: {
      'terraform.tfvars': 'replicas = 1',
      'main.tf': `
        variable "replicas" {
          type = number
          validation {
            condition     = var.replicas > 0
            error_message = "At least one."
          }
        }
        resource "terraform_data" "web" {
          input = var.replicas
          lifecycle {
            postcondition {
              condition     = self.input < 10
              error_message = "Too many."
            }
          }
        }
        check "redundant" {
          assert {
            condition     = var.replicas > 1
            error_message = "One replica is not redundant."
          }
        }`,
    },
  },

  'override-files': {
    files: {
      'main.tf': keeping('size', 'tier'),
      'override.tf': 'variable "size" { default = "large" }\nvariable "tier" { default = "silver" }',
      'zzzz_override.tf': `
        variable "tier" { default = "gold" }
        terraform {
          backend "local" { path = "elsewhere.tfstate" }
        }`,
    },
    next: { 'override.tf': 'variable "size" { default = "small" }' },
  },

  'generated-json': {
    root: 'cdktf.out/stacks/app',
    files: {
      'cdktf.out/stacks/app/cdk.tf.json': JSON.stringify({
        '//': { metadata: { stackName: 'app' } },
        terraform: { backend: { local: { path: 'terraform.app.tfstate' } } },
        resource: { terraform_data: { bucket_1A2B: { '//': 'generated', input: '${upper("logs")}' } } },
        output: { bucket: { value: '${terraform_data.bucket_1A2B.output}' } },
      }),
    },
  },

  'names-that-muster-uses': {
    files: {
      'providers.tf': 'provider "terraform" {}\nlocals { muster_shared = "ours" }',
      'backend.tf.json': '{ "locals": { "from_json": "kept" } }',
      'terraform.tfvars.json': '{ "muster": "our value" }',
      'main.tf': `${keeping('muster')}output "locals" { value = [local.muster_shared, local.from_json] }`,
    },
  },

  'shared-files-by-link': {
    root: 'envs/dev',
    files: {
      'shared/main.tf': keeping('owner', 'env'),
      'shared/common.tfvars': setting('platform', 'owner', 'env'),
      'envs/dev/main.tf': { linkTo: '../../shared/main.tf' },
      'envs/dev/common.auto.tfvars': { linkTo: '../../shared/common.tfvars' },
      'envs/dev/env.auto.tfvars': setting('dev', 'env'),
    },
  },

  'nested-modules': {
    root: 'live',
    files: {
      'live/.terraform.lock.hcl': LOCK,
      'live/main.tf': `
        module "main" {
          source   = "../modules/region"
          for_each = toset(["eu", "us"])
          region   = each.key
        }
        output "names" { value = { for region, one in module.main : region => one.names } }`,
      'modules/region/terraform.tfvars': 'region = "never read"',
      'modules/region/main.tf': `
        variable "region" {}
        module "service" {
          source = "../service"
          name   = var.region
        }
        output "names" { value = module.service.names }`,
      'modules/service/main.tf': SERVICE,
    },
  },

  'typed-and-secret-values': {
    flags: ['-var=password=made-up-passw0rd', '-var=ports=[80,443]', '-var=site={name="${"$"}{x}"}', '-var=on=true'],
    node: { inputs: { password: '${{ secrets.password }}', ports: [80, 443], site: { name: '${x}' }, on: true } },
    files: {
      'terraform.tfvars': 'account = 123456789012345678901',
      'main.tf': `
        variable "password" { sensitive = true }
        variable "ports" { type = set(number) }
        variable "site" { type = object({ name = string, tls = optional(bool, true) }) }
        variable "on" { type = bool }
        variable "account" { type = number }
        resource "terraform_data" "all" {
          triggers_replace = [var.password, var.ports, var.site, var.on, tostring(var.account)]
        }
        output "site" { value = var.site }
        output "password" {
          value     = var.password
          sensitive = true
        }`,
    },
  },

  'lifecycle-rules': {
    files: {
      'release.auto.tfvars': 'release = 1',
      'main.tf': `
        variable "release" {}
        resource "terraform_data" "release" { input = var.release }
        resource "terraform_data" "web" {
          lifecycle {
            create_before_destroy = true
            replace_triggered_by  = [terraform_data.release]
          }
        }
        resource "terraform_data" "db" {
          input = var.release
          lifecycle { ignore_changes = [input] }
        }
        output "db" { value = terraform_data.db.output }`,
    },
    next: { 'release.auto.tfvars': 'release = 2' },
  },

  'layers-by-remote-state': {
    root: '20-app',
    files: {
      '10-network/published.json': JSON.stringify({
        ...{ version: 4, terraform_version: '1.5.7', serial: 1, lineage: 'network', resources: [] },
        outputs: { subnet: { value: 'subnet-1', type: 'string' } },
      }),
      '20-app/main.tf': `${BACKEND}
        data "terraform_remote_state" "network" {
          backend = "local"
          config  = { path = "../10-network/published.json" }
        }
        resource "terraform_data" "app" { input = data.terraform_remote_state.network.outputs.subnet }
        output "subnet" { value = terraform_data.app.output }`,
    },
  },

  'saved-on-windows': {
    root: 'My Infra',
    flags: ['-var-file=Env Files/prod.tfvars'],
    node: { varFiles: ['Env Files/prod.tfvars'] },
    files: {
      'My Infra/Main.tf': `\ufeff${keeping('city', 'text').replaceAll('\n', '\r\n')}`,
      'My Infra/Env Files/prod.tfvars': '\ufeffcity = "Zürich"\r\ntext = <<EOT\r\ntwo\r\nlines\r\nEOT\r\n',
    },
  },

  'nothing-says-root': {
    node: { root: true, inputs: { name: 'solo' } },
    flags: ['-var=name=solo'],
    files: { 'main.tf': keeping('name') },
  },

  'empty-provider-block': {
    onAws: true,
    files: { 'main.tf': 'provider "aws" {}\nresource "aws_sns_topic" "alerts" { name = "alerts" }' },
  },

  'provider-aliases': {
    onAws: true,
    files: {
      'versions.tf':
        'terraform {\n  required_providers {\n    aws = { source = "hashicorp/aws", version = ">= 5" }\n  }\n}',
      'providers.tf': `
        provider "aws" {
          default_tags { tags = { team = "web" } }
        }
        provider "aws" {
          alias  = "replica"
          region = "ap-south-1"
        }`,
      'main.tf': `
        resource "aws_sns_topic" "near" { name = "near" }
        module "far" {
          source    = "./topic"
          providers = { aws = aws.replica }
        }`,
      'topic/main.tf': 'resource "aws_sns_topic" "this" { name = "far" }',
    },
  },
};
