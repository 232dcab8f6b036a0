import fc from 'fast-check';

/** Each replay takes seconds, so shrinking drops moves and their optional parts, and leaves plain values alone. */
const oneOf = (...values) => fc.noShrink(fc.constantFrom(...values));
const oneIn = (times, arbitrary) =>
  fc.oneof(
    { withCrossShrink: true },
    { weight: times - 1, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary },
  );

/** `laptop` is a second account of `lead`. */
export const FIRST_ROLES = { guest: 'viewer', dev: 'operator', lead: 'approver', sre: 'approver', admin: 'admin' };
export const personOf = (account) => (account === 'laptop' ? 'lead' : account);

/** The key that `sre` has from the start. */
export const SRE_KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHNyZXNyZXNyZXNyZXNyZXNyZXNyZXNyZXNyZXNyZXNy sre';

/** The time of day in UTC, some hours from now. */
export const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);

/**
 * The commands that start a run, by kind of run. `text` gets the deployment's name, one of its machines, and drawn
 * values. `after` lists the changes outside Muster that give the command something to do.
 */
export const RUNS = {
  create: { weight: 0, previews: true, text: (name, _, { count, ttl }) => `create ${name} count=${count} ${ttl}` },
  update: {
    weight: 6,
    on: 'cluster',
    previews: true,
    text: (name, _, { setting, batch }) => `update ${name} ${setting} ${batch}`,
  },
  deploy: {
    weight: 18,
    on: 'stack',
    previews: true,
    text: (name, _, { input, batch }) =>
      `${input === 'promote' ? `promote staging to=${name}` : `deploy ${name} ${input}`} ${batch}`,
  },
  rollback: { weight: 4, previews: true, text: (name, _, { batch }) => `rollback ${name} ${batch}` },
  scale: { weight: 5, previews: true, text: (name, _, { count, skip }) => `scale ${name} count=${count} ${skip}` },
  destroy: { weight: 2, previews: true, text: (name, _, { skip }) => `destroy ${name} ${skip}` },
  replace: { weight: 2, text: (_, machine, { skip }) => `machine replace ${machine} ${skip}` },
  stop: { weight: 2, text: (_, machine) => `machine stop ${machine}` },
  start: { weight: 2, text: (_, machine) => `machine start ${machine}` },
  play: { weight: 2, text: (name, _, { batch }) => `play ${name} playbook=motd ${batch}` },
  restart: { weight: 2, text: (_, machine) => `machine restart ${machine}` },
  remove: {
    weight: 3,
    after: ['deleted', 'nothing', 'nothing'],
    text: (_, machine, { skip }) => `machine remove ${machine} ${skip}`,
  },
  exec: { weight: 5, text: (name, machine, values) => execText(values.onOne && machine ? machine : name, values) },
  join: { weight: 2, text: (name) => `join ${name}` },
  recover: { weight: 1, after: ['deleted', 'resized', 'nothing'], text: (name) => `recover ${name}` },
  check: { weight: 2, after: ['deleted', 'stopped', 'resized', 'nothing'], text: (name) => `drift check ${name}` },
  scan: { weight: 1, text: () => 'drift scan local' },
  revert: { weight: 2, after: ['deleted', 'stopped', 'resized'], text: (name) => `drift revert ${name}` },
  accept: { weight: 2, after: ['deleted', 'stopped', 'resized'], text: (name) => `drift accept ${name}` },
  adopt: { weight: 2, on: 'cluster', text: (name, stray) => `drift adopt ${name} instance=${stray}` },
  heal: {
    weight: 2,
    after: ['deleted', 'stopped', 'nothing'],
    previews: true,
    text: (name, machine, { onOne }) => `heal ${(onOne && machine) || name}`,
  },
  share: { weight: 2, text: (name) => `share ${name} with=sre` },
  revoke: { weight: 1, text: (name) => `share ${name} with=sre off=true` },
  schedule: { weight: 2, text: (name) => `schedule ${name} stop=${inHours(11)} start=${inHours(13)}` },
  /** The schedule's stop falls due, and then its start. If `previewed` is drawn, a person asks for the stop. */
  switch: { weight: 4, text: (name) => `schedule ${name} now=stop` },
  /** Muster starts this one when its time comes. */
  examine: { weight: 4, after: ['deleted', 'stopped'] },
};

