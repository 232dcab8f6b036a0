const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };

function unwrap(whole: string, target: string, label?: string): string {
  if (/^[a-z][a-z0-9+.-]*:/i.test(target)) return label || target.replace(/^(mailto|tel):/, '');
  if (target.startsWith('#')) return `#${label || target.slice(1)}`;
  if (target.startsWith('!date^')) return label || whole;
  if (/^[@!]/.test(target)) return `@${(label || target.replace(/^!(subteam\^)?/, '')).replace(/^@/, '')}`;
  return whole;
}

/**
 * Converts Slack's markup back to the text that the sender typed. Entities are decoded last and in one pass, so a typed
 * `<@U1>` or `&lt;` stays as typed.
 */
export const plainFromMarkup = (text: string): string =>
  text
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, unwrap)
    .replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);

/** Returns the id of each user who is mentioned, by what `plainFromMarkup` makes of the mention. */
export const mentionsIn = (text: string): Map<string, string> =>
  new Map([...text.matchAll(/<@(\w+)(?:\|[^<>]*)?>/g)].map(([whole, id = '']) => [plainFromMarkup(whole), id]));

/** Slack decodes these three entities and no others. */
export const escapeMarkup = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
