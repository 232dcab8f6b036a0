import type { Deployment } from '../deployments/deployment.ts';
import { firstLifetime } from '../policy/lifetimes.ts';
import { policyOf } from '../policy/policy.ts';
import type { RequestOf } from '../runs/run.ts';
import { stackRequest } from '../stacks/request.ts';
import type { Context } from './context.ts';
import { placeOfCard } from './places.ts';

/** Returns the record that holds a new deployment's name until its first apply. Throws if its lifetime is too long. */
export function newDeployment(
  context: Context,
  identity: Pick<Deployment, 'name' | 'id' | 'broker'>,
  request: RequestOf<'create' | 'deploy'>,
): Deployment {
  const { config, services, account } = context;
  return {
    ...identity,
    ...(request.action === 'create'
      ? { spec: request.spec }
      : { spec: { count: 0, profiles: [], settings: {} }, stack: stackRequest.parse(request.change) }),
    home: placeOfCard(context, identity),
    createdBy: account,
    createdAt: services.now(),
    generation: 0,
    machines: [],
    resources: [],
    lifetime: firstLifetime(policyOf(config, identity.broker), services.now(), account, request.ttlMs),
  };
}
