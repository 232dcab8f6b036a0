import { expect, test } from 'vitest';
import { valuesOf } from '../../../src/web/api/deployment/lists.ts';

test.each([
  ['resized', 'size', 'size was "small", now "large"', '"small"', '"large"'],
  ['stopped', 'power', 'i-1 was running, now stopped', 'running', 'stopped'],
  ['retagged', 'tags.it was me', 'tags.it was me was unset, now "x"', 'unset', '"x"'],
  ['changed', 'note', 'note was "a \\", now b", now "c, now d"', '"a \\", now b"', '"c, now d"'],
  ['changed', 'key', 'key was (sensitive), now (sensitive)', '(sensitive)', '(sensitive)'],
  ['gone', undefined, 'i-1 no longer exists', 'exists', 'gone'],
  ['rules', 'rules', 'has a new rule: it was a, now b', null, null],
])('a %s finding about %s gives its two values', (kind, attribute, detail, expected, actual) => {
  expect(valuesOf({ kind, resource: 'web-1', attribute, detail })).toEqual({ expected, actual });
});