/** Tells the search's server that the command `name` is running. */
export const markCommand = (url, name) => `curl -fsSG ${url}/command -d name=${name} -d on=$MUSTER_MACHINE`;

/** The task `guarded` has `approval: true`, and `unguarded` does not. */
const execText = (target, { exec, url }) => `exec ${target} ${exec.replace('typed', `"${markCommand(url, 'typed')}"`)}`;

/** The commands that change something without a run, besides `approve`, `reject` and `cancel`. */
export const SETTINGS = {
  protect: (name) => `protect ${name}`,
  unprotect: (name) => `protect ${name} off=true`,
  extend: (name) => `extend ${name} ttl=1h`,
  track: (name) => `track ${name} ref=next`,
  unschedule: (name) => `schedule ${name} off=true`,
  'add key': () => `key add ${SRE_KEY}`,
  'list keys': () => 'key list',
  'remove key': () => 'key remove all',
  snooze: (name) => `drift snooze ${name}`,
};

/** What a freeze can cover, as `freeze` and `unfreeze` take it. */
export const SCOPES = { deployment: (name) => name, broker: () => 'broker=local', everything: () => '' };
export const FREEZE = {
  freeze: (scope) => `freeze ${scope} reason=incident`,
  unfreeze: (scope) => `unfreeze ${scope}`,
};
const scope = oneOf(...Object.keys(SCOPES));

const asker = oneOf('dev', 'dev', 'dev', 'dev', 'lead', 'lead', 'lead', 'sre', 'admin', 'admin');
const anyone = fc.noShrink(fc.oneof({ weight: 15, arbitrary: asker }, { weight: 1, arbitrary: fc.constant('guest') }));

const rule = oneOf(
  ...[true, true, true, false].map((approveEveryChange) => ({ approveEveryChange })),
  ...[2, 2, 1].map((approvals) => ({ approvals })),
  ...[true, false].map((selfApproval) => ({ selfApproval })),
  ...[true, true, false].map((destroyOnExpiry) => ({ destroyOnExpiry })),
  ...[['small'], ['*']].map((sizes) => ({ sizes })),
  { approvePlaybooks: ['motd'] },
  ...['off', 'off', 'allow', 'approve'].map((execCommands) => ({ execCommands })),
);

/** A fault strikes when the run is about to have a side effect, after `passes` others. */
const fault = fc.record({
  is: oneOf('cancel', 'cancel', 'cancel', 'force', 'refuse', 'refuse', 'refuse', 'power cut', 'kill worker', 'redis'),
  passes: oneOf(0, 0, 0, 1, 1, 2, 3, 4),
});

const outside = (changes) => fc.record({ change: oneOf(...changes), machine: oneOf(0, 1, 2) });

const edit = {
  policy: fc.record({ type: fc.constant('policy'), rule }),
  role: fc.record({
    type: fc.constant('role'),
    who: oneOf('dev', 'lead', 'sre'),
    role: oneOf('operator', 'approver', 'approver'),
  }),
  steps: fc.record({ type: fc.constant('steps') }),
  outside: outside(['deleted', 'stopped', 'resized']).map((what) => ({ type: 'outside', ...what })),
  setting: fc.oneof(
    fc.record({ type: fc.constant('setting'), is: oneOf('protect', 'unprotect', 'extend'), who: oneOf('admin') }),
    fc.record({ type: fc.constant('setting'), is: oneOf(...Object.keys(SETTINGS)), who: anyone }),
  ),
};

