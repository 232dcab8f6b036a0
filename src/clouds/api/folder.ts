import { readdir, realpath, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { readIfThere } from '../../engines/folder.ts';
import { valueAt } from '../../engines/terraform/attributes.ts';
import { parseJson } from '../../lib/json.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { requireAccountVariable } from './account.ts';
import type { CloudAccount, CloudApi, Instance } from './api.ts';
import { switchPower } from './power.ts';
import { tagMap } from './tags.ts';

const FOLDER = 'MUSTER_LOCAL_CLOUD';

/** The sandbox lists here the ids of the machines whose processes run, so that a stop can wait for those to end. */
export const runningFile = (folder: string): string => `${folder}.running`;

const machineFile = z.looseObject({
  id: z.string(),
  name: z.string(),
  running: z.boolean(),
  input: z.looseObject({ private_ip: z.string(), zone: z.string(), size: z.string(), tags: tagMap }),
});
type MachineFile = z.infer<typeof machineFile>;

function unreadable(error: unknown): never {
  throw new UserError('The local cloud cannot be read.', `Check the folder that ${FOLDER} names.`, messageOf(error));
}

/** Returns undefined if the machine has been deleted. */
async function readMachine(file: string): Promise<MachineFile | undefined> {
  const text = await readIfThere(file).catch(unreadable);
  if (text === undefined) return undefined;
  const { data } = machineFile.safeParse(parseJson(text));
  if (data) return data;
  throw new UserError(`${basename(file)} in the local cloud does not describe a machine.`, 'Correct or remove it.');
}

async function readAll(account: CloudAccount): Promise<MachineFile[]> {
  const path = requireAccountVariable(account, FOLDER);
  const names = await readdir(path).catch(unreadable);
  const machines: MachineFile[] = [];
  for (const name of names.filter((each) => each.endsWith('.json'))) {
    const machine = await readMachine(join(path, name));
    if (machine) machines.push(machine);
  }
  return machines;
}

const fileOf = (account: CloudAccount, id: string) =>
  join(requireAccountVariable(account, FOLDER), `${basename(id)}.json`);

/** The sandbox watches the folder, and must never see half a file. */
async function writeMachine(file: string, machine: MachineFile): Promise<void> {
  await writeFile(`${file}.new`, `${JSON.stringify(machine)}\n`);
  await rename(`${file}.new`, file);
}

/** The types are those of the cloud's main.tf. */
function attributesOf({ name, input, triggers }: MachineFile): Record<string, unknown> {
  const { private_ip, zone, size, tags, disk = null } = input;
  const texts = { name: 'string', private_ip: 'string', zone: 'string', size: 'string' };
  const typed = {
    value: { name: input.name ?? name, private_ip, zone, size, disk, tags },
    type: ['object', { ...texts, disk: 'number', tags: ['map', 'string'] }],
  };
  const image = valueAt(triggers, 'image') ?? 'base';
  return { input: typed, output: typed, triggers_replace: { value: { image }, type: ['object', { image: 'string' }] } };
}

const instanceOf = ({ id, name, running, input }: MachineFile): Instance => ({
  id,
  name,
  power: running ? 'running' : 'stopped',
  size: input.size,
  zone: input.zone,
  privateIp: input.private_ip,
  publicIp: null,
  tags: input.tags,
});

/** The sandbox's `local` cloud: a folder with one file per machine, ID.json. */
export const folder: CloudApi = {
  identity: {
    term: 'folder',
    read: async (account) => realpath(requireAccountVariable(account, FOLDER)).catch(unreadable),
  },
  stopErasesDisk: async (_account, { size, power }) => size.endsWith('.ssd') && power !== 'stopped',
  scope: [],
  covers: { terraform_data: ['input', 'output'] },
  removesAddedTags: true,
  recorded: (attributes) => ({ tags: tagMap.parse(valueAt(attributes, 'input.value.tags')) }),

  list: async (account) => ({ instances: (await readAll(account)).map(instanceOf) }),

  provider: {
    read: async (account) => new Map((await readAll(account)).map((machine) => [machine.id, attributesOf(machine)])),
    async update(account, { id = '', key, attributes }) {
      const file = fileOf(account, id);
      const machine = await readMachine(file);
      if (!machine) return;
      const input = machineFile.shape.input.parse(valueAt(attributes, 'input.value'));
      const { tags } = input;
      await writeMachine(file, { ...machine, name: String(key), deployment: tags['muster-deployment'], tags, input });
    },
  },

  async setPower(account, target, power) {
    const file = fileOf(account, target.id);
    await switchPower(target, power, account.signal, {
      async read() {
        const machine = await readMachine(file);
        if (!machine || machine.running) return machine && 'running';
        const running = await readIfThere(runningFile(dirname(file)));
        return running?.split('\n').includes(target.id) ? 'changing' : 'stopped';
      },
      async requestChange() {
        const machine = await readMachine(file);
        if (machine) await writeMachine(file, { ...machine, running: power === 'running' });
      },
    });
  },
};
