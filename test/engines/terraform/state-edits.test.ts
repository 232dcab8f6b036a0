import { expect, test } from 'vitest';
import { editInstances } from '../../../src/engines/terraform/state-edits.ts';
import { mapInstances } from '../../../src/features/recovery/draft.ts';

const STATE = `{ "serial": 1, "resources": [{ "mode": "managed", "type": "queue", "name": "jobs",
  "instances": [{ "attributes": { "number": 9007199254740993, "ratio": 0.1 } }] }] }`;

test.for([
  ['an edit', () => editInstances(STATE, ({ attributes }) => ({ ...attributes, edited: true }))],
  ["recovery's edit", () => mapInstances(STATE, (_, instance) => instance)],
])('%s keeps every digit of a number that JavaScript would round', ([, rewrite]) => {
  expect(rewrite()).toMatch(/"number": 9007199254740993,\s+"ratio": 0\.1\b/s);
});

test('an edit raises the serial', () => {
  expect(JSON.parse(editInstances(STATE, ({ attributes }) => ({ ...attributes, edited: true }))).serial).toBe(2);
});
