import { loadCloud } from '../../clouds/catalog.ts';
import { accessOf, brokerEnvironment } from '../../clouds/credentials.ts';
import { entryOf } from '../../config/config.ts';
import { type AccountInUse, otherAccountRefusal } from '../../deployments/accounts.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { scopeIn } from '../../deployments/drift/scan-scope.ts';
import { type BrokerApi, brokerApiOf } from '../../jobs/cloud-account.ts';
import type { Job } from '../../jobs/job.ts';
import { shortDigest } from '../../lib/digest.ts';
import { messageOf, Refusal, UserError } from '../../lib/user-error.ts';
import { type SignIn, signInsOf } from '../../stacks/account-keys.ts';
import type { Revision } from '../../stacks/revision.ts';

/** A worker may have no route to a cloud that HCP Terraform reaches for it. */
const LOOKUP_LIMIT_MS = 20_000;

/** A run asks a cloud again only if the credentials have changed. */
const lookups = new WeakMap<Job, Map<string, Promise<string | undefined>>>();

export type Identified = AccountInUse & { identity?: BrokerApi['api']['identity'] };

/** Returns the account that a broker's credentials are in now. A failure leaves the account unknown. */
export async function identify(job: Job, { key, broker, cloud, settings }: SignIn): Promise<Identified> {
  const unknown = { key, broker, cloud, settings, secrets: '', envSecrets: '' };
  const logFailure = (error: unknown) => {
    job.interrupt.signal.throwIfAborted();
    if (error instanceof UserError || (error instanceof Error && error.name === 'TimeoutError'))
      return void job.log(`The account of ${broker} is not known. ${messageOf(error)}`);
    throw error;
  };
  try {
    const config = job.services.config();
    const { env: written = {}, cloud: cloudNow } = entryOf(config.brokers, broker) ?? {};
    // Whatever needs such a broker explains that it is gone, or is on another cloud.
    if (cloudNow !== cloud) return unknown;
    const { env, secrets } = brokerEnvironment(
      config,
      broker,
      accessOf(loadCloud(config.folder, cloud)),
      job.worker.env,
    );
    const inEnv = Object.entries(written).flatMap(([name, ref]) => (typeof ref === 'string' ? [] : env[name]));
    const digests = { secrets: shortDigest(JSON.stringify(secrets)), envSecrets: shortDigest(JSON.stringify(inEnv)) };

    const brokerApi = brokerApiOf(job.worker, broker);
    const identity = brokerApi?.api.identity;
    if (!brokerApi || !identity) return { ...unknown, ...digests };
    const signal = AbortSignal.any([job.interrupt.signal, AbortSignal.timeout(LOOKUP_LIMIT_MS)]);
    const account = brokerApi.account(scopeIn(settings, brokerApi.api.scope), job.masker, signal);
    const asked = lookups.get(job) ?? new Map<string, Promise<string | undefined>>();
    const question = JSON.stringify([account.env, account.scope]);
    lookups.set(job, asked.set(question, asked.get(question) ?? identity.read(account).catch(logFailure)));
    return { ...unknown, ...digests, identity, id: await asked.get(question) };
  } catch (error) {
    return logFailure(error) ?? unknown;
  }
}

/** The run's deployment and its revision. A new deployment has no revision, and its preview no record either. */
export async function storedFor(job: Job): Promise<{ deployment?: Deployment; revision?: Revision }> {
  const { deployments } = job.services;
  return job.retryWhileDown(async () => {
    const deployment = await deployments.get(job.run.deployment);
    if (deployment?.id !== job.run.deploymentId) return {};
    return { deployment, revision: await deployments.revisions.get(deployment.id) };
  });
}

/**
 * Throws if a broker is in another account than the recorded one, and otherwise returns the brokers' accounts. `wanted`
 * is the revision that the run would store, whose settings may choose another account, as an AWS role does.
 */
export async function requireSameAccounts(job: Job, wanted?: Revision): Promise<Identified[]> {
  const { deployment, revision: stored } = await storedFor(job);
  const signIns = (revision?: Revision) => (revision ? signInsOf(revision, job.run.broker) : []);
  const accounts = await Promise.all(signIns(wanted ?? stored).map((each) => identify(job, each)));
  for (const account of accounts) {
    const { key, id, identity } = account;
    // A record outlives the broker that a stack no longer uses.
    const recorded = signIns(stored).some((each) => each.key === key) && entryOf(deployment?.accounts ?? {}, key);
    if (recorded && identity && id && id !== recorded.id)
      throw otherAccountRefusal(job.run.deployment, identity.term, recorded.id, account);
  }
  return accounts;
}

/**
 * Throws unless each broker is in the account that a proposal was made in. A saved plan is applied with no refresh, and
 * a provider takes a resource that it cannot find for deleted.
 */
export async function requireProposedAccounts(job: Job, proposed: AccountInUse[], isStack: boolean): Promise<void> {
  for (const then of proposed) {
    const now = await identify(job, then);
    const refuse = (problem: string) => {
      throw new Refusal(problem, `Check the broker's credentials, and ask again with: ${job.run.command}`);
    };
    // The run itself explains why it cannot read the credentials.
    if (!now.secrets) continue;
    const isKnown = then.id !== undefined && now.id !== undefined;
    const term = now.identity?.term;
    if (isKnown && then.id !== now.id)
      refuse(
        `This was planned in the ${term} ${then.id}, but the broker ${then.broker} now uses the ${term} ${now.id}.`,
      );
    if (then.id !== undefined && !isKnown)
      refuse(`This was planned in the ${term} ${then.id}, and the account of ${then.broker} cannot be confirmed now.`);
    if ((!isKnown && then.secrets !== now.secrets) || (isStack && then.envSecrets !== now.envSecrets))
      refuse(`The credentials of ${then.broker} have changed since this was planned, and may be for another account.`);
  }
}
