import { expect, test } from 'vitest';
import { diffText, maskDiff, moduleOf } from '../../src/runs/diffs.ts';
import { Masker } from '../../src/secrets/masker.ts';

function masked(secret, values, action = 'create') {
  const masker = new Masker();
  masker.add([secret]);
  const differences = Object.entries(values).map(([path, value]) => ({
    path,
    before: 'unset',
    after: JSON.stringify(value),
  }));
  const change = { action, address: 'terraform_data.db', type: 'terraform_data', forcedBy: [], differences };
  return maskDiff({ changes: [change], operations: [], power: [] }, masker.maskAll);
}

test('a secret of several lines is masked in a value, and its neighbours stay', () => {
  const secret = 'first-line-kq7Zr2\nsecond-line-vX9mPw';
  const text = diffText(masked(secret, { size: 'small', key: `use ${secret}`, zone: 'a' }));
  expect(text).not.toMatch(/kq7Zr2|vX9mPw/);
  expect(text).toContain('size = "small"');
  expect(text).toContain('zone = "a"');
});

test.each([
  ['a name and its value', 'password = "4821"', { password: '4821' }],
  ['two lines', 'a = 482\nb = 917', { a: 482, b: 917 }],
])('a secret that is spelt only by %s is masked', (_, secret, values) => {
  const [{ differences }] = masked(secret, { size: 'small', zone: 'a', ...values }).changes;
  expect(JSON.stringify(differences)).not.toMatch(/482|917/);
  expect(differences[0]).toEqual({ path: 'size', before: 'unset', after: '"small"' });
});

test('a secret that is the name of an action leaves the action readable', () => {
  expect(masked('update', { size: 'small' }, 'update').changes[0].action).toBe('update');
});

test.each([
  ['aws_instance.web["module.a.b"]', undefined],
  ['module.db["a.b"].module.disks[0].aws_ebs_volume.data', 'module.db.module.disks'],
])('the module of %s is %s', (address, module) => {
  expect(moduleOf(address)).toBe(module);
});
