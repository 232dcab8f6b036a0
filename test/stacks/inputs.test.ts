import { describe, expect, test } from 'vitest';
import { command } from '../../commands/deploy.ts';
import { parseCommand } from '../../src/bot/parsing/parse.ts';
import { plainFromMarkup } from '../../src/chat/slack/markup.ts';
import { loadConfig } from '../../src/config/config.ts';
import { chatSyntaxFor } from '../../src/stacks/inputs.ts';
import { resolveStackRequest } from '../../src/stacks/resolve-request.ts';
import { configFile, refusalOf } from '../config/files.ts';

const SETTINGS = 'redis: { url: "redis://127.0.0.1:1" }\nencryption: { key: { env: KEY } }\n';
const NODES = 'nodes: { web: { cluster: {} } }\n';
const SHOP = `${NODES}
inputs:
  name: { default: "" }
  version: { default: "" }
  dbName: { default: "" }
  count: { type: integer, default: 1 }
  ratio: { type: number, default: 1.10 }
  public: { type: boolean, default: no }
  zones: { type: list, default: [a], choices: [a, b] }
  tags: { type: map, default: {} }
`;

const read = (input) => parseCommand(input, [command], 'muster');
const inDiscord = (inputs) => ({ command: 'deploy', args: { name: 'shop', stack: 'shop', inputs } });
const inSlack = (inputs) => plainFromMarkup(`deploy shop stack=shop ${inputs}`);
const configWith = (files) => loadConfig(configFile(SETTINGS, files), {});
const valuesOf = (input, stack = SHOP) =>
  resolveStackRequest(configWith({ 'stacks/shop/stack.yaml': stack }), { inputs: {}, ...read(input).args }).values;

describe.each([
  ['Slack', inSlack],
  ['Discord', inDiscord],
])('in %s', (_, form) => {
  test.each([
    ['', { count: 1, ratio: 1.1, public: false, zones: ['a'], tags: {} }],
    ['count=-3 ratio=.5 public=Yes', { count: -3, ratio: 0.5, public: true }],
    ['name=007 DBNAME=“two words”', { name: '007', dbName: 'two words' }],
    [`name= dbName="it's a=b"`, { name: '', dbName: "it's a=b" }],
    ['zones="b, a" tags=team=data,url=a=b', { zones: ['b', 'a'], tags: { team: 'data', url: 'a=b' } }],
    [`zones= tags='{"a": [1]}'`, { zones: [], tags: { a: [1] } }],
    ['zones=[“a”,“b”] tags={“a”:1}', { zones: ['a', 'b'], tags: { a: 1 } }],
    ['name={hcl:1} dbName=<<web', { name: '{hcl:1}', dbName: '<<web' }],
  ])('%j is given its types, and its clean text reads back the same', (typed, values) => {
    expect(valuesOf(form(typed))).toMatchObject(values);
    const { args, text } = read(form(typed));
    expect(read(text).args).toEqual(args);
  });

  test('a refusal lists every value that does not fit', () => {
    expect(refusalOf(() => valuesOf(form('count=1.5 ratio=1,5 public=maybe zones=a,c tags=a'))).split('\n')).toEqual([
      'count must be a whole number.',
      'ratio must be a number.',
      'public must be true or false.',
      'zones must be made of: a, b.',
      expect.stringContaining('tags must be a map, such as a=1,b=2'),
    ]);
    expect(() => read(form('count=1 COUNT=2'))).toThrow('count is given twice.');
  });
});

describe('an input with the name of an argument', () => {
  test.each([
    inSlack(`inputs='version="15 beta"' name=cart`),
    inDiscord('name=cart version="15 beta"'),
    inDiscord(`'name=cart version="15 beta"'`),
  ])('is given within inputs: %j', (input) => {
    expect(valuesOf(input)).toMatchObject({ version: '15 beta', name: 'cart' });
    const { args, text } = read(input);
    expect(args).toEqual({ name: 'shop', stack: 'shop', inputs: { name: 'cart', version: '15 beta' } });
    expect(read(text).args).toEqual(args);
  });

  test('is asked for in that form', () => {
    const refusal = refusalOf(() => valuesOf(inSlack(''), `${NODES}inputs: { ttl: { type: integer } }`));
    expect(refusal).toContain('ttl is missing: a whole number. Give it as inputs="ttl=…"');
    expect(
      Object.keys(command.args).filter((name) => !chatSyntaxFor(name) && !command.args[name].yieldsToPair),
    ).toEqual(['name']);
  });
});

describe('versions', () => {
  const versionOf = (change, earlier?, more = {}) => {
    const files = ['1.9', 'v1.10.0', '2.0.0-rc.1'].map((version) => [`stacks/shop/${version}/stack.yaml`, NODES]);
    const config = configWith({ ...Object.fromEntries(files), ...more });
    const order = earlier && { name: 'shop', version: earlier, inputs: {} };
    return resolveStackRequest(config, { name: 'shop', inputs: {}, ...change }, order).request.version;
  };

  test('a new deployment takes the newest release, and another stays until told', () => {
    expect(versionOf({})).toBe('v1.10.0');
    expect(versionOf({}, '1.9')).toBe('1.9');
    expect(versionOf({ version: '1.10' }, '1.9')).toBe('v1.10.0');
    expect(versionOf({ version: '2.0.0-rc.1' })).toBe('2.0.0-rc.1');
    expect(() => versionOf({ version: '1.1' })).toThrow('It has: 2.0.0-rc.1, v1.10.0, 1.9.');
  });

  test('a broken newest is not passed over, and does not hold back the others', () => {
    const broken = { 'stacks/shop/3/stack.yaml': `version: 4\n${NODES}` };
    expect(() => versionOf({}, undefined, broken)).toThrow('stack.yaml:1: version is 4, but its folder is 3.');
    expect(versionOf({}, '1.9', broken)).toBe('1.9');
  });
});
