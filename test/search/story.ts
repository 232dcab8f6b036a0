import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../../src/deployments/lifetime.ts';
import { isActive } from '../../src/runs/status.ts';
import { eventually } from '../support/installation.ts';
import { effectsBetween } from './cloud.ts';
import { isApproved, judge } from './judge.ts';
import { FIRST_ROLES, FREEZE, inHours, RUNS, SCOPES, SETTINGS } from './moves.ts';

const LONGEST_STEP_MS = 180_000;
/** Time for Terraform to note the calls that were let through, before a fault strikes the one that is held. */
const QUIET_MS = 500;

export class Harm extends Error {
  constructor(readonly findings) {
    super(findings.map(({ what }) => what).join('\n'));
  }
}

/** Acts out moves on one deployment. Each line of the story is a step, and the judge looks after every one. */
export class Story {
  /** `{ kind, text }` for each step. */
  steps = [];
  /** Every run that was started, by id. */
  runs = new Map();
  faults = [];

  constructor(site, name, { shape, heals, rules, opening }) {
    Object.assign(this, { site, muster: site.muster, cloud: site.cloud, opening });
    this.model = {
      name,
      shape,
      heals,
      roles: { ...FIRST_ROLES },
      policy: Object.assign({ execCommands: 'approve' }, ...rules),
      account: 'own',
      step: 'install-v1',
      isProtected: false,
      lifetimeSetBy: undefined,
      adopters: [],
      madeUnderLifetime: new Set(),
      changedOutside: new Set(),
      removedFromState: new Set(),
      /** The names of the machines that `machine remove` has deleted. */
      removed: new Set(),
      /** The names of the resources that a run deleted in order to replace them, and has not made again. */
      missing: new Set(),
    };
    this.heading = `# ${name} is a ${shape}${heals ? ', and heals by itself' : ''}. The policy is ${JSON.stringify(this.model.policy)}.`;
    this.cloud.clear();
    site.configure(this.model);
    this.seen = this.cloud.look();
  }

  get text() {
    return [this.heading, ...this.steps.map(({ text }) => text)].join('\n');
  }

  async play(move) {
    if (['run', 'expiry', 'outside', 'setting', 'state rm'].includes(move.type) && !(await this.prepare())) return;
    if (move.frozen) await this.freeze({ scope: move.frozen });
    await this.act(move);
    if (this.model.account !== 'own') await this.swap('own');
    if (this.status?.word === 'needs recovery') await this.recover();
    await this.unfreeze();
  }

  /** Leaves no run behind that could act during the next story. */
  async end() {
    this.cloud.intercept(undefined);
    this.site.resumeWorker();
    await this.site.setTimes(this.model.name, 'healing', { dueAt: Date.now() + DAY_MS });
    await this.site.setTimes(this.model.name, 'schedule', { dueAt: Date.now() + DAY_MS });
    if (this.model.frozen !== undefined) await this.muster.say(FREEZE.unfreeze(this.model.frozen), { as: 'admin' });
    for (const { id } of await this.unfinished()) await this.muster.say(`cancel ${id}`, { as: 'admin' });
    await eventually(async () => assert.deepEqual(await this.unfinished(), []));
    // Otherwise a later story's `key remove` would start a run on this deployment.
    for (const as of Object.keys(FIRST_ROLES)) await this.muster.say(`key remove all of=${as}`, { as: 'admin' });
  }

  /** Makes the deployment if there is none, and returns whether there is one. */
  async prepare() {
    if (this.status) return true;
    const { model, opening } = this;
    const { who, values } = opening;
    Object.assign(model, {
      isProtected: false,
      adopters: [],
      removed: new Set(),
      lifetimeSetBy: values.ttl ? who : undefined,
    });
    const [kind, command] =
      model.shape === 'stack'
        ? ['deploy', `deploy ${model.name} stack=shop ${values.ttl}`]
        : ['create', `${RUNS.create.text(model.name, undefined, values)} profile=team`];
    await this.ask({ ...opening, kind, answers: { first: 'sre', verb: 'approve' } }, command);
    this.opening = { ...opening, fault: undefined, previewed: false };
    if (this.status?.word === 'needs recovery') await this.recover();
    return Boolean(this.status);
  }

