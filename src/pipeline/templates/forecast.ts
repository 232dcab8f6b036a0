import { CHANGE_SET_NEEDS, forecastByChangeSet } from '../../clouds/templates/change-set.ts';
import { AWS_STACK, type Forecast, isTemplate, uncertainForecast } from '../../clouds/templates/forecast.ts';
import { forecastByWhatIf, WHAT_IF_NEEDS } from '../../clouds/templates/what-if.ts';
import { valueAt } from '../../engines/terraform/attributes.ts';
import type { Change } from '../../engines/terraform/plan.ts';
import type { Job } from '../../jobs/job.ts';
import { reportLookupFailure, templateAccountFor } from '../../jobs/template-account.ts';
import type { TemplateVerdict } from '../../runs/template-verdict.ts';
import type { Revision } from '../../stacks/revision.ts';
import { stuckAt } from './stuck-stacks.ts';

interface ForecastedChanges {
  /** The changes to show to users. A stuck stack that must be deleted first is a replacement. No-ops are left out. */
  changes: Change[];
  templates: TemplateVerdict[];
}

/**
 * Asks the cloud what each planned change to a CloudFormation or ARM template would do, since Terraform cannot see
 * inside a template.
 */
export async function forecastTemplates(job: Job, revision: Revision, changes: Change[]): Promise<ForecastedChanges> {
  const forecasted: ForecastedChanges = { changes: [], templates: [] };
  for (const change of changes) {
    const { address, action, region } = change;
    const forecast = isTemplate(change) ? await forecastFor(job, revision, change, changes) : undefined;
    if (forecast?.idle && onlyResendsParameters(change)) continue;
    const stuck = change.type === AWS_STACK ? await stuckAt(job, revision, change) : undefined;

    const isInTheWay = stuck && action === 'create';
    forecasted.changes.push(isInTheWay ? { ...change, action: 'replace', forcedBy: ['a failed creation'] } : change);
    if (!forecast && !stuck) continue;
    const { losses = [], doubts = [] } = forecast ?? {};
    forecasted.templates.push({
      resource: address,
      losses,
      doubts,
      stuck: stuck?.explanation,
      deleteFirst: isInTheWay ? { address, id: stuck.id, region } : undefined,
    });
  }
  return forecasted;
}

/** CloudFormation hides a NoEcho parameter, so Terraform always plans to send it. */
const onlyResendsParameters = ({ differences }: Change) =>
  differences.every(({ attribute }) => attribute === 'parameters' || attribute === 'outputs');

async function forecastFor(job: Job, revision: Revision, change: Change, all: Change[]): Promise<Forecast | undefined> {
  const { address, type, action, after, differences } = change;
  if (action === 'create')
    return mayDeleteFromGroup(change, all) ? uncertainForecast(COMPLETE_MODE_WARNING) : undefined;
  if (action !== 'update') return undefined;

  const needs = type === AWS_STACK ? CHANGE_SET_NEEDS : WHAT_IF_NEEDS;
  const unknown = differences.find(({ attribute, known }) => !known && needs.includes(attribute));
  if (unknown) return uncertainForecast(`${unknown.path} is known only after the apply`);
  if (!after) return uncertainForecast("the plan's values cannot be read");

  const means = type === AWS_STACK ? 'change set' : 'what-if';
  job.log(`${address}: asking for a ${means}`);
  try {
    const account = templateAccountFor(job, revision, change);
    return await (type === AWS_STACK
      ? forecastByChangeSet(account, after, (line) => job.log(line))
      : forecastByWhatIf(account, after));
  } catch (error) {
    return uncertainForecast(`there is no ${means}. ${reportLookupFailure(job, address, error)}`);
  }
}

const COMPLETE_MODE_WARNING = 'it is deployed in Complete mode, which deletes whatever else its resource group holds';

/** Whether a new ARM deployment may delete resources. In Complete mode it may, unless its resource group is new too. */
function mayDeleteFromGroup({ after }: Change, all: Change[]): boolean {
  const group = valueAt(after, 'resource_group_name');
  const makesGroup = (each: Change) =>
    each.type === 'azurerm_resource_group' && each.action === 'create' && valueAt(each.after, 'name') === group;
  return valueAt(after, 'deployment_mode') === 'Complete' && !all.some(makesGroup);
}
