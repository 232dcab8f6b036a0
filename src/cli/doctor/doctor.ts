import type { Config } from '../../config/config.ts';
import { count } from '../../lib/words.ts';
import { loadCheckedConfig, type Role } from '../service.ts';
import { examineAwx } from './awx.ts';
import { examineBrokers } from './brokers.ts';
import { type Check, type CheckGroup, failure } from './check.ts';
import { examineFiles, examineRoles } from './files.ts';
import { examineJoin } from './join.ts';
import { examineMemory } from './memory.ts';
import { examineBash } from './runners.ts';
import { examineStore } from './store.ts';
import { examineNode, examineTools } from './tools.ts';

const BOT_CHECKS: CheckGroup[] = [
  examineRoles,
  async (config) =>
    config.platforms.slack ? (await import('./slack.ts')).examineSlack(config, config.platforms.slack) : [],
  async (config) =>
    config.platforms.discord ? (await import('./discord.ts')).examineDiscord(config, config.platforms.discord) : [],
  examineJoin,
  async (config) => (config.web ? (await import('./web.ts')).examineWeb(config, config.web) : []),
];
const WORKER_CHECKS: CheckGroup[] = [examineTools, examineBash, examineMemory, examineBrokers, examineAwx];

export async function doctor(configFile: string, { role, json }: { role: Role; json?: boolean }): Promise<void> {
  // The report already warns about an old Node. The AWS SDK would repeat the warning during a broker's check.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const checks = await examine(configFile, role);
  const failed = checks.filter(({ status }) => status === 'failed').length;
  const summary = failed > 0 ? `${count(failed, 'check')} failed.` : 'No check failed.';
  console.log(
    json ? JSON.stringify({ ok: failed === 0, checks }, null, 2) : `${checks.map(line).join('\n')}\n\n${summary}`,
  );
  process.exitCode = failed > 0 ? 1 : 0;
}

async function examine(configFile: string, role: Role): Promise<Check[]> {
  let config: Config;
  try {
    config = loadCheckedConfig(configFile, process.env);
  } catch (error) {
    return [failure('Configuration', error)];
  }
  const groups = [
    examineNode,
    examineFiles,
    examineStore,
    ...(role === 'bot' ? [] : WORKER_CHECKS),
    ...(role === 'worker' ? [] : BOT_CHECKS),
  ];
  const checks: Check[] = [];
  // One at a time, so that loading an SDK does not use up another check's timeout.
  for (const group of groups) checks.push(...(await group(config)));
  return checks;
}

function line(check: Check): string {
  const lines = [...`${check.name}: ${check.detail}`.split('\n'), ...('remedy' in check ? [check.remedy] : [])];
  const status = check.status === 'failed' ? 'FAILED' : check.status;
  return lines.map((text, at) => (at === 0 ? status : '').padEnd(9) + text).join('\n');
}