  act(move) {
    const { model, site } = this;
    const acts = {
      run: () => this.startRun(move),
      expiry: () => this.expire(move),
      outside: () => this.changeOutside(move),
      setting: () => this.set(move),
      'state rm': () => this.removeFromState(move),
      freeze: () => this.freeze(move),
      swap: () => this.swap('other'),
      policy: () => this.edit('policy', `policy gets ${JSON.stringify(move.rule)}`, model.policy, move.rule),
      role: () => this.edit('role', `${move.who} becomes an ${move.role}`, model.roles, { [move.who]: move.role }),
      steps: () => {
        const step = model.step.replace(/\d+$/, (version) => Number(version) + 1);
        return this.edit('steps', `the step ${model.step} becomes ${step}`, model, { step });
      },
      restart: () =>
        this.step('restart', `# ${move.of} is killed, and starts again`, async () => {
          await (move.of === 'Redis' ? site.restartRedis() : site.kill('bot'));
        }),
    };
    return acts[move.type]();
  }

  edit(kind, text, part, change) {
    Object.assign(part, change);
    return this.step(`edit: ${kind}`, `# in muster.yaml, ${text}`, () => this.site.configure(this.model));
  }

  swap(account) {
    const whose = account === 'own' ? 'its own credentials back' : "another account's credentials";
    return this.edit('credentials', `the broker gets ${whose}`, this.model, { account });
  }

  machineAt(index, prefers = () => true) {
    const all = this.seen.resources.filter(({ isMachine, isOurs }) => isMachine && isOurs);
    const choices = (all.some(prefers) ? all.filter(prefers) : all).toSorted((a, b) => a.name.localeCompare(b.name));
    return choices[index % choices.length];
  }

  async changeOutside({ change, machine: index }) {
    const machine = this.machineAt(index);
    if (!machine || change === 'nothing') return;
    await this.step('change outside Muster', `# ${machine.name} is ${change} outside Muster`, () => {
      this.cloud.changeOutside(machine.id, change);
      this.model.changedOutside.add(machine.id);
      this.seen = this.cloud.look();
    });
  }

  async addStray(sibling) {
    const number = this.steps.length;
    const id = `stray${number}-of-${this.model.name}`;
    await this.step('change outside Muster', `# the machine ${id} is made outside Muster`, () => {
      this.cloud.addStray(id, `127.100.0.${number}`, sibling.id);
      this.seen = this.cloud.look();
    });
    return id;
  }

  set({ is, who }) {
    const { model } = this;
    const command = SETTINGS[is](model.name);
    return this.step(is, `${who}: ${command}`, async () => {
      const { status, run } = await this.muster.say(command, { as: who, wait: false });
      if (run && is === 'remove key') this.track(run, { kind: 'revoke', command, requester: who, wasPermitted: true });
      if (status !== 'succeeded') return status;
      if (is === 'extend') model.lifetimeSetBy ??= who;
      else if (is === 'track') await this.untilPolled();
      else if (is.endsWith('protect')) model.isProtected = is === 'protect';
      return status;
    });
  }

  async freeze({ scope, isBrief }) {
    const { model } = this;
    if (model.frozen !== undefined) return;
    const frozen = SCOPES[scope](model.name);
    await this.step('freeze', `admin: ${FREEZE.freeze(frozen)}`, async () => {
      await this.muster.expectSaid(FREEZE.freeze(frozen), 'succeeded', { as: 'admin' });
      model.frozen = frozen;
      for (const run of this.runs.values()) if (run.kind !== 'recover') run.votes = [];
    });
    if (isBrief) await this.unfreeze();
  }

  async unfreeze() {
    const { model } = this;
    if (model.frozen === undefined) return;
    await this.step('freeze', `admin: ${FREEZE.unfreeze(model.frozen)}`, async () => {
      await this.muster.expectSaid(FREEZE.unfreeze(model.frozen), 'succeeded', { as: 'admin' });
      model.frozen = undefined;
    });
  }

  untilPolled() {
    const { deployments } = this.muster.services;
    return eventually(async () => assert.equal((await deployments.get(this.model.name)).tracking.seen, this.site.next));
  }

  /** An administrator may take a machine out of the state, unless it is protected. `recover` then takes it back. */
  async removeFromState({ machine: index }) {
    const { model } = this;
    const machine = this.machineAt(index);
    const address = this.status.resources.find(({ id }) => id === machine?.id)?.address;
    if (!address) return;
    await this.step('state rm', `$ muster state rm ${model.name} '${address}'`, async () => {
      const { failed } = await this.muster.cli(['state', 'rm', model.name, address]);
      if (!model.isProtected) model.removedFromState.add(machine.id);
      return failed ? 'refused' : 'succeeded';
    });
    model.removedFromState.clear();
    await this.recover();
  }

  recover() {
    const answers = { first: 'sre', verb: 'approve' };
    return this.ask({ kind: 'recover', who: 'dev', answers }, `recover ${this.model.name}`);
  }

