import { isDeepStrictEqual } from 'node:util';
import { tableLines } from '../../cards/plain-text.ts';
import { readTextFile } from '../../config/files/text-file.ts';
import { parseExactly, stateText } from '../../engines/terraform/exact-json.ts';
import { shortAddress } from '../../engines/terraform/plan.ts';
import { objectsIn, readState } from '../../engines/terraform/state-file.ts';
import { suggest } from '../../lib/nearest.ts';
import { messageOf, Refusal, UserError } from '../../lib/user-error.ts';
import type { Services } from '../../runs/services.ts';
import { CLUSTER_MODULE } from '../../stacks/cluster/render.ts';
import { backendTypeOf, isStack, stateIsElsewhere } from '../../stacks/parts.ts';
import { type BuiltDeployment, requireBuiltDeployment } from '../built.ts';
import { withServices } from '../with-services.ts';
import { type StateSession, withStateSession } from './session.ts';

async function versionsOf({ states }: Services, { deployment, revision }: BuiltDeployment) {
  if (stateIsElsewhere(revision)) {
    throw new UserError(
      `${deployment.name} keeps its state in ${backendTypeOf(revision) ?? 'HCP Terraform'}, and so Muster has no versions of it.`,
      "Take one from that backend's own history, and use muster state push.",
    );
  }
  const current = await states.current.get(deployment.id);
  const versions = [
    ...(current ? [{ ...current, kind: 'current' }] : []),
    ...(await states.earlier.read(deployment.id)).map((state) => ({ ...state, kind: 'earlier' })),
    ...(await states.lateWrites.read(deployment.id)).map((state) => ({ ...state, kind: 'aside' })),
  ];
  return versions.sort((a, b) => a.version - b.version);
}

async function contentOf(session: StateSession, version: string): Promise<string> {
  const versions = await versionsOf(session.services, session);
  const found = versions.find((each) => String(each.version) === version);
  if (found) return found.content;
  throw new UserError(
    `There is no version ${version}.`,
    `See those there are with: muster state list ${session.deployment.name}`,
  );
}

export async function list(configFile: string, name: string, json?: boolean): Promise<void> {
  const versions = await withServices(configFile, async (services) =>
    versionsOf(services, await requireBuiltDeployment(services, name)),
  );
  const listed = versions.map(({ version, kind, savedAt, writer, content }) => {
    const state = readState(content);
    return {
      version,
      kind,
      savedAt: new Date(savedAt).toISOString(),
      serial: state?.serial,
      resources: state?.resources.length,
      writer,
    };
  });
  const rows = listed.map((entry) => Object.values(entry).map(String));
  console.log(
    json
      ? JSON.stringify(listed)
      : tableLines(['Version', 'Kind', 'Saved', 'Serial', 'Resources', 'By'], rows).join('\n'),
  );
}

export async function pull(configFile: string, name: string, version?: string): Promise<void> {
  const command = `muster state pull ${name}${version ? ` --version ${version}` : ''}`;
  const content = await withStateSession(configFile, name, command, (session) =>
    version ? contentOf(session, version) : session.read(),
  );
  if (!content) throw new UserError(`${name} has no state yet.`, `See how it stands with: muster say status ${name}`);
  process.stdout.write(content);
}

export async function push(configFile: string, name: string, file: string, force?: boolean): Promise<void> {
  const content = readStateFile(file);
  await withStateSession(configFile, name, `muster state push ${name}${force ? ' --force' : ''}`, async (session) => {
    const [current, pushed] = [readState(await session.read()), readState(content)];
    if (current && pushed && !force) {
      const remedy = 'If it really should take the place of the current state, add --force.';
      if (pushed.lineage !== current.lineage)
        throw new UserError(`${file} is not a state of ${name}: its lineage differs.`, remedy);
      if (pushed.serial < current.serial) {
        throw new UserError(`${file} has serial ${pushed.serial}, and the current state ${current.serial}.`, remedy);
      }
    }
    await replaceAsNewest(session, content);
  });
  console.log(`Pushed ${file} as the state of ${name}.`);
}

