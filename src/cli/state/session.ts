import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withState } from '../../deployments/from-state.ts';
import { afterImport } from '../../deployments/lifetime.ts';
import { baseEnvironment } from '../../engines/environment.ts';
import { writeFiles } from '../../engines/folder.ts';
import { findEngine } from '../../engines/terraform/engine.ts';
import { readState, STATE_FILE } from '../../engines/terraform/state-file.ts';
import type { Terraform } from '../../engines/terraform/terraform.ts';
import { WorkFolder, workerFolder } from '../../jobs/work-folder.ts';
import { UserError } from '../../lib/user-error.ts';
import { freezeSentence } from '../../policy/freeze.ts';
import type { Services } from '../../runs/services.ts';
import { environmentFor } from '../../stacks/environment.ts';
import { writeRevision } from '../../stacks/layout.ts';
import { backendTypeOf, stateIsElsewhere } from '../../stacks/parts.ts';
import { localTerraform } from '../../state/workspace-terraform.ts';
import { ContentStore } from '../../store/content/content.ts';
import { awaitDiskIfAble } from '../../store/durability.ts';
import { Lease } from '../../store/lease.ts';
import { LONG_REDIS_TIMEOUT_MS } from '../../store/open-store.ts';
import { type BuiltDeployment, requireBuiltDeployment } from '../built.ts';
import { shellAccount } from '../shell-account.ts';
import { withServices } from '../with-services.ts';
import { remoteStateOf } from './hcp.ts';

const LEASE_WAIT_MS = 5000;

/** Access to a deployment's state for a `muster state` command, which holds the deployment's lease. */
export interface StateSession extends BuiltDeployment {
  services: Services;
  /** The state as it is now, wherever it is kept. */
  read(): Promise<string | undefined>;
  replace(content: string): Promise<void>;
  edit(verb: 'rm' | 'mv', ...addresses: string[]): Promise<void>;
}

/** Runs `work` under the deployment's lease, stores the state if it has changed, and audits the command. */
export function withStateSession<T>(
  configFile: string,
  name: string,
  command: string,
  work: (session: StateSession) => Promise<T>,
): Promise<T> {
  async function underLease(services: Services): Promise<T> {
    await requireBuiltDeployment(services, name);
    await awaitDiskIfAble(services.store);
    const lease = await takeLease(services, name);
    return inSession(services, lease).finally(() => lease.release());
  }

  async function inSession(services: Services, { fence }: Lease): Promise<T> {
    const found = await requireBuiltDeployment(services, name);
    // A freeze is the safest time to repair a state by hand, so it does not refuse that.
    for (const each of await services.freezes.covering(found.deployment))
      console.error(`${freezeSentence(each)} muster state goes on in a freeze.`);
    const owner = { name, id: found.deployment.id, lane: name, fence, writer: command };
    const folder = new WorkFolder(services.config(), owner);
    try {
      const session = await openSession(services, found, folder);
      const before = await session.read();
      const result = await work(session);
      const after = await session.read();
      await record(session, folder, after === before ? undefined : after);
      return result;
    } finally {
      await folder.remove();
    }
  }

  return withServices(configFile, underLease, LONG_REDIS_TIMEOUT_MS);
}

async function takeLease({ store, runs, config }: Services, name: string): Promise<Lease> {
  for (const deadline = Date.now() + LEASE_WAIT_MS; Date.now() < deadline; await sleep(100)) {
    const running = (await runs.unfinished(name)).find((run) => run.status === 'running' && run.announced);
    if (running)
      throw new UserError(`Run ${running.id} (${running.command}) holds ${name}.`, 'Wait for it to end, or cancel it.');
    const lease = await Lease.take(store, name, config().worker.lease);
    if (lease) return lease;
  }
  throw new UserError(`Another muster state command holds ${name}.`, 'Try again when it has ended.');
}

async function openSession(services: Services, found: BuiltDeployment, folder: WorkFolder): Promise<StateSession> {
  const config = services.config();
  const { deployment, revision } = found;
  const backend = backendTypeOf(revision);
  // Avoid the `module` subfolder: a worker salvages state from there, and would store a killed command's partial work.
  const terraformFolder = join(folder.path, 'terraform', revision.workdir ?? '');

  async function openTerraform(files: Record<string, string | undefined>): Promise<Terraform> {
    const engine = await findEngine(config, process.env, workerFolder(config, 'providers'), revision.engine?.label);
    // A state in Redis is only a file to Terraform, so it needs no credentials and no providers.
    const credentials = backend ? environmentFor(config, revision, deployment.broker, process.env).env : {};
    const env = { ...baseEnvironment(process.env, { ...config, home: folder.home }), ...credentials };
    await folder.create();
    if (backend)
      await writeRevision(new ContentStore(services.store), join(folder.path, 'terraform'), revision, engine.name);
    await writeFiles(terraformFolder, files);
    return localTerraform({ engine, folder: terraformFolder, env: () => env, log: () => {} }, revision);
  }

  if (backend) {
    const terraform = await openTerraform({});
    await terraform.init();
    return {
      ...found,
      services,
      read: () => terraform.pullState(),
      replace: (content) => terraform.pushState(content),
      edit: (verb, ...addresses) => terraform.editState(verb, ...addresses),
    };
  }

  const remote = remoteStateOf(config, found);
  let state = await (remote ? remote.read() : services.states.current.get(deployment.id).then((each) => each?.content));
  async function replace(content: string): Promise<void> {
    await remote?.write(content);
    state = content;
  }
  return {
    ...found,
    services,
    read: async () => state,
    replace,
    async edit(verb, ...addresses) {
      await (await openTerraform({ [STATE_FILE]: state })).editState(verb, ...addresses);
      await replace(await readFile(join(terraformFolder, STATE_FILE), 'utf8'));
    },
  };
}

function record(session: StateSession, { owner }: WorkFolder, changed: string | undefined): Promise<void> {
  const { services, revision } = session;
  const { store, deployments, states, audit, runs } = services;
  const { name, writer: command } = owner;
  const by = shellAccount();
  return store.transact(async (tx) => {
    const deployment = await deployments.get(name, tx);
    if (!deployment || (await Lease.holder(store, owner.lane, tx)) !== owner.fence) {
      throw new UserError(`The lease on ${name} ran out meanwhile.`, 'Check the state, and try again.');
    }
    tx.durable = true;
    const event = changed ? 'changed the state' : 'read the state';
    const detail = (await services.freezes.covering(deployment)).map(freezeSentence).join(' ') || undefined;
    audit.record(tx, { event, by, command, deployment: name, broker: deployment.broker, detail });
    if (!changed) return;
    if (!stateIsElsewhere(revision)) await states.save(tx, owner, changed);
    const { lifetime, generation, resources } = deployment;
    const next = withState(deployment, revision, readState(changed));
    const known = new Set(resources.map(({ id }) => id));
    const imports = next.resources.some(({ id }) => !known.has(id));
    deployments.put(tx, {
      ...next,
      generation: generation + 1,
      lifetime: lifetime && imports ? afterImport(lifetime) : lifetime,
    });

    const problem = `${by.name} changed the state since this plan was made: ${command}.`;
    for (const { id } of await runs.unfinished(name)) {
      const run = await runs.get(id, tx);
      if (run?.status === 'awaiting-approval') await runs.move(tx, run, 'superseded', { outcome: { problem } });
    }
  });
}
