import { z } from 'zod';

const resource = z.object({ address: z.string(), expressions: z.record(z.string(), z.unknown()).catch({}) });

/** A module as a plan's `configuration` has it. */
export const moduleConfig = z.object({
  resources: z.array(resource).default([]),
  get module_calls() {
    return z.record(z.string(), z.object({ module: moduleConfig.optional() })).optional();
  },
});

export const REGION_ATTRIBUTES = ['region', 'location'];

/** Yields the addresses, without instance keys, of the resources that set their own `region` or `location`. */
export function* withOwnRegion(module?: z.infer<typeof moduleConfig>, prefix = ''): Generator<string> {
  for (const { address, expressions } of module?.resources ?? [])
    if (REGION_ATTRIBUTES.some((name) => name in expressions)) yield prefix + address;
  for (const [name, call] of Object.entries(module?.module_calls ?? {}))
    yield* withOwnRegion(call.module, `${prefix}module.${name}.`);
}

export const withoutKeys = (address: string): string => address.replace(/\[(\d+|"([^"\\]|\\.)*")\]/g, '');
