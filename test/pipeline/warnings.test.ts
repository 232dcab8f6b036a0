import { expect, test } from 'vitest';
import { versionChanges } from '../../src/pipeline/versions.ts';
import { WarningLog } from '../../src/runs/warnings.ts';

const warning = (summary, rest = {}) => ({ summary, detail: '', file: 'app/main.tf', where: '', block: '', ...rest });
const failed = warning('Check block assertion failed', { block: 'check "up"', detail: 'It is down.' });
const titles = (log) => log.summary(String)?.groups.map(({ title }) => title);

test('a check that failed in the plan and passes in the apply leaves the card, and other warnings stay', () => {
  const plan = new WarningLog();
  for (const each of [warning('Deprecated'), failed]) plan.add(each);
  const apply = new WarningLog(plan.summary(String));
  expect(titles(apply)).toEqual(['up', 'Deprecated']);
  apply.forgetChecks();
  expect(titles(apply)).toEqual(['Deprecated']);
});

test("a warning about a generated file is left out, unless it is about a check or the team's module", () => {
  const log = new WarningLog();
  log.isGenerated = () => true;
  const call = { block: 'module "app"' };
  for (const each of [
    warning('Ours'),
    warning('Reference to undefined provider', call),
    warning('Deprecated variable', call),
    failed,
  ])
    log.add(each);
  expect(titles(log)).toEqual(['up', 'Deprecated variable']);
});

test('warnings are bounded, and masked before they are cut', () => {
  const log = new WarningLog();
  for (let at = 0; at < 100; at++) log.add(warning(`Kind ${at}`, { detail: `${'x'.repeat(295)}hunter2hunter2 more` }));
  const { groups, unlisted } = log.summary((text) => text.replace('hunter2hunter2', '***'));
  expect([groups.length, unlisted]).toEqual([5, 95]);
  expect(groups[0].detail).toMatch(/^x{295}\*{3} m…$/);
});

test('a provider is compared across registries, and one that is new or unchanged is not listed', () => {
  const lock = (host, versions) =>
    Object.entries(versions)
      .map(
        ([name, version]) =>
          `provider "${host}/hashicorp/${name}" {\r\n  # pinned\r\n  version     = "${version}"\r\n}\r\n`,
      )
      .join('\n');
  const on = (version, providerLock) => ({ engine: { name: 'terraform', version }, providerLock });
  const before = on('1.10.0', lock('registry.terraform.io', { aws: '5.100.0', tls: '4.0.0' }));
  const after = on('1.11.0', lock('registry.opentofu.org', { aws: '6.46.0', tls: '4.0.0', local: '2.9.0' }));
  expect(versionChanges(before, after)).toEqual([
    { name: 'engine', from: 'Terraform 1.10.0', to: 'Terraform 1.11.0' },
    { name: 'hashicorp/aws', from: '5.100.0', to: '6.46.0' },
  ]);
});
