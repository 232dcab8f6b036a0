import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { addHolds } from '../../faults/injection.ts';
import { startHcp } from '../../support/hcp/index.ts';
import { specCheck } from '../../support/hcp/spec.ts';
import { eventually, install } from '../../support/installation.ts';
import { killWithChildren } from '../../support/processes.ts';

/** One installation for a file's tests, whose brokers run in a stand-in. Its bot has no token. */
export function hcpInstallation(configure = () => {}) {
  const site = {};
  beforeAll(async () => {
    const hcp = await startHcp();
    site.hcp = hcp;
    const muster = await install({
      roles: ['bot'],
      configure(settings) {
        for (const name of ['aws', 'local', 'local-cloud-init'])
          settings.brokers[name].hcp = { ...hcp.settings, project: 'Platform' };
        configure(settings);
      },
    });
    Object.assign(site, muster, helpersOf(muster, hcp), { hold: addHolds(muster.dir) });
    site.worker = await site.startWorker();
  });
  afterEach(() => {
    site.hcp.behave();
    expect(site.hcp.world.errors.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await Promise.all(site.processes.map(killWithChildren));
    await site.hcp.stop();
    await site.stop();
  });
  return site;
}

const helpersOf = (muster, hcp) => ({
  startWorker: () => muster.serve('worker', hcp.env),
  begin: async (text) => (await muster.say(text, { wait: false })).run,
  lastRun: (name) => hcp.runsOf(name).at(-1),
  untilStatus: (run, status) =>
    eventually(async () => expect((await muster.services.runs.get(run)).status).toBe(status)),
  untilRemote: (remote, status) => eventually(() => expect(remote.status).toBe(status)),
  untilNoWorkspace: (name) => eventually(() => expect(hcp.workspaceOf(name)).toBeUndefined()),
  /** Waits until an apply that was confirmed there is recorded, checks what people are told, and returns its card. */
  async untilFollowed(run) {
    const { deployment } = await muster.services.runs.get(run);
    await eventually(async () => {
      expect((await muster.services.runs.get(run)).notes).toContain('It was applied in HCP Terraform.');
      expect(await muster.services.runs.unfinished(deployment)).toEqual([]);
    });
    const { text } = await muster.say(`status ${run}`);
    expect(text).toContain('Confirmed in HCP Terraform, not in Muster');
    expect(text).not.toMatch(/approved by|Nothing was changed/);
    expect(await this.audit(deployment)).toContain('applied in HCP Terraform without approval');
    expect((await muster.services.deployments.get(deployment)).unsettledBy).toBeUndefined();
    return text;
  },
  audit: async (name) => (await muster.say(`audit ${name}`, { as: 'admin' })).text,
  async approved(text) {
    const { run } = await muster.expectSaid(text, 'awaiting-approval');
    return muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  },
  departuresFromSpec: () => [...new Set(hcp.exchanges.flatMap(specCheck(process.env.MUSTER_SPECS)))],
});
