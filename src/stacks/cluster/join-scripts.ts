import { readFileSync } from 'node:fs';
import { type JoinSettings, readText } from '../../config/sections/join.ts';
import { shellWord } from '../../engines/shell/script.ts';
import { packagePath } from '../../lib/package-root.ts';

/** How one machine calls the join endpoint. */
export interface JoinCaller {
  join: JoinSettings;
  /** The configuration's folder. */
  folder: string;
  machine: string;
  /** The machine token: a join token, a heartbeat secret or a runner's token. */
  pass: string;
}

const codeOf = (name: string) => readFileSync(packagePath('templates/join', name), 'utf8').replace(/^ *#.*\n/gm, '');

/** Removes indentation and empty lines, since clouds limit the size of user-data. */
const compact = (code: string) => code.replace(/^\s+/gm, '');

/** A script that begins by setting the variables of its code. */
function shellScript(variables: Record<string, string>, ...code: string[]): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellWord(value)}\n`);
  return ['#!/bin/sh\n', ...assignments, ...code].join('');
}

const callerVariables = ({ join, folder, machine, pass }: JoinCaller) => ({
  MUSTER_URL: `${join.url}/join/${machine}`,
  MUSTER_PASS: pass,
  MUSTER_CA: join.ca ? readText(folder, join.ca).trim() : '',
});

const callingScript = (file: string, caller: JoinCaller): string =>
  shellScript(callerVariables(caller), compact(codeOf('client.sh') + codeOf(file)));

/** Returns the runner, a Python program. A JSON object of strings is also a Python dictionary. */
export function runnerScript(caller: JoinCaller, sshPort: number): string {
  const settings = JSON.stringify({ ...callerVariables(caller), SSH_PORT: String(sshPort) });
  return `SETTINGS = ${settings}\n${readFileSync(packagePath('templates/runner/runner.py'), 'utf8').trimEnd()}`;
}

/** Returns the script that the join endpoint serves: join.sh, wrapped so that a failure is reported back. */
export const joinScript = (variables: Record<string, string>): string =>
  shellScript(variables, `join_machine() {\n${codeOf('join.sh')}}\n`, codeOf('report-error.sh'));

export const bootstrapScript = (caller: JoinCaller): string => callingScript('bootstrap.sh', caller);
export const heartbeatScript = (caller: JoinCaller): string => callingScript('heartbeat.sh', caller);
