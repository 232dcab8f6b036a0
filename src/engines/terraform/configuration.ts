import { z } from 'zod';

const resource = z.object({
  address: z.string(),
  expressions: z.record(z.string(), z.unknown()).catch({}),
  provisioners: z.array(z.unknown()).default([]),
});
type Resource = z.infer<typeof resource>;

/** A module as a plan's `configuration` has it. */
export const moduleConfig = z.object({
  resources: z.array(resource).default([]),
  get module_calls() {
    return z.record(z.string(), z.object({ module: moduleConfig.optional() })).optional();
  },
});

export const REGION_ATTRIBUTES = ['region', 'location'];

export const setsOwnRegion = ({ expressions }: Resource): boolean =>
  REGION_ATTRIBUTES.some((name) => name in expressions);

/** Yields the resources of a module and of those that it calls, each with its full address but no instance keys. */
export function* resourcesOf(module?: z.infer<typeof moduleConfig>, prefix = ''): Generator<Resource> {
  for (const each of module?.resources ?? []) yield { ...each, address: prefix + each.address };
  for (const [name, call] of Object.entries(module?.module_calls ?? {}))
    yield* resourcesOf(call.module, `${prefix}module.${name}.`);
}

export const withoutKeys = (address: string): string => address.replace(/\[(\d+|"([^"\\]|\\.)*")\]/g, '');
