import { consoleOf } from '../features/drift/support.ts';
import { ECHO, writeInto } from '../features/lifecycle/stacks/support.ts';
import { install } from '../support/installation.ts';

export const PASSWORD = 'correct-horse-battery';
export const HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

const STACKS = {
  'stacks/shop/echo/main.tf': ECHO,
  'stacks/shop/stack.yaml': `version: 1.4.0
inputs:
  banner: { default: ${JSON.stringify(HOSTILE)} }
  version: { default: v1 }
  password: { secret: true }
nodes:
  network: { terraform: ./echo, inputs: { value: 10.0.0.0/16 } }
  database: { terraform: ./echo, inputs: { value: "\${{ nodes.network.id }}" } }
  app: { cluster: { count: 1 }, depends_on: [network, database] }
  metrics: { stack: metrics, inputs: { target: "\${{ nodes.database.id }}" } }
outputs:
  banner: \${{ inputs.banner }}
  login: admin:\${{ inputs.password }}
  private_ips: <<app
`,
  'stacks/metrics/echo/main.tf': ECHO,
  'stacks/metrics/stack.yaml': `inputs: { target: {} }
nodes:
  store: { terraform: ./echo, inputs: { value: "\${{ inputs.target }}" } }
`,
};

/** An installation with the cluster `web`, and the stack `shop`, whose machine someone has resized in the cloud. */
export async function installWithDeployments() {
  const muster = await install({
    web: true,
    env: { SHOP_PASSWORD: PASSWORD },
    configure(settings) {
      settings.secrets = { password: { env: 'SHOP_PASSWORD' } };
      settings.tasks = {
        greet: { command: 'echo "$MUSTER_VAR_WHO"', variables: { who: {} } },
        reboot: { command: 'true', role: 'admin' },
        vacuum: { command: 'true', deployments: ['db-*'] },
      };
    },
  });
  try {
    writeInto(muster.dir, STACKS);
    await Promise.all(
      ['create web count=2', 'deploy shop stack=shop'].map((text) => muster.expectSaid(text, 'succeeded')),
    );
    consoleOf(muster).edit('shop-app-1', ({ input }) => Object.assign(input, { size: 'local.large' }));
    await muster.expectSaid('drift check shop', 'succeeded');
    return muster;
  } catch (error) {
    await muster.stop();
    throw error;
  }
}

/** Stores a changed copy of a deployment's record under another name, for states that would take long to bring about. */
export async function storeCopy({ services: { store, deployments } }, of, name, change, changeRevision = (it) => it) {
  const original = await deployments.get(of);
  const revision = await deployments.revisions.get(original.id);
  await store.transact(async (tx) => {
    deployments.put(tx, { ...original, name, id: name, ...change(original) });
    deployments.revisions.put(tx, name, changeRevision(revision));
  });
}

export const storeLargeCopy = (muster) =>
  storeCopy(muster, 'shop', 'large', ({ machines: [machine] }) => ({
    drift: undefined,
    clusters: [],
    spec: { count: 500, profiles: [], settings: {} },
    machines: Array.from({ length: 500 }, (_, at) => ({
      ...machine,
      name: `large-app-${at + 1}`,
      instanceId: `i-${at}`,
    })),
    resources: Array.from({ length: 5000 }, (_, at) => ({
      address: `module.${at % 2 ? 'network' : 'database'}.terraform_data.kept[${at}]`,
      id: `id-${at}`,
      tainted: false,
    })),
  }));
