import type { _InstanceType, EC2Client, Instance as Ec2Instance } from '@aws-sdk/client-ec2';
import { valueAt } from '../../../engines/terraform/attributes.ts';
import { requirePackage } from '../../../lib/require-package.ts';
import { messageOf, UserError } from '../../../lib/user-error.ts';
import { redactAndTruncate } from '../account.ts';
import type { CloudAccount, CloudApi, Instance, StoppingMachine } from '../api.ts';
import { switchPower } from '../power.ts';
import { strings } from '../rules.ts';
import { tagMap, withoutAutomaticTags } from '../tags.ts';
import { listedRules, recordedRules } from './rules.ts';

const PAGE_SIZE = 1000;
const AUTOMATIC_TAGS = /^aws:/;

const NEXT_STEPS: [RegExp, string][] = [
  [/Unauthorized|AccessDenied/, "Give the broker's credentials the permissions on the AWS page of the manual."],
  [/AuthFailure|Token|Signature|Credentials/, "Renew the broker's credentials where the worker reads them."],
  [/RequestLimitExceeded|Throttl/, 'Try again later, or check for drift less often.'],
  [/Insufficient\w*Capacity/, "AWS has no capacity for that size in the machine's zone. Try later, or another size."],
];

export function awsFailure(account: CloudAccount, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const code = error instanceof Error ? error.name : 'Error';
  return new UserError(
    `A request to AWS failed${code === 'Error' ? '' : ` with ${code}`}.`,
    NEXT_STEPS.find(([codes]) => codes.test(code))?.[1] ?? 'Check that the worker can reach AWS, and try again.',
    redactAndTruncate(messageOf(error), [account.env.AWS_SECRET_ACCESS_KEY, account.env.AWS_SESSION_TOKEN]),
  );
}

/** Runs `work`, explains any failure of it, and closes the client. */
export async function withAwsClient<T>(account: CloudAccount, client: { destroy(): void }, work: () => Promise<T>) {
  try {
    return await work();
  } catch (error) {
    account.signal.throwIfAborted();
    throw awsFailure(account, error);
  } finally {
    client.destroy();
  }
}

type Sdk = typeof import('@aws-sdk/client-ec2');

/** The SDK is 20 MB of code, which only a worker that watches AWS should have to load. */
async function withEc2<T>(account: CloudAccount, work: (client: EC2Client, sdk: Sdk) => Promise<T>): Promise<T> {
  const { clientConfig } = await import('./client.ts');
  const sdk: Sdk = requirePackage('@aws-sdk/client-ec2');
  const client = new sdk.EC2Client(await clientConfig(account, 'EC2'));
  return withAwsClient(account, client, () => work(client, sdk));
}

/** AWS asks no permission for this call. */
async function callerAccount(account: CloudAccount): Promise<string | undefined> {
  const { clientConfig } = await import('./client.ts');
  const sdk: typeof import('@aws-sdk/client-sts') = requirePackage('@aws-sdk/client-sts');
  const client = new sdk.STSClient(await clientConfig(account, 'STS'));
  const ask = () => client.send(new sdk.GetCallerIdentityCommand(), { abortSignal: account.signal });
  return (await withAwsClient(account, client, ask)).Account;
}

/** An instance store is erased when its instance stops, so a stopped instance has nothing left to lose. */
async function hasInstanceStore(account: CloudAccount, { size, power, planned }: StoppingMachine): Promise<boolean> {
  if ((power ?? valueAt(planned, 'instance_state')) === 'stopped') return false;
  return withEc2(account, async (client, sdk) => {
    const command = new sdk.DescribeInstanceTypesCommand({ InstanceTypes: [size as _InstanceType] });
    const { InstanceTypes: [type] = [] } = await client.send(command, { abortSignal: account.signal });
    if (!type) throw new Error(`The reply does not describe ${size}.`);
    return Boolean(type.InstanceStorageSupported);
  });
}

/** Terminated instances linger in listings for about an hour. */
function instancesIn({ Reservations }: { Reservations?: { Instances?: Ec2Instance[] }[] }): Instance[] {
  // The SDK reads any XML, a proxy's page included, as a reply with nothing in it.
  if (!Reservations) throw new Error('The reply is not a list of instances.');
  return Reservations.flatMap(({ Instances = [] }) => Instances)
    .filter(({ State }) => State?.Name !== 'terminated')
    .map(instanceOf);
}

function instanceOf({ InstanceId: id, State, Tags = [], SecurityGroups = [], ...rest }: Ec2Instance): Instance {
  if (!id) throw new Error('The reply has an instance with no id.');
  const tags = withoutAutomaticTags(
    Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value])),
    AUTOMATIC_TAGS,
  );
  return {
    id,
    name: tags.Name || id,
    power: State?.Name === 'running' || State?.Name === 'stopped' ? State.Name : 'changing',
    size: rest.InstanceType ?? null,
    zone: rest.Placement?.AvailabilityZone ?? null,
    privateIp: rest.PrivateIpAddress || null,
    publicIp: rest.PublicIpAddress || null,
    tags,
    securityGroups: SecurityGroups.flatMap(({ GroupId }) => GroupId ?? []).sort(),
  };
}

export const aws: CloudApi = {
  identity: { term: 'AWS account', read: callerAccount },
  stopErasesDisk: hasInstanceStore,
  scope: ['region', 'roleArn', 'externalId'],
  covers: {
    aws_instance: [
      'instance_state',
      'instance_type',
      'private_ip',
      'private_dns',
      'public_ip',
      'public_dns',
      'tags',
      'tags_all',
      'security_groups',
      'vpc_security_group_ids',
    ],
    aws_security_group: ['ingress', 'egress'],
  },
  removesAddedTags: true,
  recorded: ({ tags, tags_all, vpc_security_group_ids }) => ({
    tags: withoutAutomaticTags(tagMap.parse(tags_all ?? tags), AUTOMATIC_TAGS),
    securityGroups: strings.parse(vpc_security_group_ids).toSorted(),
  }),
  recordedRules,

  list: (account) =>
    withEc2(account, async (client, sdk) => {
      const paging = { client, pageSize: PAGE_SIZE };
      const options = { abortSignal: account.signal };
      const instances: Instance[] = [];
      for await (const page of sdk.paginateDescribeInstances(paging, {}, options)) instances.push(...instancesIn(page));

      const rules: Record<string, string[]> = {};
      const own = { Filters: [{ Name: 'tag-key', Values: ['muster'] }] };
      for await (const { SecurityGroups = [] } of sdk.paginateDescribeSecurityGroups(paging, own, options)) {
        for (const group of SecurityGroups) if (group.GroupId) rules[group.GroupId] = listedRules(group);
      }
      return { instances, rules };
    }),

  setPower: (account, target, power) =>
    withEc2(account, (client, sdk) => {
      const options = { abortSignal: account.signal };
      // A filter, unlike a list of ids, does not make a missing instance an error.
      const byId = { Filters: [{ Name: 'instance-id', Values: [target.id] }] };
      const ids = { InstanceIds: [target.id] };
      return switchPower(target, power, account.signal, {
        read: async () => instancesIn(await client.send(new sdk.DescribeInstancesCommand(byId), options))[0]?.power,
        async requestChange() {
          if (power === 'running') await client.send(new sdk.StartInstancesCommand(ids), options);
          else await client.send(new sdk.StopInstancesCommand(ids), options);
        },
      });
    }),
};
