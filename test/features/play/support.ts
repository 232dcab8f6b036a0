import { existsSync, mkdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { stringify } from 'yaml';
import { runPlay } from '../../../src/engines/ansible/play.ts';
import { writeSshConfig } from '../../../src/engines/ssh/connection.ts';
import { Masker } from '../../../src/secrets/masker.ts';
import { openProject } from '../../../src/stacks/playbooks/project.ts';
import { processesUsing } from '../../engines/ssh/machines.ts';

export const SECRET = 'correct-horse-battery';

/** Writes files into a folder. What is not text becomes YAML. */
export function lay(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : stringify(content));
  }
  return folder;
}

export const onAll = (...tasks) => ({ hosts: 'all', gather_facts: false, tasks });

export const has = (machine, file) => existsSync(machine.path(file));

/** The ssh processes that were started for a play. A shared connection renames itself, but keeps its folder. */
export const leftBy = (dir) =>
  processesUsing('ssh').filter(({ pid }) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(dir) || readlinkSync(`/proc/${pid}/cwd`) === dir;
    } catch {
      return false;
    }
  });

/** Starts a playbook on lab machines, in a project with these other `files`. `done` gives its result, once no ssh of its own is left. */
export function startPlay(lab, machines, playbook, { files, ...options } = {}) {
  const dir = lay(lab.folder(), { 'site.yml': playbook, ...files });
  const targets = machines.map(({ target }) => target);
  const masker = new Masker();
  masker.add([SECRET]);
  const [lines, tasks] = [[], []];
  const done = writeSshConfig(dir, targets, lab.access).then(async (sshConfig) => {
    const result = await runPlay({
      project: files && (await openProject({ folder: '.', file: 'site.yml', project: '.' }, dir, lab)),
      playbook: join(dir, 'site.yml'),
      hosts: Object.fromEntries(targets.map(({ name }) => [name, {}])),
      machines: targets.map(({ name }) => name),
      sshConfig,
      dir,
      env: lab.env,
      mask: (text) => masker.mask(text),
      log: (line) => lines.push(line),
      onTask: (task) => tasks.push(task),
      ...options,
    });
    await vi.waitFor(() => expect(leftBy(dir)).toEqual([]), { timeout: 4000 });
    return { ...result, log: lines.join('\n'), tasks };
  });
  return { dir, done };
}

export const play = (...args) => startPlay(...args).done;