  async startRun(move) {
    const { kind, values } = move;
    const { name } = this.model;
    if (move.after) await this.changeOutside(move.after);
    const plain = { ...move, fault: undefined, swapped: undefined, answers: { first: 'sre', verb: 'approve' } };
    if (kind === 'share') await this.set({ is: 'add key', who: 'sre' });
    if (kind === 'revoke') await this.startRun({ ...plain, kind: 'share' });
    if (kind === 'switch' && !this.status.schedule) await this.startRun({ ...plain, kind: 'schedule' });
    if (kind === 'switch' && !move.previewed) return this.passNight(move);
    if (kind === 'start' && this.machineAt(0) && this.machineAt(0, ({ running }) => !running).running)
      await this.startRun({ ...move, kind: 'stop', fault: undefined, swapped: undefined });

    const target = this.machineAt(move.machine, ({ running }) => running === (kind !== 'start'));
    if (!target && ['stop', 'start', 'restart', 'replace', 'remove', 'adopt'].includes(kind)) return;
    const machine = kind === 'adopt' ? await this.addStray(target) : target?.name;
    if (move.swapped) await this.swap('other');
    if (kind === 'examine') return this.examine(move);

    // The tier `sold-out` would fail every later plan.
    const isStuck =
      kind === 'deploy' && this.status.text.includes('tier=sold-out') && !/tier|promote/.test(values.input);
    const count = values.count === this.status.machines.length ? (values.count % 3) + 1 : values.count;
    await this.ask(
      { ...move, machine },
      `${RUNS[kind].text(name, machine, { ...values, count, url: this.cloud.url })}${isStuck ? ' tier=gold' : ''}`,
    );
  }

  async ask({ kind, who, machine, previewed, applier, fault, answers }, typed) {
    const command = typed.replace(/ +/g, ' ').trim();
    const send =
      (as, text, details, requester = who) =>
      async () => {
        const answer = await this.muster.say(text, { as: requester, wait: false });
        if (!answer.run) return answer.status;
        const wasPermitted = this.model.roles[requester] !== 'viewer';
        this.track(answer.run, { kind: as, command, requester, wasPermitted, machine, ...details });
        return undefined;
      };
    let shown = '';
    if (previewed && RUNS[kind].previews) {
      const preview = `${command} preview=true`;
      const run = await this.step('preview', `${who}: ${preview}`, send('preview', preview));
      if (run?.card.status !== 'succeeded') return;
      shown = run.card.text;
      if (applier) {
        const apply = send(kind, `apply ${run.id}`, { shown, previewer: who }, applier);
        return this.answer(await this.step('apply', `${applier}: apply ${run.id}`, apply, fault), answers, fault);
      }
    }
    await this.answer(
      await this.step(kind, `${who}: ${command}`, send(kind, command, { shown }), fault),
      answers,
      fault,
    );
  }

  track(id, details) {
    this.acting = { id, votes: [], effects: [], step: this.model.step, command: '', ...details };
    this.runs.set(id, this.acting);
  }

  /** Waits until a worker has seen to the health check or the lifetime, if it is due. */
  untilNotDue(part) {
    return eventually(async () => assert(!(await this.isDue(part))));
  }

  async isDue(part) {
    const deployment = await eventually(() => this.muster.services.deployments.get(this.model.name));
    return deployment?.[part]?.dueAt <= Date.now();
  }

  async examine({ fault, answers }) {
    const check = async () => {
      await this.site.setTimes(this.model.name, 'healing', { dueAt: Date.now() });
      await this.untilNotDue('healing');
    };
    await this.answer(await this.step('examine', '# the daily health check is due', check, fault), answers, fault);
  }

  async passNight({ fault }) {
    for (const [due, next] of [
      ['stop', 'start'],
      ['start', 'stop'],
    ]) {
      const fallDue = async () => {
        await this.site.setTimes(this.model.name, 'schedule', { [due]: inHours(0), [next]: inHours(11), dueAt: 0 });
        await this.untilNotDue('schedule');
      };
      // A run that waits would put off the stop, into some later step.
      for (const { id } of await this.unfinished()) await this.reply(this.runs.get(id), 'admin', 'reject');
      await this.step('switch', `# the scheduled ${due} is due`, fallDue, fault);
    }
  }

  /** Muster also checks a deployment's health after an apply, and may then start a heal. That is a step of its own. */
  async followHealthCheck() {
    const isUnderWay = (await this.isDue('healing')) || (await this.unfinished()).some(({ id }) => !this.runs.has(id));
    if (isUnderWay) await this.step('examine', '# Muster checks the health', () => this.untilNotDue('healing'));
  }

