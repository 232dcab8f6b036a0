import { readdir } from 'node:fs/promises';
import { writeFiles } from '../engines/folder.ts';
import { ENGINE_PROGRAMS, engineText } from '../engines/terraform/engine.ts';
import { mapValues } from '../lib/objects.ts';
import { UserError } from '../lib/user-error.ts';
import { stateFileOf, writeRevision } from '../stacks/layout.ts';
import { backendTypeOf, isStack, workspaceOf } from '../stacks/parts.ts';
import { backendArguments } from '../stacks/root-module.ts';
import { ContentStore } from '../store/content/content.ts';
import { auditAccess, requireBuiltDeployment } from './built.ts';
import { remoteStateOf } from './state/hcp.ts';
import { withServices } from './with-services.ts';

export async function exportDeployment(configFile: string, name: string, out: string): Promise<void> {
  const present = await readdir(out).catch((error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? [] : [out]));
  if (present.length > 0) throw new UserError(`${out} is not an empty folder.`, 'Give --out a new or empty one.');

  await withServices(configFile, async (services) => {
    const { deployment, revision } = await requireBuiltDeployment(services, name);
    await auditAccess(services, deployment, 'read the state', `muster export ${name}`);
    const state = await services.states.current.get(deployment.id);
    const remote = remoteStateOf(services.config(), { deployment, revision });
    const backend = backendTypeOf(revision);
    const local = backend ? undefined : ((await remote?.read()) ?? state?.content);
    const root = await writeRevision(new ContentStore(services.store), out, revision, revision.engine?.name);
    await writeFiles(root, { [stateFileOf(revision)]: local });
    const stale = deployment.unsettledBy ? ` Its state may lack what run ${deployment.unsettledBy} has made.` : '';
    const kept = backend ? `its ${backend} backend` : 'its state in the clear';
    console.log(`Wrote ${name} to ${root}, with ${kept}. Muster will not see what is applied there.${stale}`);
    if (revision.engine && !revision.hcp) console.log(`It was last planned with ${engineText(revision.engine)}.`);
    const forInit = isStack(revision)
      ? backendArguments(
          revision,
          mapValues(revision.secrets, () => 'SECRET'),
        )
      : [];
    const program = ENGINE_PROGRAMS[revision.engine?.name ?? 'terraform'];
    if (forInit.length > 0) console.log(`Initialise it with: ${program} init ${forInit.join(' ')}`);
    if (workspaceOf(revision)) console.log(`After init, run: ${program} workspace select ${workspaceOf(revision)}`);
  });
}
