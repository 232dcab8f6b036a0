import { readFileSync } from 'node:fs';
import { afterAll, afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { Awx } from '../../../src/engines/awx/api.ts';
import { playTemplate } from '../../../src/engines/awx/play.ts';
import { Masker } from '../../../src/secrets/masker.ts';
import { hostsNamed, startAwx } from '../../support/awx/index.ts';

const TOKEN = 'token-of-the-controller';
const SECRET = 'correct-horse-battery';
const WEB = ['web-1', 'web-2'];
const awx = await startAwx({ token: TOKEN });
afterEach(() => Object.assign(awx, { intercept: undefined, isAuditor: false, jinja: 'template' }));
afterAll(() => awx.close());

let made = 0;

/** Plays a new template, which prompts for a limit and has one more host than it is launched for. */
async function play(fields = {}, order = {}, { server = awx, login = { token: TOKEN }, ...access } = {}) {
  const template = `Site ${++made}`;
  const hosts = hostsNamed([...WEB, 'db-1']);
  server.template(template, { hosts, tasks: [{ name: 'Install' }], ask_limit_on_launch: true, ...fields });
  const ca = readFileSync(server.ca, 'utf8');
  const client = new Awx({ host: server.host, ...login, ca, loopbackOnly: true, ...access });
  const masker = new Masker([]);
  masker.add([SECRET]);
  const [lines, notes] = [[], []];
  const result = await playTemplate(client, {
    template,
    machines: WEB,
    timeoutMs: 60_000,
    supervision: {},
    mask: (text) => masker.mask(text),
    log: (line) => lines.push(line),
    onTask: () => {},
    onLaunch: async (address) => notes.push(address),
    warn: async (text) => notes.push(text),
    ...order,
  }).finally(() => client.close());
  return { ...result, lines, notes, job: server.jobs.at(-1) };
}

test('a job runs on exactly the machines, and every event is told once and in order', async () => {
  const tasks = Array.from({ length: 80 }, (_, at) => ({ name: `Step ${at}` }));
  const { fault, machines, lines, job, commit } = await play({ tasks });
  expect(fault).toBeUndefined();
  expect([...job.touched]).toEqual(WEB);
  expect(machines).toMatchObject(WEB.map((name) => ({ name, ok: 80, changed: 80, failed: 0 })));
  expect(lines).toEqual(tasks.flatMap(({ name }) => [`Task: ${name}`, '  web-1: changed', '  web-2: changed']));
  expect(commit).toMatch(/^c0ffee/);
});

test('a job that fails on one machine leaves the others not done, since AWX does not say that they finished', async () => {
  const { fault, machines } = await play({ tasks: [{ name: 'Check', on: (host) => ({ failed: host === 'web-1' }) }] });
  expect(fault.sparesOthers).toBeUndefined();
  expect(machines.map(({ unfinished }) => unfinished)).toEqual([undefined, 'unknown']);
});

test("Automation Platform's prefix is found, and takes tags, a check, variables and one slice", async () => {
  const server = await startAwx({ token: TOKEN, api: '/api/controller/v2' });
  onTestFinished(() => server.close());
  const prompts = ['tags', 'job_type', 'variables', 'job_slice_count'].map((what) => [`ask_${what}_on_launch`, true]);
  const fields = { ...Object.fromEntries(prompts), job_slice_count: 3, tasks: [{ name: 'Install', tags: 'app' }] };
  const variables = { port: 80, words: 'a: b, "c"' };
  const { fault, job, notes } = await play(fields, { tags: ['app'], check: true, variables }, { server });
  expect(fault).toBeUndefined();
  expect(job).toMatchObject({ job_tags: 'app', job_type: 'check', extra_vars: variables });
  expect(notes).toEqual([`${server.origin}/execution/jobs/playbook/1/output`]);
});

test('a required question takes its default, unless it is answered', async () => {
  const survey = [
    { variable: 'channel', type: 'text', default: 'stable' },
    { variable: 'port', type: 'integer', default: 80 },
    { variable: 'delay', type: 'integer', default: 0 },
    { variable: 'parts', type: 'multiselect', choices: ['app', 'db', 'web'], default: 'app\nweb' },
    { variable: 'key', type: 'password', default: SECRET },
  ].map((question) => ({ ...question, required: true }));
  const { fault, job } = await play({ survey_enabled: true, survey }, { variables: { port: 8080 } });
  expect(fault).toBeUndefined();
  expect(job.extra_vars).toEqual({ channel: 'stable', port: 8080, delay: 0, parts: ['app', 'web'], key: SECRET });
});

test("a build that has no tokens says what to set, and takes a user's name and password", async () => {
  const server = await startAwx({ user: 'muster:pass:wörd' });
  onTestFinished(() => server.close());
  const as = (password) => play({}, {}, { server, login: { username: 'muster', password } });
  await expect(play({}, {}, { server })).rejects.toThrow('takes no tokens: set username and password');
  await expect(as('wrong')).rejects.toThrow('Check the username and password');
  expect((await as('pass:wörd')).job.status).toBe('successful');
});

describe('nothing is launched', () => {
  const asks = { ask_variables_on_launch: true };
  const survey = (question) => ({ survey_enabled: true, survey: [question] });
  test.each([
    ['with a limit that would be ignored', { ask_limit_on_launch: false }, {}, 'would ignore which machines'],
    ['with variables that would be', {}, { variables: { port: 80 } }, 'would ignore port'],
    ['with tags that would be', {}, { tags: ['app'] }, 'would ignore the tags'],
    ['for real, in place of a check', {}, { check: true }, 'would ignore that this is a check'],
    ['as a check, in place of the work', { job_type: 'check' }, {}, 'would ignore that this is no check'],
    ['in slices', { job_slice_count: 2 }, {}, 'Job Slicing'],
    ['for a host that is missing', { hosts: hostsNamed(['web-1']) }, {}, 'no enabled host named web-2'],
    ['for one that is disabled', { hosts: [{ name: 'web-1', enabled: false }] }, {}, 'named web-1, web-2'],
    ["for a group with a machine's name", { groups: [{ name: 'web-1', hosts: ['db-1'] }] }, {}, 'a group named web-1'],
    ['with a secret that AWX would show', asks, { variables: { url: `db://${SECRET}` } }, 'the secret in url'],
    ['with text that may be run', asks, { variables: { motd: ['{{ 6 * 7 }}'] } }, 'might run the text in motd'],
    ['with a survey unanswered', survey({ variable: 'port', type: 'integer', required: true }), {}, 'requires port'],
    [
      'with an answer of another type',
      survey({ variable: 'port', type: 'integer' }),
      { variables: { port: 'x' } },
      'HTTP 400',
    ],
    ['without the right to', { mayExecute: false }, {}, 'Execute role'],
    ['from a template that is not there', {}, { template: 'Sight' }, 'no job template named "Sight"'],
    ['from one in another organization', {}, { organization: 'Ops' }, 'in Ops'],
  ])('%s', async (_, fields, order, words) => {
    const before = awx.jobs.length;
    await expect(play(fields, order)).rejects.toThrow(words);
    expect(awx.jobs).toHaveLength(before);
  });

  test('for no machines, which AWX would take for all', async () => {
    const before = awx.jobs.length;
    expect((await play({}, { machines: [] })).fault.problem).toContain('no running, joined machine');
    expect(awx.jobs).toHaveLength(before);
  });

  test('with a wrong token, or at a server that is not trusted', async () => {
    await expect(play({}, {}, { login: { token: 'stale' } })).rejects.toThrow('Check that the token is current');
    await expect(play({}, {}, { ca: undefined })).rejects.toThrow('cannot be trusted');
  });
});

test('text that looks like a template is sent only to an AWX that is known to keep it text', async () => {
  const send = () => play({ ask_variables_on_launch: true }, { variables: { motd: '{{ 6 * 7 }}' } });
  awx.isAuditor = true;
  expect((await send()).job.extra_vars).toEqual({ motd: '{{ 6 * 7 }}' });
  awx.jinja = 'always';
  await expect(send()).rejects.toThrow('might run the text in motd');
});

test('a failure names its task and message, without the secret that the survey took', async () => {
  const on = (host, { password }) => (host === 'web-2' ? { failed: true, msg: `${password} was refused` } : {});
  const fields = { survey_enabled: true, survey: [{ variable: 'password', type: 'password' }] };
  const { fault, machines, lines } = await play(
    { ...fields, tasks: [{ name: 'Log in', on }] },
    { variables: { password: SECRET } },
  );
  expect(fault.problem).toBe('failed on 1 of 2 machines.');
  expect(machines[1]).toMatchObject({
    failed: 1,
    failure: { task: 'Log in', message: expect.stringContaining('was refused') },
  });
  expect(JSON.stringify([machines, lines])).not.toContain(SECRET);
});

const source = (...names) => ({
  hosts: [],
  sources: [{ name: 'cloud', update_on_launch: true, read: () => hostsNamed(names) }],
});
const only = (result) => ({
  tasks: [
    { name: 'Facts', action: 'gather_facts' },
    { name: 'Install', on: () => result },
  ],
});

test.each([
  ['its source lacks a machine', source('web-1'), 'did not run on web-2.'],
  ['its task is skipped', only({ skipped: true }), 'ran no task on any machine.'],
  [
    'its task is delegated to AWX',
    only({ _ansible_delegated_vars: { ansible_connection: 'local' } }),
    'ran no task on any machine.',
  ],
])('a job that AWX calls successful has failed when %s', async (_, fields, problem) => {
  const { fault, job } = await play(fields);
  expect([job.status, fault.problem]).toEqual(['successful', problem]);
});

test("a job that fails outside any task gives Ansible's own words", async () => {
  expect((await play(source())).fault.diagnosis).toMatch(/^ERROR! .* no hosts to target\.$/);
});

test('a job whose template stops taking a limit at the last moment is cancelled before it runs', async () => {
  const template = awx.template('Edited', {
    hosts: hostsNamed(WEB),
    tasks: [{ name: 'Install' }],
    ask_limit_on_launch: true,
  });
  awx.intercept = (path) => {
    if (path.endsWith('/launch/')) template.ask_limit_on_launch = false;
  };
  const { fault, job } = await play({}, { template: 'Edited' });
  expect([fault.problem, job.status, job.touched.size]).toEqual([
    'was given up. AWX ignored its limit.',
    'canceled',
    0,
  ]);
});

test('a job is cancelled at its time limit', async () => {
  const { fault, job } = await play({ tasks: [{ name: 'Hang', until: () => false }] }, { timeoutMs: 300 });
  expect([fault.problem, job.status]).toEqual(['reached its time limit.', 'canceled']);
});

test('a job is followed through an outage, but a launch whose answer is lost is not sent again', async () => {
  let failures = 2;
  awx.intercept = (path) => (path.includes('/jobs/') && failures-- > 0 ? [502] : undefined);
  expect((await play()).fault).toBeUndefined();

  const before = awx.jobs.length;
  awx.intercept = (path, answer) => (path.endsWith('/launch/') ? answer() && [504] : undefined);
  await expect(play()).rejects.toThrow('a job may have started');
  expect(awx.jobs).toHaveLength(before + 1);
});
