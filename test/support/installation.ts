// The benchmarks use this too, so it imports nothing of the test runner's.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { pino } from 'pino';
import { parse, stringify } from 'yaml';
import { sendTerminalCommand } from '../../src/chat/terminal/client.ts';
import { TerminalStore } from '../../src/chat/terminal/store.ts';
import { outcomeOf } from '../../src/cli/terminal/outcome.ts';
import { loadConfig } from '../../src/config/config.ts';
import { packagePath } from '../../src/lib/package-root.ts';
import { createServices } from '../../src/runs/services.ts';
import { layoutOf } from '../../src/sandbox/layout.ts';
import { localMachines } from '../../src/sandbox/local-cloud.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { LONG_REDIS_TIMEOUT_MS, openStore } from '../../src/store/open-store.ts';
import { launchersFor } from './launchers.ts';

export const MAIN = packagePath('dist/src/cli/main.js');

/** Tries a check until it throws no more, and returns what it then returns. */
export async function eventually(check, timeout = 90_000, pause = 100) {
  for (const deadline = Date.now() + timeout; ; await sleep(pause)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() >= deadline) throw error;
    }
  }
}

/**
 * A sandbox with real `muster serve` processes in it. Its default broker is `local`.
 * `configure` edits muster.yaml as data before anything starts, and `roles` are the processes to start with.
 * It has the example stacks only if `examples` asks for them, and lets one person start runs at any rate.
 * It serves the API and the pages, at `info.webUrl`, only if `web` asks for them.
 * Its providers are behind `launchersFor`, unless `launchers` is false.
 */
export async function install({
  configure = () => {},
  env = {},
  roles = ['all'],
  examples = false,
  launchers = true,
  web = false,
} = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  const { info, stop } = await startSandbox({ dir, report: () => {}, log: pino({ level: 'silent' }) });
  if (!examples) rmSync(join(dir, 'stacks'), { recursive: true });
  if (launchers) {
    const { providers } = layoutOf(dir);
    const mirror = launchersFor(readlinkSync(providers));
    rmSync(providers);
    symlinkSync(mirror, providers);
  }
  const processEnv = { ...info.env, ...env };
  const processes = [];

  function edit(change) {
    const settings = parse(readFileSync(info.config, 'utf8'));
    change(settings);
    writeFileSync(`${info.config}.new`, stringify(settings));
    renameSync(`${info.config}.new`, info.config);
  }
  edit((settings) => {
    settings.defaultBroker = 'local';
    // The daily check would otherwise join whichever test runs at its hour.
    Object.assign(settings.drift, { quick: 'off', schedule: 'off' });
    settings.limits = { runsPerMinute: 1_000_000 };
    if (!web) delete settings.web;
    configure(settings);
    // Left out, it would depend on the host.
    settings.worker = { concurrency: 4, ...settings.worker };
  });

  const config = loadConfig(info.config, processEnv);
  const store = await openStore(config, LONG_REDIS_TIMEOUT_MS);
  const services = createServices({ config: () => config, store, now: Date.now, offer: async () => {} });

  /** Starts `muster serve`, and waits until it is ready. */
  async function serve(role = 'all', extraEnv = {}, args = []) {
    const child = execa(process.execPath, [MAIN, 'serve', '--role', role, ...args], {
      env: { ...processEnv, ...extraEnv },
      all: true,
      reject: false,
      forceKillAfterDelay: false,
    });
    const served = {
      role,
      pid: child.pid,
      output: '',
      ended: false,
      signal: (signal) => child.kill(signal),
      exit: () => child,
    };
    child.all.on('data', (chunk) => {
      served.output += chunk;
    });
    child.then(() => {
      served.ended = true;
    });
    processes.push(served);
    const ready = role === 'bot' ? 'The bot is ready' : 'The worker is ready';
    await eventually(() => assert(served.ended || served.output.includes(ready), served.output));
    if (served.ended) throw new Error(`muster serve ended at once:\n${served.output}`);
    return served;
  }

  /** What `muster say --json` does, without the cost of a process. */
  async function say(text, { as = 'dev', channel = 'ops', wait = true } = {}) {
    const answer = await sendTerminalCommand(store, { user: as, channel }, text);
    return wait ? outcomeOf(services, answer) : answer;
  }

  const muster = {
    dir,
    info,
    services,
    processes,
    edit,
    serve,
    say,
    /** Says it, and insists on how it ends. */
    async expectSaid(text, status, options) {
      const answer = await say(text, options);
      assert.equal(answer.status, status, `"${text}" is ${answer.status}, not ${status}:\n${answer.text}`);
      return answer;
    },
    /** Waits for a run that is under way to end or to need approval. */
    outcome: (run) => outcomeOf(services, { status: 'running', run, data: {} }),
    /** The real program, which never rejects. */
    cli: (args, options = {}) =>
      execa(process.execPath, [MAIN, ...args], { reject: false, ...options, env: { ...processEnv, ...options.env } }),
    messages: (channel = 'ops') => new TerminalStore(store).messagesIn(channel),
    /** The names of a deployment's machines that exist in the `local` cloud. */
    inCloud: (deployment) =>
      localMachines(dir)
        .filter((machine) => machine.deployment === deployment)
        .map(({ name }) => name),
    async stop() {
      for (const served of processes) served.signal('SIGKILL');
      await Promise.all(processes.map((served) => served.exit()));
      store.close();
      await stop();
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  try {
    await Promise.all(roles.map((role) => serve(role)));
  } catch (error) {
    await muster.stop();
    throw error;
  }
  return muster;
}
