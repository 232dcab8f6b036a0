import { isDeepStrictEqual } from 'node:util';
import { AWS_STACK, isTemplate } from '../../clouds/templates/forecast.ts';
import { detectDrift, type StackDriftResult } from '../../clouds/templates/stack-drift.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import type { Unchecked } from '../../deployments/drift/drift.ts';
import { type Finding, finding } from '../../deployments/drift/findings.ts';
import type { Change, Plan } from '../../engines/terraform/plan.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import {
  reportLookupFailure,
  type TemplateLocation,
  templateAccountFor,
  templatesOf,
} from '../../jobs/template-account.ts';
import { lookUpStuck } from '../../pipeline/templates/stuck-stacks.ts';
import type { Revision } from '../../stacks/revision.ts';

const foundInside = ({ drift }: Deployment): Finding[] =>
  drift?.findings.flatMap((each) => (each.source === 'contents' ? finding.parse(each) : [])) ?? [];

/** Returns the drift inside a deployment's templates, which no plan shows, and the templates that were not checked. */
export async function checkTemplates(job: Job, revision: Revision, deployment: Deployment, plan: Plan) {
  const seen: Finding[] = [];
  const unchecked: Unchecked[] = [];
  const gone = new Set(plan.drift.filter(({ action }) => action === 'delete').map(({ address }) => address));

  for (const template of templatesOf(deployment).filter(({ address }) => !gone.has(address))) {
    const { address } = template;
    const { drifts, gaps } = await detect(job, revision, template);
    const found = drifts.map((each) => ({ ...each, resource: `${address}/${each.resource}` }));
    seen.push(...found);
    if (gaps.length === 0) continue;
    unchecked.push({ resource: address, reason: gaps.join(' ').replace(/\.$/, '') });
    // Keep earlier findings open for the resources that could not be checked.
    const isOpen = ({ resource }: Finding) =>
      resource.startsWith(`${address}/`) && !found.some((each) => each.resource === resource);
    seen.push(...foundInside(deployment).filter(isOpen));
  }
  return { seen, unchecked };
}

async function detect(job: Job, revision: Revision, template: TemplateLocation): Promise<StackDriftResult> {
  const { address, type, id } = template;
  if (type !== AWS_STACK || !id) return { drifts: [], gaps: ['Azure has no drift detection for a template'] };
  try {
    return await detectDrift(templateAccountFor(job, revision, template), id, (text) => job.masker.mask(text));
  } catch (error) {
    const reason = reportLookupFailure(job, address, error);
    return { drifts: [], gaps: [(await lookUpStuck(job, revision, template))?.explanation ?? reason] };
  }
}

/** Notes the drift inside templates, which `drift revert` and `drift accept` cannot resolve. */
export async function noteDriftInside(job: Job): Promise<void> {
  const inside = [...new Set(foundInside(await job.deployment()).map(({ resource }) => resource))].join(', ');
  const remedy = 'Undo that in the cloud, or edit the template to match and deploy it.';
  if (inside) await addNotes(job, [`Terraform cannot reach the drift in ${inside}. ${remedy}`]);
}

/** Drops updates to templates that a refresh found unchanged. Such an update only resends hidden parameters. */
export function withoutResends(changes: Change[], stored: string | undefined, refreshed: string): Change[] {
  const attributesIn = (state: string | undefined, at: string) =>
    readState(state)?.resources.find(({ address }) => address === at)?.attributes;
  const isAsItWas = ({ address }: Change) =>
    isDeepStrictEqual(attributesIn(stored, address), attributesIn(refreshed, address));
  return changes.filter((change) => !(isTemplate(change) && change.action === 'update' && isAsItWas(change)));
}
