import { z } from 'zod';
import { packagePath } from '../../lib/package-root.ts';
import { UserError } from '../../lib/user-error.ts';
import { checkTarget } from '../ssh/checks.ts';
import { writeSshConfig } from '../ssh/connection.ts';
import { knownHostKey } from '../ssh/known-hosts.ts';
import type { RunnerProxy, SshAccess, SshTarget } from '../ssh/target.ts';
import type { Supervision } from '../supervision.ts';
import { type MachineFacts, type MetadataReplies, parseFacts, parseMetadata, printable } from './facts.ts';
import { MAX_ANSIBLE_FORKS, runPlaybook } from './playbook.ts';
import { connectionReason, scriptReason, unfinishedReason } from './reasons.ts';
import { type ScriptInput, scriptVariables } from './script-variables.ts';

export type JoinTarget = SshTarget & Pick<ScriptInput, 'identity' | 'extras'>;

type Outcome =
  | { joined: true; hostKey: string; facts: MachineFacts; metadata?: MetadataReplies }
  | { joined: false; reason: string };
export type JoinResult = { name: string } & Outcome;

export interface JoinOptions {
  machines: JoinTarget[];
  access: SshAccess;
  runnerProxy?: RunnerProxy;
  /** People's public keys. They replace the ones that an earlier join-up put on the machine. */
  authorizedKeys: string[];
  /** How long a machine may take to accept a login. Each gets at least one attempt. */
  waitMs: number;
  /** A private folder, which the caller removes: the keys are written to it. */
  dir: string;
  env: Record<string, string>;
  supervision?: Supervision;
  log(line: string): void;
  /** Called once for each machine, as soon as its result is known. */
  onResult(result: JoinResult): void;
  /** Called when a machine has a new reason for not being joined yet. */
  onWait?(name: string, reason: string): void;
}

/** Twice the playbook's limit for one attempt. */
const LAST_ATTEMPT_MS = 120_000;
const SSH_FAILED = 255;

/** What templates/join/action_plugins/muster_script.py returns. */
const attempt = z.object({ rc: z.number(), stdout: z.string(), stderr: z.string() });

/** Joins the machines up over SSH, and returns exactly one result for each, in their order. */
export async function joinUp(options: JoinOptions): Promise<JoinResult[]> {
  const results = new Map<string, JoinResult>();
  const pending = () => options.machines.filter(({ name }) => !results.has(name));
  const settle = ({ name }: JoinTarget, outcome: Outcome) => {
    if (results.has(name)) return;
    const result = { name, ...outcome };
    results.set(name, result);
    options.log(result.joined ? `${name} joined.` : `${name} did not join. ${result.reason}`);
    options.onResult(result);
  };

  for (const machine of options.machines) {
    try {
      checkTarget(machine, machine.access ?? options.access);
    } catch (error) {
      settle(machine, failure(problemOf(error)));
    }
  }
  if (pending().length > 0) {
    const reason = await play({ ...options, machines: pending() }, settle).catch(problemOf);
    for (const machine of pending()) settle(machine, failure(reason));
  }
  return options.machines.flatMap(({ name }) => results.get(name) ?? []);
}

/** Runs the join playbook, and returns the failure reason for any machine that got no result. */
async function play(options: JoinOptions, settle: (machine: JoinTarget, outcome: Outcome) => void): Promise<string> {
  const { machines, access, authorizedKeys, dir, env, supervision, log } = options;
  const byName = new Map(machines.map((machine) => [machine.name, machine]));
  const deadline = Date.now() + options.waitMs;
  const waitingFor = new Map<string, string>();
  const variablesOf = ({ identity, extras, access: own }: JoinTarget) => ({
    muster_deadline: deadline / 1000,
    muster_env: scriptVariables({ identity, authorizedKeys, user: (own ?? access).user, extras }),
  });

  const exit = await runPlaybook({
    playbook: packagePath('templates/join/playbook.yml'),
    hosts: Object.fromEntries(machines.map((machine) => [machine.name, variablesOf(machine)])),
    sshConfig: await writeSshConfig(dir, machines, access, options.runnerProxy),
    timeoutMs: options.waitMs + LAST_ATTEMPT_MS * Math.ceil(machines.length / MAX_ANSIBLE_FORKS),
    dir,
    env,
    supervision,
    log,
    onEvent(event) {
      if (event.event !== 'result') return;
      const machine = byName.get(event.host);
      if (!machine) return;
      const outcome = outcomeOf(event.data, machine, options);
      if (event.status !== 'retrying') return settle(machine, outcome);
      if (outcome.joined || waitingFor.get(machine.name) === outcome.reason) return;
      waitingFor.set(machine.name, outcome.reason);
      options.onWait?.(machine.name, outcome.reason);
      log(`Waiting for ${machine.name}. ${outcome.reason}`);
    },
  });
  return unfinishedReason(exit, Boolean(supervision?.interrupt.aborted || supervision?.kill.aborted));
}

function outcomeOf(data: Record<string, unknown>, machine: JoinTarget, { access, dir }: JoinOptions): Outcome {
  if (data.timedout) return failure("The join script did not end within a minute. Check the user's login scripts.");
  const ended = attempt.safeParse(data).data;
  if (!ended) return failure(`Ansible could not run the join script: ${printable(String(data.msg))}`);
  if (ended.rc === SSH_FAILED) return failure(connectionReason(ended.stderr, machine, machine.access ?? access));
  if (ended.rc !== 0) return failure(scriptReason(ended));

  const facts = parseFacts(ended.stdout);
  if (!facts) return failure('It did not report its facts. Check that it runs Linux and that the user has a shell.');
  const hostKey = knownHostKey(dir, machine.instanceId);
  if (!hostKey) return failure("Its host key could not be recorded. Check the free space on the worker's disk.");
  return { joined: true, hostKey, facts, metadata: parseMetadata(ended.stdout) };
}

const failure = (reason: string): Outcome => ({ joined: false, reason });

function problemOf(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}
