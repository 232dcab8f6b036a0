import { expect, test } from 'vitest';
import { digestOf } from '../../src/runs/proposal.ts';
import { revision as stored } from '../../src/stacks/revision.ts';
import { compiledOn } from './on-brokers.ts';

const ECHO = 'variable "value" { default = "" }\noutput "id" { value = var.value }\n';
const FILES = {
  'stacks/shop/echo/main.tf': ECHO,
  'stacks/shop/stack.yaml': `nodes:
  net: { terraform: ./echo }
  db: { terraform: ./echo, inputs: { value: "\${{ nodes.net.id }}" } }
  metrics: { stack: metrics, depends_on: db }
`,
  'stacks/metrics/echo/main.tf': ECHO,
  'stacks/metrics/stack.yaml': `nodes:
  store: { terraform: ./echo }
  graphs: { terraform: ./echo, inputs: { value: "\${{ nodes.store.id }}" } }
`,
};

test("a revision keeps its nodes' wiring, within components too, and its digest leaves the wiring out", async () => {
  const revision = stored.parse((await compiledOn({ aws: { cloud: 'aws' } }, FILES)).revision);
  const { edges, ...older } = revision;
  expect(edges).toEqual([
    { from: 'net', to: 'db', via: 'id' },
    { from: 'db', to: 'metrics', via: 'depends_on' },
    { from: 'metrics.store', to: 'metrics.graphs', via: 'id' },
  ]);
  expect(digestOf(revision)).toBe(digestOf(stored.parse(older)));
});
