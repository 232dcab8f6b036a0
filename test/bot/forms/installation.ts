import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../flows/chat/team.ts';
import { startDiscord } from '../../support/discord/index.ts';
import { install } from '../../support/installation.ts';
import { startSlack } from '../../support/slack/index.ts';

const MODULE =
  'variable "text" {}\nresource "terraform_data" "it" { input = var.text }\noutput "text" { value = var.text }\n';

/** A stack that needs no cloud, and whose output `said` shows what its inputs came to. */
export function addStack(muster, name, version, inputs) {
  const folder = join(muster.dir, 'stacks', name, version);
  const shown = Object.keys(inputs).filter((input) => !inputs[input].secret);
  const text = shown.map((input) => `\${{ inputs.${input} }}`).join('|');
  mkdirSync(join(folder, 'module'), { recursive: true });
  writeFileSync(join(folder, 'module', 'main.tf'), MODULE);
  const nodes = { note: { terraform: './module', inputs: { text } } };
  writeFileSync(join(folder, 'stack.yaml'), stringify({ inputs, nodes, outputs: { said: '${{ nodes.note.text }}' } }));
}

const SIGN = {
  greeting: { label: 'What to say', description: 'It goes on the sign' },
  tier: { choices: ['gold', 'silver'], default: 'silver' },
  copies: { type: 'integer', default: 2 },
  ttl: { type: 'integer', default: 60, label: 'Cache time' },
  password: { secret: true },
};

/**
 * Two bots on both platforms, so that one often takes the form that the other opened, and the stack `sign`.
 * No test may break a rule of either platform.
 */
export function openInstallation() {
  const office = {};
  beforeAll(async () => {
    const chats = await Promise.all([startSlack({ mode: 'socket' }), startDiscord()]);
    [office.slack, office.discord] = chats;
    office.muster = await install({
      roles: ['all', 'bot'],
      env: Object.assign({ SIGN_PASSWORD: 'kept-from-chat' }, ...chats.map((chat) => chat.env)),
      configure(settings) {
        for (const chat of chats) connect(settings, chat);
        // Each bot looks up a user group for itself, and two busy ones would pass Slack's rate.
        settings.roles = settings.roles.filter(({ to }) => !String(to).startsWith('slack-group:'));
        settings.secrets = { ...settings.secrets, password: { env: 'SIGN_PASSWORD' } };
        settings.stacks = { sign: { values: { Prod: { tier: 'gold' }, test: { copies: 1 } } } };
      },
    });
    for (const version of ['1.0.0', '1.1.0']) addStack(office.muster, 'sign', version, SIGN);
  });
  afterEach(() => expect([...office.slack.violations.splice(0), ...office.discord.violations.splice(0)]).toEqual([]));
  afterAll(async () => {
    await office.muster?.stop();
    await Promise.all([office.slack?.stop(), office.discord?.stop()]);
  });
  return office;
}

export const field = ({ fields }, label) => fields.find((each) => each.label === label);
export const labelsIn = ({ fields }) => fields.map(({ label }) => label);

export function runOf({ text }) {
  expect(text).toContain('Queued: ');
  return /r-[0-9a-z]{6}/.exec(text)[0];
}
