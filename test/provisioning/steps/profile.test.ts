import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { approved } from '../../features/lifecycle/stacks/support.ts';
import { pathOn } from '../../features/play/disks.ts';
import { startGitServer } from '../../support/git/index.ts';
import { writeTree } from '../../support/git/repository.ts';
import { eventually } from '../../support/installation.ts';
import { installForSteps, play } from './support.ts';

const SECRET = `it's "hush-hush" $HOME`;
const TOKEN = 'token-of-the-git-host';
const muster = await installForSteps({ env: { SECRET, TOKEN, WRONG: 'not-the-token' } });
const git = await startGitServer();
afterAll(() => Promise.all([muster.stop(), git.close()]));

const { file, notes, ownFile, profile, expectSaid } = muster;
const taints = async (name) => (await muster.say(`machines ${name}`)).data.machines.map(({ tainted }) => tainted);

/** A process of a sandbox machine is one of this computer's too. */
const isRunning = (commandLine) =>
  readdirSync('/proc').some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() === commandLine;
    } catch {
      return false;
    }
  });

// They share one worker, so each takes as long as several.
describe.concurrent("a profile's steps", { timeout: 360_000 }, () => {
  test('put files, run commands and keep their secrets', async () => {
    writeTree(muster.dir, {
      'files/site/css/main.css': 'p {}\n',
      'files/site/tool': '#!/bin/sh\n',
      'files/logo.bin': Buffer.from([0, 255, 13, 10, 39]),
      'files/hello.conf.hbs': '{{name}} of {{deployment.name}} at {{privateIp}} <{{env.GREETING}}>\n',
      'files/first.sh': '\uFEFF#!/bin/bash\r\nwords=(a b)\r\necho "first ${#words[@]}" >>/srv/order\r\n',
      'files/second.py': '#!/usr/bin/env python3\nopen("/srv/order", "a").write("second\\n")\n',
      'files/third.sh': '# With these line ends it would all be a comment.\recho third >>/srv/order\r',
      'files/fails.sh': 'exit 4\n',
      'enrol.sh': `echo "$MUSTER_DEPLOYMENT $MUSTER_MACHINE $MUSTER_PRIVATE_IP" >>'${ownFile('kit')}'; echo "$KEY"\n`,
    });
    const secret = { KEY: { env: 'SECRET' } };
    profile('kit', {
      steps: [
        { file: { source: 'files/site', destination: '/srv/www' } },
        { file: { source: 'files/site/', destination: '~/private', mode: '0600', owner: 'ubuntu:ubuntu' } },
        {
          file: { source: 'files/logo.bin', destination: "/srv/it's here/", mode: '440', owner: 'root' },
          become: true,
        },
        { file: { content: '', destination: '/srv/empty' } },
        { file: { content: 'x', destination: '/srv/unowned', owner: 'nobody-here' }, on_failure: 'continue' },
        { file: { source: 'files/hello.conf.hbs', template: true, destination: '/srv/' }, env: { GREETING: 'a&b' } },
        {
          remote: { scripts: ['files/first.sh', 'files/second.py', 'files/fails.sh', 'files/third.sh'] },
          on_failure: 'continue',
        },
        { remote: { script: 'files/third.sh' }, env: { work: '/nowhere' } },
        { remote: { inline: ['#!/bin/bash', 'cd /srv', 'cat <<<"$KEY" >key', 'cat key', 'sleep 600 &'] }, env: secret },
        { local: { command: 'sh enrol.sh' }, env: secret },
        { local: { command: 'no-such-program' }, on_failure: 'continue' },
      ],
    });
    const { run, text, data } = await expectSaid('create kit profile=kit', 'succeeded');
    const [{ privateIp }] = data.machines;

    expect(text).toContain('"file: /srv/unowned" ended with exit status 1 on kit-1, and the run went on');
    expect(text).toContain('ended with exit status 4 on kit-1');
    expect(text).toContain('"local: no-such-program" ended with exit status 127');
    expect(await muster.on('kit-1', "cd /srv; ls; stat -c '%a %n' www www/tool www/css/* ~/private/tool it*/*")).toBe(
      [
        ...['empty', 'hello.conf', "it's here", 'key', 'order', 'www'],
        ...[
          '755 www',
          '755 www/tool',
          '644 www/css/main.css',
          '600 /home/ubuntu/private/tool',
          "440 it's here/logo.bin",
        ],
      ].join('\n'),
    );
    expect([...readFileSync(pathOn(muster, 'kit-1', "/srv/it's here/logo.bin"))]).toEqual([0, 255, 13, 10, 39]);
    expect(file('kit-1', '/srv/empty')).toBe('');
    expect(file('kit-1', '/srv/hello.conf')).toBe(`kit-1 of kit at ${privateIp} <a&b>\n`);
    expect(file('kit-1', '/srv/order')).toBe('first 2\nsecond\nthird\n');
    expect(file('kit-1', '/srv/key')).toBe(`${SECRET}\n`);
    expect(notes('kit')).toEqual([`kit kit-1 ${privateIp}`]);

    const log = await muster.logOf(run);
    expect(log).toContain('no-such-program: not found');
    expect(log).not.toContain('hush-hush');

    profile('kit', {});
    await expectSaid('update kit', 'succeeded');
    await expectSaid('scale kit count=2', 'succeeded');
    expect(file('kit-2', '/srv/order')).toBeUndefined();
  });

  test('taint the machine that they fail on, which join takes up where it stopped', async () => {
    profile('flaky', {
      steps: [
        {
          name: 'third time lucky',
          remote: { inline: ['echo >>/srv/tries', '[ $(wc -l </srv/tries) = 3 ]'] },
          retries: 2,
        },
        {
          name: 'check',
          remote: {
            inline: '[ $MUSTER_MACHINE != flaky-2 ] || [ -e /srv/mended ] || { echo "no disk for $KEY"; exit 3; }',
          },
          env: { KEY: { env: 'SECRET' } },
        },
        { remote: { inline: 'echo done >>/srv/last' } },
      ],
    });
    const { text } = await expectSaid('create flaky count=2 profile=flaky', 'failed');
    expect(text).toContain('The step "check" ended with exit status 3 on flaky-2.');
    expect(text).toContain('update flaky');
    expect([file('flaky-1', '/srv/last'), file('flaky-2', '/srv/last')]).toEqual(['done\n', undefined]);

    const listed = await muster.say('machines flaky');
    expect(listed.text).toMatch(/flaky-2.? is tainted: the step "check"[\s\S]*no disk for/);
    expect(JSON.stringify([listed, text])).not.toContain('hush-hush');
    expect(await taints('flaky')).toEqual([null, { step: 'check', output: expect.stringContaining('no disk') }]);

    await expectSaid('scale flaky count=3', 'succeeded');
    expect([file('flaky-2', '/srv/last'), file('flaky-3', '/srv/last')]).toEqual([undefined, 'done\n']);

    writeFileSync(pathOn(muster, 'flaky-2', '/srv/mended'), '');
    await expectSaid('join flaky', 'succeeded');
    expect(await taints('flaky')).toEqual([null, null, null]);
    for (const name of ['flaky-1', 'flaky-2'])
      expect([file(name, '/srv/tries'), file(name, '/srv/last')]).toEqual(['\n\n\n', 'done\n']);
  });

  test('end their processes at a time limit and at a cancel', async () => {
    const [limited, local, cancelled] = [1, 2, 3].map((each) => `sleep 9${process.pid}${each}`);
    const brief = { timeout: '5s', on_failure: 'continue' };
    profile('hang', {
      steps: [
        { name: 'stubborn', remote: { inline: ["trap '' TERM", 'touch /srv/began', limited] }, ...brief },
        { name: 'on the worker', local: { command: `${local}; true` }, ...brief, timeout: '1s' },
        { name: 'endless', remote: { inline: [`sh -c '${cancelled}; true'`, 'touch /srv/too-far'] } },
      ],
    });
    const { run } = await muster.say('create hang profile=hang', { wait: false });
    await eventually(() => expect(isRunning(cancelled)).toBe(true), 150_000);
    await muster.say(`cancel ${run}`, { wait: false });
    expect((await muster.outcome(run)).status).toBe('cancelled');

    await eventually(() => expect([limited, local, cancelled].filter(isRunning)).toEqual([]));
    expect(await muster.logOf(run)).toMatch(/time limit of 5[\s\S]*time limit of 1/);
    expect(await muster.on('hang-1', 'ls /srv; ls /tmp | grep ^tmp || true')).toBe('began');
    expect((await muster.say('machines hang')).text).toContain('the step "endless" was interrupted');
  });

  test('that run once are tried again where they failed, even by a scale', async () => {
    profile('seed', {
      steps: [
        { name: 'seed', remote: { inline: ['echo >>/srv/seeded', '[ $(wc -l </srv/seeded) = 2 ]'] }, once: true },
        { local: { command: `echo "$MUSTER_MACHINES" >>'${ownFile('seed')}'` }, once: true },
        { remote: { inline: 'echo done >>/srv/last' } },
      ],
    });
    await expectSaid('create seed profile=seed', 'failed');
    expect(notes('seed')).toEqual([]);
    await expectSaid('scale seed count=2', 'succeeded');
    await expectSaid('join seed', 'succeeded');

    expect(await taints('seed')).toEqual([null, null]);
    expect([file('seed-1', '/srv/seeded'), file('seed-2', '/srv/seeded')]).toEqual(['\n\n', undefined]);
    expect([file('seed-1', '/srv/last'), file('seed-2', '/srv/last')]).toEqual(['done\n', 'done\n']);
    expect(notes('seed')).toEqual(['seed-1 seed-2']);
  });

  test('see out the machines that go, after the approval, and a failure keeps them', async () => {
    const leave = `echo "$MUSTER_MACHINE" >>'${ownFile('bye')}'`;
    profile('bye', {
      steps: [
        { name: 'drain', remote: { inline: ['touch /srv/drained', 'test ! -e /srv/busy'] } },
        { name: 'optional', remote: { inline: 'false' }, on_failure: 'continue' },
        { name: 'leave', local: { command: leave } },
        { name: 'close', local: { command: `echo closed >>'${ownFile('bye')}'` }, once: true },
      ].map((step) => ({ ...step, when: 'destroy' })),
    });
    await expectSaid('create bye count=3 profile=bye', 'succeeded');
    writeFileSync(pathOn(muster, 'bye-3', '/srv/busy'), '');
    const drained = () => muster.inCloud('bye').filter((name) => file(name, '/srv/drained') !== undefined);

    const asked = await expectSaid('scale bye count=2', 'awaiting-approval');
    expect(asked.text).toContain('Destroy steps run first: drain; optional; leave');
    expect(drained()).toEqual([]);
    const { text } = await expectSaid(`approve ${asked.run}`, 'failed', { as: 'lead' });
    expect(text).toContain('"drain" ended with exit status 1 on bye-3, so nothing was deleted');
    expect([drained(), notes('bye')]).toEqual([['bye-3'], []]);

    await approved(muster, /scale bye count=2 skip_steps=true/.exec(text)[0]);
    expect([muster.inCloud('bye'), notes('bye')]).toEqual([['bye-1', 'bye-2'], []]);

    await approved(muster, 'machine replace bye-1');
    expect([drained(), notes('bye')]).toEqual([[], ['bye-1']]);

    rmSync(muster.cloudFileOf('bye-2'));
    expect((await approved(muster, 'destroy bye')).text).toContain('No destroy step ran on bye-2');
    expect([muster.inCloud('bye'), notes('bye')]).toEqual([[], ['bye-1', 'bye-1', 'bye-2', 'closed']]);
  });

  test('report the task of a playbook that fails, after its retries, and a stopped machine is not deleted unseen', async () => {
    writeTree(muster.dir, {
      'playbooks/picky.yml': play(
        { shell: 'echo >>/srv/tries' },
        { name: 'Be picky', fail: { msg: 'Not this one' }, when: "inventory_hostname == 'picky-2'" },
      ),
      'playbooks/drain.yml': play({ shell: 'touch /srv/drained' }),
    });
    profile('picky', {
      steps: [
        { playbook: 'playbooks/picky.yml', retries: 1 },
        { playbook: 'playbooks/drain.yml', when: 'destroy' },
      ],
    });
    const { text } = await expectSaid('create picky count=2 profile=picky', 'failed');
    expect(text).toContain('failed at "Be picky" on picky-2');
    expect([file('picky-1', '/srv/tries'), file('picky-2', '/srv/tries')]).toEqual(['\n', '\n\n']);
    expect(await taints('picky')).toEqual([null, { step: 'playbook: picky.yml', output: 'Not this one' }]);

    await expectSaid('machine stop picky-2', 'succeeded');
    const { run } = await expectSaid('destroy picky', 'awaiting-approval');
    expect((await expectSaid(`approve ${run}`, 'failed', { as: 'lead' })).text).toMatch(
      /on picky-2, so nothing was deleted[\s\S]*stopped/,
    );
    expect([file('picky-1', '/srv/drained'), file('picky-2', '/srv/drained')]).toEqual(['', undefined]);
  });

  test('that have begun before a destroy is cancelled are not said to have changed nothing', async () => {
    const steps = [
      { name: 'Leave', remote: { inline: 'touch /srv/left' }, when: 'destroy' },
      { name: 'Drain', remote: { inline: 'touch /srv/draining; sleep 600' }, when: 'destroy' },
    ];
    profile('slow', { steps });
    await expectSaid('create slow count=1 profile=slow', 'succeeded');
    const { run } = await expectSaid('destroy slow', 'awaiting-approval');
    await muster.say(`approve ${run}`, { as: 'lead', wait: false });
    await eventually(() => expect(file('slow-1', '/srv/draining')).toBe(''));
    await muster.say(`cancel ${run}`);
    const { status, text } = await muster.outcome(run);
    expect(status).toBe('cancelled');
    expect(text).toContain('Nothing was deleted, but what its destroy steps did stays done');
    expect(text).toContain('Ran the step "Leave" on slow-1');
    expect(text).toContain('Began to run the step "Drain" on slow-1, and was cut off');
    expect(muster.inCloud('slow')).toEqual(['slow-1']);
  });

  test('do not count a playbook as done on a machine where the failure of another cut it short', async () => {
    const tasks = [{ shell: '[ {{ inventory_hostname }} = fatal-1 ]' }, { shell: 'touch /srv/finished' }];
    const fatal = [{ hosts: 'all', gather_facts: false, any_errors_fatal: true, tasks }];
    writeTree(muster.dir, { 'playbooks/fatal.yml': JSON.stringify(fatal) });
    profile('fatal', { steps: [{ playbook: 'playbooks/fatal.yml' }] });
    await expectSaid('create fatal count=2 profile=fatal', 'failed');
    expect(file('fatal-1', '/srv/finished')).toBeUndefined();
    expect((await taints('fatal')).map((taint) => taint?.step)).toEqual(['playbook: fatal.yml', 'playbook: fatal.yml']);
  });

  test('hold a playbook in git to its commit, until an update', async () => {
    const repository = git.repository('plays', { token: TOKEN });
    const release = (name) => ({ 'site.yml': play({ shell: `echo ${name} {{ colour }} >>/srv/release` }) });
    const commit = repository.commit(release('first'), { tag: 'v1' });
    const playbook = {
      repo: repository.url,
      version: 'v1',
      path: 'site.yml',
      auth: { token: { env: 'TOKEN' }, ca: git.ca },
    };
    const use = (change) =>
      profile('git', { steps: [{ playbook: { ...playbook, ...change }, env: { colour: 'red' } }] });

    for (const [change, cause] of [
      [{ version: 'v9' }, /v9/],
      [{ path: 'sight.yml' }, /no playbook file sight.yml/],
      [{ auth: { ...playbook.auth, token: { env: 'UNSET' } } }, /UNSET/],
      [{ auth: { ...playbook.auth, token: { env: 'WRONG' } } }, /token|credential/i],
    ]) {
      use(change);
      expect((await expectSaid('create git profile=git', 'failed')).text).toMatch(cause);
      expect(muster.inCloud('git')).toEqual([]);
    }

    use({});
    await expectSaid('create git profile=git', 'succeeded');
    repository.commit(release('second'), { tag: 'v1' });
    await expectSaid('scale git count=2', 'succeeded');
    const releases = () => muster.inCloud('git').map((name) => file(name, '/srv/release'));
    expect(releases()).toEqual(['first red\n', 'first red\n']);
    expect((await muster.say('status git')).text).toContain(commit.slice(0, 10));

    await expectSaid('update git', 'succeeded');
    expect(releases()).toEqual(['first red\nsecond red\n', 'first red\nsecond red\n']);
  });
});
