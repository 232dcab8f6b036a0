import { userOf } from './world.ts';

const utc = (seconds) => `${new Date(seconds * 1000).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
const inner = (match, read) => read(match[1]);

// Discord publishes no grammar. These follow its help pages, in the order in which its client is known to try them.
const LINE_RULES = [
  ['small', /-# +/y, () => ''],
  ['heading', / *#{1,3} +/y, () => ''],
  ['quote', / *>(?:>>)? /y, () => ''],
  ['list', / *(?:[-*]|\d+\.) +/y, () => '• '],
];
const RULES = [
  [null, /\\([^0-9A-Za-z\s])/y, (match) => match[1]],
  ['code-block', /```(?:[\w+.-]+\n)?\n*([\s\S]+?)\n*```/y, (match) => match[1]],
  ['code', /(`+)([\s\S]*?[^`])\1(?!`)/y, (match) => match[2]],
  ['link', /\[([^\]]*)\]\(([^)]+)\)/y, (match, read) => `${read(match[1])}: ${match[2]}`],
  ['link', /<?((?:https?:\/\/|discord\.gg\/)[^\s<>]+)>?/y, (match) => match[1]],
  ['mention', /<@!?(\d+)>/y, (match) => `@${userOf(match[1]).username}`],
  ['mention', /<(?:@&|#)\d+>|<\/[\w -]+:\d+>/y, () => '@unknown'],
  ['mention', /@(?:everyone|here)/y, (match) => match[0]],
  ['time', /<t:(-?\d+)(?::[tTdDfFR])?>/y, (match) => utc(match[1])],
  ['emoji', /<a?:\w+:\d+>|:[a-z_]+:/y, () => '🙂'],
  ['strong', /\*\*((?:\\[\s\S]|[^\\])+?)\*\*(?!\*)/y, inner],
  ['underline', /__((?:\\[\s\S]|[^\\])+?)__/y, inner],
  ['italic', /\*((?:\\[\s\S]|[^\\*])+?)\*/y, inner],
  ['italic', /_((?:\\[\s\S]|[^\\_])+?)_/y, inner],
  ['strike', /~~([\s\S]+?)~~/y, inner],
  ['spoiler', /\|\|([\s\S]+?)\|\|/y, inner],
  [null, /[\s\S]/y, (match) => match[0]],
];

/** What a reader sees of Discord's markdown, and each kind of formatting that took effect. */
export function readMarkdown(markdown) {
  const formats = [];
  function read(source) {
    let text = '';
    for (let at = 0; at < source.length; ) {
      for (const [format, pattern, show] of at === 0 || source[at - 1] === '\n' ? [...LINE_RULES, ...RULES] : RULES) {
        pattern.lastIndex = at;
        const match = pattern.exec(source);
        if (!match) continue;
        if (format) formats.push(format);
        text += show(match, read);
        at += match[0].length;
        break;
      }
    }
    return text;
  }
  return { text: read(markdown).replaceAll('\u200b', ''), formats };
}
