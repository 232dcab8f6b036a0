import type { CloudAccount } from '../clouds/api/api.ts';
import { brokerEnvironment } from '../clouds/credentials.ts';
import { ARM_DEPLOYMENT, AWS_STACK } from '../clouds/templates/forecast.ts';
import type { Deployment } from '../deployments/deployment.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import { isStack, nodeAt } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import type { Job } from './job.ts';

/** The fields that locate the resource of a CloudFormation or ARM template. */
export interface TemplateLocation {
  address: string;
  type: string;
  id?: string;
  region?: string;
}

const TEMPLATE_ADDRESS = new RegExp(`(?:^|\\.)(${AWS_STACK}|${ARM_DEPLOYMENT})\\.[\\w-]+(?:\\[.*\\])?$`);

/** Returns a deployment's template resources. They come from its record, which is available with any state backend. */
export const templatesOf = ({ resources }: Deployment): (TemplateLocation & { tainted: boolean })[] =>
  resources.flatMap((resource) => {
    const type = TEMPLATE_ADDRESS.exec(resource.address)?.[1];
    return type ? [{ ...resource, type }] : [];
  });

function candidatesFor(job: Job, revision: Revision, address: string) {
  if (!isStack(revision)) return [{ ...revision, broker: job.run.broker }];
  const node = nodeAt(revision, address);
  return revision.accounts.filter(({ key }) => !node || node.accounts.includes(key));
}

/** Returns the cloud credentials and scope of the broker that a template was deployed with. */
export function templateAccountFor(
  job: Job,
  revision: Revision,
  { address, type, id, ...rest }: TemplateLocation,
): CloudAccount {
  const config = job.services.config();
  const cloud = type === AWS_STACK ? 'aws' : 'azure';
  // A module may put a stack in a region of its own choice.
  const region = /^arn:[\w-]+:cloudformation:([\w-]+):/.exec(id ?? '')?.[1] ?? rest.region;
  const onCloud = candidatesFor(job, revision, address).filter(({ access }) => access.cloud === cloud);
  const found = onCloud.find(({ settings }) => settings.region === region) ?? onCloud[0];
  if (!found) throw new UserError(`It is not on a broker of the cloud ${cloud}.`, '');

  const { env, secrets } = brokerEnvironment(config, found.broker, found.access, job.worker.env);
  job.masker.add(secrets);
  const scope = { ...found.settings, ...(region && { region }) };
  return { env, scope, loopbackOnly: config.loopbackOnly, signal: job.interrupt.signal };
}

/**
 * Logs a failed cloud lookup, and returns the reason as part of a sentence. A failed lookup never fails a run, but this
 * throws if the run was cancelled.
 */
export function reportLookupFailure(job: Job, address: string, error: unknown): string {
  job.interrupt.signal.throwIfAborted();
  const { problem, diagnosis } = error instanceof UserError ? error : { problem: messageOf(error), diagnosis: '' };
  job.log(`${address}: ${problem} ${diagnosis}`);
  const isSentence = /^[^<{\n]+$/.test(diagnosis);
  return `${problem} ${isSentence ? diagnosis : ''}`.trim().replace(/\.$/, '');
}
