import { execa } from 'execa';
import { expect, test } from 'vitest';
import { baseEnvironment } from '../../../src/engines/environment.ts';
import { writeFiles } from '../../../src/engines/folder.ts';
import { QUIET_ENVIRONMENT } from '../../../src/engines/terraform/engine.ts';
import { ensureTools } from '../../../src/sandbox/tools.ts';
import { environmentFor } from '../../../src/stacks/environment.ts';
import { writeRevision } from '../../../src/stacks/layout.ts';
import { compiled, GUID, SECRET, STORAGE } from '../../stacks/template-stacks.ts';
import { inline } from '../../support/inline-content.ts';
import { providerMirror } from '../../support/providers.ts';
import { hcl, override } from '../mocked-clouds.ts';

const TYPE = 'azurerm_resource_group_template_deployment';
const VAULT = { keyVault: { id: `/subscriptions/${GUID}/vault` }, secretName: 'storage' };

const STACK = `
inputs:
  days: { type: integer, default: 30 }
nodes:
  second:
    arm: ./storage.json
    resource_group: \${{ nodes.first.STORAGE_ID }}-group
    inputs:
      sku: Standard_GRS
      days: \${{ nodes.first.kept }}
      public:
      password: { reference: ${JSON.stringify(VAULT)} }
  first:
    arm: ./storage.json
    inputs:
      sku: Standard_LRS
      days: \${{ inputs.days }}
      public: "yes"
      ranges: [10.0.0.0/8]
      labels: { note: "$\${{ text }} \${too}" }
      password: \${{ secrets.password }}
  part:
    stack: ./part
    region: northeurope
outputs:
  storage: \${{ nodes.first.STORAGE_ID }}
`;
const PART = `
nodes:
  inner:
    arm: { $schema: x, contentVersion: 1.0.0.0, resources: [] }
`;

/** As Azure spells them. */
const OUTPUTS = {
  storagE_ID: { type: 'String', value: 'store1' },
  kept: { type: 'Int', value: 30 },
  key: { type: 'SecureString' },
};

test("arm nodes pass terraform test with the real provider's schema", async () => {
  const files = { 'storage.json': STORAGE, 'part/stack.yaml': PART };
  const { config, tree, revision } = await compiled('azure', STACK, files);
  const cwd = await writeRevision(inline, tree, revision, 'terraform');
  const { path } = await ensureTools({ env: process.env, report: console.error });
  const env = {
    ...baseEnvironment({ PATH: path }, { home: config.folder, loopbackOnly: true }),
    ...QUIET_ENVIRONMENT,
    ...environmentFor(config, revision, 'azure', {}).env,
  };
  const terraform = (...args) =>
    execa('unshare', ['--map-root-user', '--net', 'terraform', ...args], { cwd, env, extendEnv: false, reject: false });
  const init = await terraform('init', '-no-color', `-plugin-dir=${await providerMirror()}`);
  expect(init.exitCode, init.stderr).toBe(0);

  const rotated = hcl({ 'secrets.password': 'another-one' });
  await writeFiles(cwd, {
    'main.tftest.hcl': `mock_provider "azurerm" {}
      ${override(`${TYPE}.first`, { output_content: JSON.stringify(OUTPUTS) })}
      run "made" {}
      run "again" { command = plan }
      run "rotated" {
        command = plan
        variables { muster_secrets = ${rotated} }
      }`,
  });
  const { stdout, stderr, exitCode } = await terraform('test', '-json', '-verbose');
  const events = stdout.split('\n').map((line) => JSON.parse(line));
  expect(events.flatMap(({ diagnostic }) => diagnostic ?? [])).toEqual([]);
  expect(exitCode, stderr).toBe(0);

  const [state, again, afterRotation] = events.flatMap((event) => event.test_state ?? event.test_plan ?? []);
  const resources = [...state.root_module.resources, ...state.root_module.child_modules[0].resources];
  const at = Object.fromEntries(resources.map(({ address, values }) => [address, values]));
  const sent = (node) => JSON.parse(at[`${TYPE}.${node}`].parameters_content);

  expect(at['azurerm_resource_group.first']).toMatchObject({
    name: 'muster-shop-k3v9x2ab-first',
    location: 'westeurope',
    tags: { muster: 'k3v9x2ab' },
  });
  expect(at['module.part.azurerm_resource_group.inner'].location).toBe('northeurope');
  expect(at[`${TYPE}.first`]).toMatchObject({
    resource_group_name: 'muster-shop-k3v9x2ab-first',
    deployment_mode: 'Incremental',
    template_content: revision.files['templates/first.template'],
  });
  expect(sent('first')).toEqual({
    sku: { value: 'Standard_LRS' },
    days: { value: 30 },
    public: { value: true },
    ranges: { value: ['10.0.0.0/8'] },
    labels: { value: { note: `\${{ text }} \${too}` } },
    password: { value: SECRET },
  });
  expect(resources.find(({ address }) => address === `${TYPE}.first`).sensitive_values.parameters_content).toBe(true);

  expect(at[`${TYPE}.second`].resource_group_name).toBe('store1-group');
  expect(at).not.toHaveProperty(['azurerm_resource_group.second']);
  expect(sent('second')).toEqual({
    sku: { value: 'Standard_GRS' },
    days: { value: 30 },
    public: { value: false },
    ranges: { value: [] },
    password: { reference: VAULT },
  });
  expect(Object.values(state.outputs.muster_shared.value)).toEqual([{ value: 'store1', sensitive: false }]);

  const changed = (plan) =>
    plan.resource_changes.filter(({ change }) => change.actions[0] !== 'no-op').map(({ address }) => address);
  expect(changed(again)).toEqual([]);
  expect(changed(afterRotation)).toEqual(
    expect.arrayContaining([`${TYPE}.first`, 'terraform_data.muster_outputs_first']),
  );
});
