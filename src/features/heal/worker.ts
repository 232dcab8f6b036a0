import { leftAlone, machinesDue, type Remedy } from '../../deployments/remedies.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal } from '../../lib/user-error.ts';
import { count } from '../../lib/words.ts';
import { terraformChange } from '../../pipeline/change.ts';
import { type Propose, proposalFor, settledDeployment, superseded } from '../../pipeline/run-kind.ts';
import { forgetFailedRepairs, remediesOf } from '../../provisioning/remedies.ts';
import { healTargetOf } from '../../runs/run.ts';
import type { Revision } from '../../stacks/revision.ts';
import { restorePower } from '../machines/power.ts';
import { applyRepairs } from './apply.ts';
import { claimAttempts } from './automatic.ts';
import { checkHealth } from './check-health.ts';
import { healGoal, recheckTargets, startsOf } from './replacements.ts';

const withTerraform = terraformChange(healGoal, {
  async finish(job, applied) {
    await restorePower(job, applied);
    return applyRepairs(job, applied.revision);
  },
});

/** Checks the machines and proposes repairs. After an approval, applies only the approved repairs. */
export const heal: Propose = async (job, approved) => {
  const revision = await currentRevision(job);
  const ending = job.run.applyBegun ? undefined : await (approved ? recheckTargets(job) : findRepairs(job, revision));
  if (ending) return ending;
  if (machinesDue(remediesOf(job), 'create', 'replace').length > 0) return withTerraform(job, approved);

  const { generation } = await settledDeployment(job);
  return {
    proposal: proposalFor(job, generation, { power: startsOf(job) }),
    phase: 'applying',
    act: (begun) => applyRepairs(begun, revision),
  };
};

/** Checks the machines and records the proposed repairs. Returns the run's outcome if there is nothing to apply. */
async function findRepairs(job: Job, revision: Revision): Promise<JobResult | undefined> {
  const { requester, preview } = job.run;
  const { name, machines } = await settledDeployment(job);
  job.show({ phase: 'checking' });
  const found = await checkHealth(job, revision);
  const only = healTargetOf(job.run);
  if (only && ![...machines.map(({ name }) => name), ...found.map(({ machine }) => machine)].includes(only))
    throw new Refusal(`${name} has no machine named "${only}".`, `See those it has with: machines ${name}`);
  // The other faulty machines stay in the list, so that the heal neither waits for them nor runs steps on them.
  const isAsked = ({ machine }: Remedy) => !only || machine === only;
  const asked = found.map((each) => (isAsked(each) ? each : leftAlone(each, `This heal is only for ${only}.`)));
  const remedies = requester ? asked : await claimAttempts(job, revision, found);
  if (!remedies) return superseded('What a person asked for goes first.');
  job.show({ remedies });
  if (preview) return remedies.some(({ repair }) => repair) ? undefined : { status: 'succeeded' };

  await forgetFailedRepairs(job, ({ name }) => !remedies.some(({ machine }) => machine === name));
  const faulty = remedies.filter(isAsked).length;
  if (faulty === 0) return { status: 'succeeded', outcome: { machines } };
  if (!remedies.some(({ repair }) => repair))
    return { status: 'failed', outcome: { problem: `Heal has no repair for ${count(faulty, 'machine')}.` } };
  if (machinesDue(remedies, 'start', 'create', 'replace').length > 0)
    await job.commit((tx, run) => job.services.runs.supersedeOthers(tx, run));
  return undefined;
}