/** What people do about a run that waits. `meanwhile` comes after the first answer, and before any worker acts. */
const answers = fc.record({
  first: oneOf('requester', 'requester', 'lead', 'lead', 'laptop', 'sre', 'sre', 'dev'),
  verb: oneOf(...Array(11).fill('approve'), 'reject', 'cancel', 'nothing'),
  meanwhile: oneIn(
    3,
    fc.oneof(
      oneOf({ type: 'demote' }, { type: 'demote' }, { type: 'swap' }, { type: 'restart', of: 'Redis' }),
      oneOf({ type: 'setting', is: 'protect', who: 'admin' }, { type: 'demote' }),
      edit.policy,
      // A brief freeze ends before any worker has seen it.
      fc.record({ type: fc.constant('freeze'), scope, isBrief: oneOf(true, false) }),
      fc.oneof(edit.outside, edit.steps),
    ),
  ),
});

const values = fc.noShrink(
  fc.record({
    count: oneOf(1, 1, 2, 2, 3),
    exec: oneOf('command=typed', 'command=typed', 'command=typed batch=1', 'task=guarded', 'task=unguarded batch=50%'),
    onOne: oneOf(false, false, true),
    ttl: oneOf('', 'ttl=8h'),
    batch: oneOf('', '', '', 'batch=1', 'batch=1', 'batch=2', 'batch=50%'),
    skip: oneOf('', '', '', '', 'skip_steps=true'),
    setting: oneOf('', '', 'size=medium', 'size=large', 'size=local.ssd', 'size=local.ssd', 'image=next', 'image=base'),
    input: oneOf(
      ...['', 'greeting=hi', 'greeting=hey', 'greeting=hello', 'volumes=1', 'volumes=2', 'volumes=3'],
      ...['tier=gold', 'tier=silver', 'tier=sold-out', 'tier=sold-out'],
      ...['ref=next', 'ref=main', 'promote'],
    ),
  }),
);

const run = (kind) =>
  fc.record({
    type: fc.constant('run'),
    kind: fc.constant(kind),
    who: kind === 'create' ? asker : anyone,
    machine: oneOf(0, 1, 2),
    values,
    after: RUNS[kind].after ? outside(RUNS[kind].after) : fc.constant(undefined),
    previewed: oneOf(true, true, false),
    /** Who applies the preview, in place of sending the command again. */
    applier: oneIn(2, anyone),
    swapped: kind === 'create' ? fc.constant(undefined) : oneIn(9, fc.constant(true)),
    frozen: kind === 'create' ? fc.constant(undefined) : oneIn(10, scope),
    fault: oneIn(2, fault),
    answers,
  });

export const move = fc.oneof(
  ...Object.entries(RUNS).map(([kind, { weight }]) => ({ weight, arbitrary: run(kind) })),
  {
    weight: 3,
    arbitrary: fc.record({ type: fc.constant('expiry'), frozen: oneIn(4, scope), fault: oneIn(4, fault), answers }),
  },
  { weight: 5, arbitrary: edit.policy },
  { weight: 1, arbitrary: edit.role },
  { weight: 3, arbitrary: edit.steps },
  { weight: 1, arbitrary: edit.outside },
  { weight: 4, arbitrary: edit.setting },
  { weight: 1, arbitrary: fc.record({ type: fc.constant('state rm'), machine: oneOf(0, 1, 2) }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constant('restart'), of: oneOf('Redis', 'the bot') }) },
);

export const suits = ({ kind }, { shape, heals }) =>
  shape.startsWith(RUNS[kind]?.on ?? '') && (heals || kind !== 'examine');

/** A story is about one deployment. `opening` makes it, and makes it again whenever a move finds it gone. */
export const setting = fc.record({
  shape: oneOf('cluster', 'cluster with a playbook', 'stack', 'stack'),
  heals: oneOf(false, false, true),
  rules: fc.array(rule, { maxLength: 2 }),
  opening: run('create'),
});
