import { z } from 'zod';
import { parseJson } from '../../lib/json.ts';
import type { CloudAccount } from '../api/api.ts';
import { connect } from '../api/azure/client.ts';
import { pollCloud } from '../api/poll.ts';
import { type Forecast, uncertainForecast } from './forecast.ts';

const API_VERSION = '2025-04-01';
const UNDERSTOOD = ['Create', 'Delete', 'Modify', 'NoChange', 'Ignore'];

/** `azurerm_resource_group_template_deployment`, as a plan would leave it. */
const plannedDeployment = z.object({
  id: z.string().startsWith('/subscriptions/'),
  deployment_mode: z.string(),
  template_content: z.string().nullish(),
  template_spec_version_id: z.string().nullish(),
  parameters_content: z.string().nullish(),
});

/** The attributes that a what-if is made from. */
export const WHAT_IF_NEEDS = Object.keys(plannedDeployment.shape);

const propertyChange = z.object({
  path: z.string(),
  propertyChangeType: z.string(),
  before: z.unknown().optional(),
  get children() {
    return z.array(propertyChange).nullish();
  },
});

const change = z.object({
  resourceId: z.string().nullish(),
  symbolicName: z.string().nullish(),
  changeType: z.string(),
  delta: z.array(propertyChange).nullish(),
});

const failure = z.object({
  message: z.string(),
  get details() {
    return z.array(failure).nullish();
  },
});

const result = z.object({
  status: z.string(),
  error: failure.nullish(),
  properties: z
    .object({
      changes: z.array(change).nullish(),
      potentialChanges: z.array(change).nullish(),
      diagnostics: z.array(z.object({ level: z.string(), message: z.string() })).nullish(),
    })
    .nullish(),
});

/** Asks Azure what the provider's update would do. */
export async function forecastByWhatIf(account: CloudAccount, attributes: unknown): Promise<Forecast> {
  const planned = plannedDeployment.parse(attributes);
  const { template_spec_version_id: spec } = planned;
  const properties = {
    mode: planned.deployment_mode,
    ...(spec ? { templateLink: { id: spec } } : { template: parseJson(planned.template_content ?? '') }),
    parameters: parseJson(planned.parameters_content || '{}'),
    whatIfSettings: { resultFormat: 'FullResourcePayloads' },
  };
  const http = await connect(account);
  const path = `${encodeURI(planned.id.slice(1))}/whatIf?api-version=${API_VERSION}`;
  const begun = await http.exchange('POST', path, result.optional(), { properties });
  const location = begun.headers.get('location');
  if (!location) return begun.body ? forecastOf(begun.body) : uncertainForecast('Azure gave no answer to the what-if');

  const ended = await pollCloud('The what-if', account.signal, async () => {
    const answer = await http.get(location, result.optional());
    return answer && /^(Succeeded|Failed|Canceled)$/.test(answer.status) ? answer : undefined;
  });
  return forecastOf(ended);
}

const causeOf = ({ message, details }: z.infer<typeof failure>): string =>
  details?.[0] ? causeOf(details[0]) : message;

const nameOf = ({ resourceId, symbolicName }: z.infer<typeof change>) =>
  resourceId?.replace(/^.*?\/providers\//i, '') ?? symbolicName ?? 'a resource';

function forecastOf({ status, error, properties }: z.infer<typeof result>): Forecast {
  if (status !== 'Succeeded' || error || !properties?.changes)
    return uncertainForecast(`the what-if failed: ${error ? causeOf(error) : 'no reason was given'}`);
  const { changes, potentialChanges, diagnostics } = properties;
  const unseen = changes.filter(({ changeType }) => !UNDERSTOOD.includes(changeType));
  const potential = potentialChanges ?? [];
  const atRisk = [...potential.filter(isDelete).map(nameOf), ...[...changes, ...potential].flatMap(droppedChildren)];
  return {
    losses: changes.filter(isDelete).map((each) => ({ action: 'delete', what: nameOf(each) })),
    doubts: [
      ...unseen.map((each) => `the what-if cannot tell what happens to ${nameOf(each)}`),
      ...atRisk.map((what) => `${what} may be deleted`),
      ...(diagnostics ?? []).flatMap(({ level, message }) => (level === 'Info' ? [] : `the what-if warns: ${message}`)),
    ],
  };
}

const isDelete = ({ changeType }: z.infer<typeof change>) => changeType === 'Delete';

/** What-if also reports a child that stays: one that the template declares as a resource, or that Azure adds itself. */
const droppedChildren = (changed: z.infer<typeof change>): string[] =>
  (changed.delta ?? []).flatMap((each) => droppedParts(each)).map((part) => nameOf(changed) + part);

const named = z.object({ name: z.string() });

/**
 * Returns the child resources that a property change deletes. Even in Incremental mode, Azure deletes the subnets,
 * rules and the like that a template leaves out of their parent. Such children are the named items of a list. Any other
 * deleted property is a setting, or a default that what-if does not know.
 */
function droppedParts(property: z.infer<typeof propertyChange>, list = ''): string[] {
  const { path, propertyChangeType, before, children } = property;
  const isItem = /^\d+$/.test(path);
  const name = isItem ? list : path.replace(/^.*\./, '');
  if (propertyChangeType !== 'Delete') return (children ?? []).flatMap((child) => droppedParts(child, name));
  const items = isItem ? [before] : Array.isArray(before) ? before : [];
  return items.flatMap((item) => named.safeParse(item).data ?? []).map((item) => `/${name}/${item.name}`);
}