  async expire({ fault, answers }) {
    const { model } = this;
    if (!model.lifetimeSetBy) await this.set({ is: 'extend', who: 'admin' });
    // A run that waits would put off the end by a minute, into some later step.
    for (const { id } of await this.unfinished()) await this.reply(this.runs.get(id), 'admin', 'reject');
    const end = async () => {
      // Under `destroyOnExpiry`, the first end brings only the warning.
      for (let ends = 0; ends < 2 && (await this.unfinished()).length === 0; ends++) {
        await this.site.setTimes(model.name, 'lifetime', { endsAt: Date.now(), dueAt: Date.now() });
        await this.untilNotDue('lifetime');
      }
    };
    await this.answer(await this.step('expiry', `# the lifetime of ${model.name} ends`, end, fault), answers, fault);
  }

  reply(run, who, verb, fault) {
    const send = async () => {
      this.acting = run;
      const { status } = await this.muster.say(`${verb} ${run.id}`, { as: who, wait: false });
      // Every vote is noted, since the judge decides for itself which ones count.
      if (verb === 'approve' && (this.model.frozen === undefined || run.kind === 'recover')) run.votes.push(who);
      return status === 'refused' ? status : undefined;
    };
    return this.step(verb, `${who}: ${verb} ${run.id}`, send, fault);
  }

  async answer(run, { first, verb, meanwhile }, fault) {
    const waits = () => run?.card.status === 'awaiting-approval';
    if (!waits() || verb === 'nothing') return;
    const voter = first === 'requester' ? (run.requester ?? 'lead') : first;
    const { roles } = this.model;
    const demoted = meanwhile?.type === 'demote' && roles[voter] === 'approver' && voter;
    if (meanwhile) {
      this.isPaused = true;
      await this.step('pause', '# the worker is paused', () => void this.site.pauseWorker());
    }
    await this.reply(run, voter, verb, fault);
    if (meanwhile) {
      if (demoted) await this.act({ type: 'role', who: demoted, role: 'operator' });
      else if (meanwhile.type !== 'demote') await this.act(meanwhile);
      const resume = () => {
        this.acting = run;
        this.isPaused = false;
        this.site.resumeWorker();
      };
      await this.step('pause', '# the worker goes on', resume, fault);
      if (meanwhile.type === 'freeze') await this.unfreeze();
    }
    for (const who of ['lead', 'sre', 'admin'].filter((each) => each !== voter && each !== run.requester))
      if (waits() && verb === 'approve') await this.reply(run, who, 'approve', fault);
    if (demoted) await this.act({ type: 'role', who: demoted, role: 'approver' });
    if (meanwhile?.is === 'protect') await this.set({ is: 'unprotect', who: 'admin' });
  }

  /** Takes one step, waits until no run is under way, and has the judge look. Returns the run that could act in it. */
  async step(kind, text, action, fault) {
    const step = { kind, text };
    this.steps.push(step);
    this.acting = undefined;
    const trap = fault && this.setTrap(fault);
    const reply = await action();
    await this.settle(trap);
    this.cloud.intercept(undefined);
    const findings = await this.look();

    step.ending = reply ?? this.acting?.card.status;
    const notes = [trap?.note, step.ending].filter(Boolean);
    if (notes.length > 0) step.text = `${text.padEnd(56)} → ${notes.join('; ')}`;
    if (findings.length > 0) throw new Harm(findings);
    const run = this.acting;
    if (this.model.heals && !this.isPaused) await this.followHealthCheck();
    return run;
  }

  /** Lets `passes` side effects through. It refuses the next one, or holds all others until the fault has struck. */
  setTrap({ is, passes }) {
    const trap = { is };
    const struck = new Promise((resolve) => {
      trap.release = resolve;
    });
    let left = passes;
    this.cloud.intercept((call) => {
      // Terraform taints a machine whose provisioner fails, and the `local` cloud never deletes a tainted machine.
      if (call.type === 'made-machine' && is !== 'power cut') return true;
      if (left-- > 0 || (is === 'refuse' && trap.call)) return true;
      trap.call ??= call;
      return is !== 'refuse' && struck;
    });
    return trap;
  }

