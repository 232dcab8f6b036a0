// The benchmarks use this too, so it imports nothing of the test runner's.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { writeInto } from '../../features/lifecycle/stacks/support.ts';

export const EDGE_SECRETS = { EDGE_TOKEN: 'tok_5f1c9a7e3b8d4602aa91c7e5' };
export const SENSITIVE = 'kq7Zr2-vX9mPw4Ld8';
export const HOSTILE = '<img src=x onerror=alert(1)>';

const MODULE = `
variable "next" { type = bool }
variable "rules" { type = number }
variable "added" { type = number }
variable "token" { type = string }
variable "gate" { type = string }
variable "password" {
  default   = "${SENSITIVE}"
  sensitive = true
}

resource "terraform_data" "rule" {
  count = var.rules
  input = {
    port = 8000 + count.index
    cidr = var.next && count.index == 3 ? "0.0.0.0/0" : "10.0.0.0/8"
    tags = { team = var.next ? "platform" : "network" }
  }
}

resource "terraform_data" "database" {
  triggers_replace = var.next ? "postgres-16" : "postgres-15"
  input            = { password = var.password, url = "https://db.example/?key=\${nonsensitive(sensitive(var.token))}" }
}

resource "terraform_data" "bucket" {
  for_each = toset(var.next ? [] : ["invoices", "${HOSTILE}\\u202etxt"])
  input    = "${HOSTILE}\\u001b[31m\\u202e"
}

resource "terraform_data" "record" {
  count = var.next ? var.added : 0
  input = { name = "host-\${count.index}.example", ttl = 300, type = "A", tags = { team = "platform" } }
}

resource "terraform_data" "migration" {
  count = var.next && var.gate != "none" ? 1 : 0
  provisioner "local-exec" {
    quiet   = true
    command = "seq -f 'migrated table %g' 200; for step in 1 2; do until [ -e \${var.gate}$step ]; do sleep 0.1; done; seq -f \\"step $step row %g\\" 50; done"
  }
}
`;

/**
 * Adds the stack `edge`. Going to `next=true` deletes two buckets, replaces a database, changes a tag on every rule,
 * opens one rule to everyone and adds records. With `gate=PATH`, its apply waits for the files PATH1 and PATH2.
 * Workers need EDGE_SECRETS in their environment.
 */
export function addEdgeStack(muster) {
  muster.edit((settings) => {
    settings.secrets = { ...settings.secrets, token: { env: 'EDGE_TOKEN' } };
  });
  const inputs = {
    next: { type: 'boolean', default: false },
    rules: { type: 'number', default: 6 },
    added: { type: 'number', default: 1 },
    gate: { type: 'string', default: 'none' },
  };
  const passed = Object.fromEntries(Object.keys(inputs).map((name) => [name, `\${{ inputs.${name} }}`]));
  const nodes = { network: { terraform: './main', inputs: { ...passed, token: `\${{ secrets.token }}` } } };
  writeInto(join(muster.dir, 'stacks', 'edge'), {
    'stack.yaml': stringify({ version: '1.0.0', inputs, nodes }),
    'main/main.tf': MODULE,
  });
}
