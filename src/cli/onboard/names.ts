/** Folder names that say nothing about what is in them. */
const FILLER =
  /^(\.|envs?|environments?|live|terraform|tf|tofu|infra|infrastructure|stacks?|roots?|ansible|playbooks?)$/i;
/** As for a deployment, less room for a number. */
const LONGEST = 37;

/** Makes a name that a stack, a deployment and a playbook may all have. A long name loses its first parts. */
export function asName(parts: string[]): string {
  const plain = parts.join('-').toLowerCase().normalize('NFKD').replace(/\p{M}/gu, '');
  const name = plain.replace(/[^a-z\d]+/g, '-').replace(/^[^a-z]+/, '');
  if (name.length > LONGEST && parts.length > 1) return asName(parts.slice(1));
  return name.slice(0, LONGEST).replace(/-$/, '') || 'main';
}

/** `envs/prod/network` gives `prod-network`. A path that says nothing, such as `terraform`, gives `fallback`. */
export function nameFromPath(path: string, fallback: string): string {
  const words = path.split('/').filter((word) => word && !FILLER.test(word));
  return asName(words.length > 0 ? words : [fallback]);
}

export const repositoryName = (url: string): string =>
  asName([decodeURIComponent(url.replace(/(\/?\.git)?\/*$/, '').replace(/.*[/:]/, ''))]);
