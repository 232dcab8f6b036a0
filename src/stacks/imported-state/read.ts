import { z } from 'zod';
import { parseExactly } from '../../engines/terraform/exact-json.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import { isContainer, parseJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';

const resource = z.looseObject({
  module: z.string().optional(),
  mode: z.string(),
  type: z.string(),
  name: z.string(),
  provider: z.string().optional(),
  instances: z.array(z.looseObject({ provider: z.string().optional(), dependencies: z.array(z.string()).optional() })),
});
export type ImportedResource = z.infer<typeof resource>;

export const importedStateSchema = z.looseObject({
  version: z.literal(4),
  serial: z.number(),
  resources: z.array(resource),
});
export type ParsedImportedState = z.infer<typeof importedStateSchema>;

const PULL = 'Give the file that `terraform state pull` prints in the folder that made the resources.';
const UPGRADE = 'Apply it once with Terraform 0.13 and once with 1.0 or later, then import that state.';

/** Parses an imported state file. A number too long for JavaScript, such as an id, keeps all its digits. */
export function parseImportedState(file: string, content: string): ParsedImportedState {
  const state = readState(content) && importedStateSchema.safeParse(parseExactly(content)).data;
  if (!state) throw invalidStateError(file, content);
  if (state.resources.some(({ provider = '' }) => /(^|\.)provider\.[\w.-]+$/.test(provider))) {
    throw new UserError(`${file} names its providers as Terraform 0.12 did.`, UPGRADE);
  }
  if (!state.resources.some(({ mode, instances }) => mode === 'managed' && instances.length > 0)) {
    throw new UserError(`${file} holds no resources.`, PULL);
  }
  return state;
}

function invalidStateError(file: string, content: string): UserError {
  const json = parseJson(content);
  const { encrypted_data, format_version, backend, version } = isContainer(json) ? json : {};
  if (encrypted_data) return new UserError(`${file} is encrypted.`, 'Give the file that `tofu state pull` prints.');
  if (format_version) return new UserError(`${file} is the output of \`terraform show\`, not a state.`, PULL);
  if (backend) return new UserError(`${file} only says where the state is kept.`, PULL);
  if (typeof version === 'number' && version < 4) {
    return new UserError(`${file} has state format ${version}, from before Terraform 0.12.`, UPGRADE);
  }
  return new UserError(`${file} is not a whole Terraform state of format 4.`, PULL);
}
