import { z } from 'zod';
import type { ValueType } from '../../config/sections/input-spec.ts';
import { isContainer } from '../../lib/json.ts';

/** An object whose keys are read in any letter case, as Azure reads them, and then spelled as Azure returns them. */
function inAnyCase<Shape extends z.ZodRawShape>(shape: Shape) {
  const respelled = ([key, value]: [string, unknown]) => [spelledAs(Object.keys(shape), key), value];
  return z.preprocess(
    (given) =>
      isContainer(given) && !Array.isArray(given) ? Object.fromEntries(Object.entries(given).map(respelled)) : given,
    z.looseObject(shape),
  );
}

const spelledAs = (names: string[], given: string): string =>
  names.find((name) => name.toLowerCase() === given.toLowerCase()) ?? given;

/** ARM types, in the letter case that Azure returns. Azure accepts any letter case. */
const TYPES: Record<string, ValueType> = {
  String: 'string',
  SecureString: 'string',
  Int: 'integer',
  Bool: 'boolean',
  Array: 'list',
  Object: 'map',
  SecureObject: 'map',
};

const type = z
  .string()
  .transform((given) => spelledAs(Object.keys(TYPES), given))
  .pipe(z.enum(Object.keys(TYPES)));

/** A parameter or an output. `type` is absent if it refers to a user-defined type (`$ref`). */
const typed = inAnyCase({
  type: type.optional(),
  defaultValue: z.unknown().optional(),
  nullable: z.boolean().optional(),
  allowedValues: z.array(z.unknown()).optional(),
});
export type ArmDeclaration = z.infer<typeof typed>;

export const armOutline = inAnyCase({
  $schema: z
    .string()
    .refine(
      (address) => !/(subscription|managementGroup|tenant)DeploymentTemplate/i.test(address),
      'is for a scope above a resource group. Deploy it from a Terraform module',
    ),
  contentVersion: z.string(),
  parameters: z.record(z.string(), typed).optional(),
  resources: z.union([z.array(z.unknown()), z.record(z.string(), z.unknown())], { error: 'must be a list' }),
  outputs: z.record(z.string(), typed).optional(),
});

export const valueTypeOf = ({ type }: ArmDeclaration): ValueType | undefined => (type ? TYPES[type] : undefined);
export const isSecure = ({ type }: ArmDeclaration): boolean => type?.startsWith('Secure') ?? false;

/**
 * Returns the literal defaults to send. Azure returns every parameter, so an unsent one shows a change in each plan.
 */
export function plainDefaults(parameters: Record<string, ArmDeclaration> = {}): Record<string, { value: unknown }> {
  const hasExpression = (value: unknown) => JSON.stringify(value).includes('"[');
  const plain = Object.entries(parameters).filter(
    ([, each]) => (each.defaultValue ?? null) !== null && !isSecure(each) && !hasExpression(each.defaultValue),
  );
  return Object.fromEntries(plain.map(([name, { defaultValue }]) => [name, { value: defaultValue }]));
}
