import type { Instance } from '../clouds/api/api.ts';
import { strayFinding } from '../runs/sightings.ts';
import { UserError } from '../user-error.ts';
import { reachOf } from './cloud-account.ts';
import type { Ending, Job } from './job.ts';
import { readForSurvey, scopesOf, survey } from './survey.ts';

/** Looks for strays on one broker now. */
export async function scan(job: Job): Promise<Ending> {
  const { services, run, interrupt } = job;
  const { broker } = run;
  job.show({ phase: 'checking' });
  const reach = reachOf(job.shop, broker);
  if (!reach)
    throw new UserError(`The cloud of ${broker} cannot be listed.`, 'Its cloud.yaml must name an api for that.');

  const own = await readForSurvey(services, broker);
  const strays = new Map<string, Instance>();
  for (const scope of scopesOf(reach, broker, own.found)) {
    const found = await survey({ services, reach, broker, scope, own, thorough: true, signal: interrupt.signal });
    for (const stray of found.strays) strays.set(stray.id, stray);
  }
  return { status: 'succeeded', outcome: { findings: [...strays.values()].map(strayFinding) } };
}