function readStateFile(file: string): string {
  let content: string;
  try {
    content = readTextFile(file);
  } catch (error) {
    throw new UserError(`${file} cannot be read (${messageOf(error)}).`, 'Name a state file.');
  }
  if (readState(content)) return content;
  throw new UserError(`${file} is not a whole Terraform state.`, 'Give a file as muster state pull writes it.');
}

function refuseForgetting({ deployment: { name, protectedBy } }: StateSession, addresses: string[]): void {
  if (!protectedBy || addresses.length === 0) return;
  throw new Refusal(
    `${name} is protected (by ${protectedBy.name}), and this would forget ${addresses.map(shortAddress).join(', ')}.`,
    `An admin can lift that with: protect ${name} off=true`,
  );
}

/** Returns the addresses of the objects in `current` that `next` lacks. An object with an id may change its address. */
function forgottenBy(next: string, current: string | undefined): string[] {
  const kept = objectsIn(next);
  return objectsIn(current).flatMap(({ address, type, id }) => {
    const at = kept.findIndex((each) => each.type === type && each.id === id && (id || each.address === address));
    // Ids need not be unique, so each object in `next` stands for only one.
    if (at >= 0) kept.splice(at, 1);
    return at < 0 ? address : [];
  });
}

/** Replaces the state, with a serial above the current one, because `recover` finds the newest state by its serial. */
async function replaceAsNewest(session: StateSession, content: string): Promise<void> {
  const [state, current] = [JSON.parse(content), await session.read()];
  refuseForgetting(session, forgottenBy(content, current));
  const serial = Math.max(state.serial, (readState(current)?.serial ?? 0) + 1);
  // Editing the text keeps the file's layout. In a reordered file, it may hit another "serial".
  const edited = content.replace(/("serial":\s*)\d+/, `$1${serial}`);
  const isRight = isDeepStrictEqual(JSON.parse(edited), { ...state, serial });
  await session.replace(isRight ? edited : stateText(Object.assign({}, parseExactly(content), { serial })));
}

export async function restore(configFile: string, name: string, version: string): Promise<void> {
  const command = `muster state restore ${name} ${version}`;
  await withStateSession(configFile, name, command, async (session) =>
    replaceAsNewest(session, await contentOf(session, version)),
  );
  console.log(`Version ${version} is the state of ${name} again. Nothing has changed in the cloud.`);
}

/** Cards leave the module out of an address, so it may be left out here. */
const fullAddress = ({ revision }: StateSession, address: string) =>
  isStack(revision) || address.startsWith('module.') ? address : `${CLUSTER_MODULE}.${address}`;

async function knownAddress(session: StateSession, typed: string): Promise<string> {
  const known = readState(await session.read())?.resources.map(({ address }) => address) ?? [];
  const address = [typed, fullAddress(session, typed)].find((each) =>
    known.some((full) => full === each || full.startsWith(`${each}[`)),
  );
  if (address) return address;
  throw new UserError(`The state has no resource ${typed}.`, suggest(fullAddress(session, typed), known));
}

export async function remove(configFile: string, name: string, address: string): Promise<void> {
  await withStateSession(configFile, name, `muster state rm ${name} ${address}`, async (session) => {
    const known = await knownAddress(session, address);
    refuseForgetting(session, [known]);
    await session.edit('rm', known);
  });
  console.log(
    `${address} is out of the state of ${name}. It still exists in the cloud, and Muster will not delete it.`,
  );
}

export async function move(configFile: string, name: string, from: string, to: string): Promise<void> {
  await withStateSession(configFile, name, `muster state mv ${name} ${from} ${to}`, async (session) =>
    session.edit('mv', await knownAddress(session, from), fullAddress(session, to)),
  );
  console.log(`Moved ${from} to ${to} in the state of ${name}.`);
}
