export type Variables = Record<string, unknown>;

export interface Inventory {
  /** Each machine's variables, by its name. */
  hosts: Record<string, Variables>;
  /** The names of each group's machines. */
  groups: Record<string, string[]>;
}

export const looksLikeJinja = (text: string): boolean => /\{[{%#]|#jinja2/.test(text);

/** Marks text as JSON's form of YAML's `!unsafe`, so that Ansible never evaluates it. */
export function markAnsibleUnsafe(value: unknown, needsIt: (text: string) => boolean = () => true): unknown {
  if (typeof value === 'string') return needsIt(value) ? { __ansible_unsafe: value } : value;
  if (Array.isArray(value)) return value.map((item) => markAnsibleUnsafe(item, needsIt));
  if (value === null || typeof value !== 'object') return value;
  // Ansible would treat a map with an `__ansible_` key as one of its own markers, not as data.
  const plain = Object.entries(value).filter(([key]) => !key.startsWith('__ansible_'));
  return Object.fromEntries(plain.map(([key, item]) => [key, markAnsibleUnsafe(item, needsIt)]));
}

/** The format of an inventory script. Other programs read it too, so only what looks like a template is marked. */
export const dynamicInventory = ({ hosts, groups }: Inventory) => ({
  all: { children: Object.keys(groups) },
  ...mapValues(groups, (names) => ({ hosts: names })),
  _meta: { hostvars: mapValues(hosts, (variables) => markAnsibleUnsafe(variables, looksLikeJinja)) },
});

const mapValues = <From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