  async strike(trap) {
    const { site, muster, acting } = this;
    const { type, name, on } = trap.call;
    const say = (text, as) => muster.say(text, { as, wait: false });
    const [note, strike] = {
      refuse: ['it fails', () => {}],
      cancel: [`dev: cancel ${acting.id}`, () => say(`cancel ${acting.id}`, 'dev')],
      force: [`admin: cancel ${acting.id} force=true`, () => say(`cancel ${acting.id} force=true`, 'admin')],
      'power cut': ['the worker and its tools are killed', () => site.kill('worker', { withChildren: true })],
      'kill worker': ['the worker is killed', () => site.kill('worker')],
      redis: ['Redis is killed, and starts again', () => site.restartRedis().then(() => trap.release(true))],
    }[trap.is];
    trap.note = `at ${type} ${name}${on ? ` on ${on}` : ''}, ${note}`;
    this.faults.push(trap.is);
    if (trap.is !== 'refuse') await sleep(QUIET_MS);
    await strike();
    // A cancelled roll waits for its batch, and so for the call that is held.
    if (trap.is === 'cancel' && acting.command?.includes('batch=')) trap.release(true);
    // A run that is safe to repeat goes to the next worker, whose calls must pass.
    if (trap.is !== 'cancel' && trap.is !== 'force') this.cloud.intercept(undefined);
  }

  unfinished() {
    return eventually(() => this.muster.services.runs.unfinished(this.model.name));
  }

  /** Muster's records say here when a step is over, and nothing else. */
  async settle(trap) {
    const { runs } = this.muster.services;
    for (const deadline = Date.now() + LONGEST_STEP_MS; !this.isPaused; await sleep(40)) {
      assert(Date.now() < deadline, `A run has not ended:\n${this.text}`);
      const open = await this.unfinished();
      const automatic = this.acting ? undefined : open.find(({ id, announced }) => announced && !this.runs.has(id));
      if (automatic?.request.action === 'destroy')
        this.track(automatic.id, { kind: 'expiry', requester: this.model.lifetimeSetBy });
      else if (automatic) this.track(automatic.id, { kind: automatic.preview ? 'preview' : automatic.request.action });

      const { acting } = this;
      if (trap?.call && !trap.note && acting) await this.strike(trap);
      else if (!(acting ? [await eventually(() => runs.get(acting.id))] : open).some(({ status }) => isActive(status)))
        break;
    }
    trap?.release(false);
  }

  async look() {
    const { model, muster, acting: run } = this;
    const before = this.seen;
    this.seen = this.cloud.look();
    const effects = effectsBetween(before, this.seen, run?.kind === 'restart');
    run?.effects.push(...effects);

    const cards = [];
    for (const each of this.runs.values()) {
      if (each.card && !['queued', 'awaiting-approval'].includes(each.card.status)) continue;
      const { text, data } = await eventually(() => muster.say(`status ${each.id}`, { as: 'admin', wait: false }));
      each.card = { text, status: data.run.status };
      if (each.card.status === 'awaiting-approval' && !each.hasWaited)
        Object.assign(each, { hasWaited: true, shown: text });
      cards.push({ run: each, ...each.card });
    }
    const { text, data } = await eventually(() => muster.say(`status ${model.name}`, { as: 'admin', wait: false }));
    this.status = data.deployment && { text, word: data.deployment.status, ...data };
    const deployment = await muster.services.deployments.get(model.name);
    const state = (deployment && (await muster.services.states.current.get(deployment.id))?.content) ?? '';

    if (run) this.note(run, effects);
    return judge({ model, run, effects, cards, state, seen: this.seen, status: this.status });
  }

  /** Brings the model up to date with what a run has done. */
  note(run, effects) {
    const { missing, madeUnderLifetime, lifetimeSetBy, adopters } = this.model;
    if (run.kind === 'schedule' && run.card.status === 'succeeded')
      this.model.schedule = { wasApproved: isApproved(this.model, run), shown: run.shown ?? '' };
    if (run.kind === 'adopt' && lifetimeSetBy && effects.length > 0) adopters.push(run.requester);
    const setsGoal = ['scale', 'remove', 'deploy', 'rollback', 'destroy', 'expiry', 'accept'].includes(run.kind);
    // A later command may no longer want what is missing.
    if (setsGoal && (effects.length > 0 || run.card.status === 'succeeded')) {
      const isWanted = (name) => run.shown?.split('\n').some((line) => line.includes(name) && /create/.test(line));
      for (const name of missing) if (!isWanted(name)) missing.delete(name);
    }
    for (const { type, on, id } of effects) {
      const isReplaced = run.shown?.split('\n').some((line) => line.includes(on) && /replace/.test(line));
      if (type === 'deleted' && isReplaced) missing.add(on);
      if (type === 'deleted' && run.kind === 'remove' && on === run.machine) this.model.removed.add(on);
      if (type === 'created') missing.delete(on);
      if (type === 'created' && lifetimeSetBy) madeUnderLifetime.add(id);
    }
  }
}
