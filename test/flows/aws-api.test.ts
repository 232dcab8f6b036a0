import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AuthorizeSecurityGroupIngressCommand, EC2Client } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { aws } from '../../src/clouds/api/aws/aws.ts';
import { clientConfig } from '../../src/clouds/api/aws/client.ts';
import { readState } from '../../src/engines/terraform/state-file.ts';
import { terminateInstance } from '../../src/sandbox/aws-console.ts';
import { install } from '../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;
let resources = [];
let account = {};

beforeAll(async () => {
  muster = await install();
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL } = muster.info.env;
  account = {
    env: { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL },
    scope: { region: muster.info.awsRegion, roleArn: null, externalId: null },
    loopbackOnly: true,
    signal: new AbortController().signal,
  };
  await muster.expectSaid('create web broker=aws count=1', 'succeeded');
  const { deployments, states } = muster.services;
  ({ resources } = readState((await states.current.get((await deployments.get('web')).id)).content));
});
afterAll(() => muster.stop());

const listed = async (given = account) => (await aws.list(given)).instances;

test("a new cluster is listed just as Terraform's state has it", async () => {
  const { id, attributes } = resources.find(({ type }) => type === 'aws_instance');
  const [group, ...others] = aws.recordedRules(resources);
  const { instances, rules } = await aws.list(account);

  expect(instances).toEqual([
    {
      id,
      name: 'web-1',
      power: 'running',
      size: attributes.instance_type,
      zone: attributes.availability_zone,
      privateIp: attributes.private_ip,
      publicIp: attributes.public_ip || null,
      ...aws.recorded(attributes),
    },
  ]);
  expect(instances[0]).toMatchObject({ tags: { 'muster-machine': 'web-1' }, securityGroups: [group.id] });
  expect(others).toEqual([]);
  expect(rules).toEqual({ [group.id]: group.rules });
  expect(group.rules).toEqual([
    `in all from ${group.id}`,
    expect.stringMatching(/^in tcp \d+ from 0\.0\.0\.0\/0$/),
    'out all to 0.0.0.0/0',
  ]);
});

test('a rule added by hand is listed, one line for each source', async () => {
  const [{ id, rules }] = aws.recordedRules(resources);
  const sources = { IpRanges: [{ CidrIp: '192.0.2.0/24' }], Ipv6Ranges: [{ CidrIpv6: '::/0' }] };
  const IpPermissions = [{ IpProtocol: 'udp', FromPort: 80, ToPort: 90, ...sources }];
  await new EC2Client(await clientConfig(account, 'EC2')).send(
    new AuthorizeSecurityGroupIngressCommand({ GroupId: id, IpPermissions }),
  );

  const added = ['in udp 80-90 from 192.0.2.0/24', 'in udp 80-90 from ::/0'];
  expect((await aws.list(account)).rules[id]).toEqual([...rules, ...added].sort());
});

test("a role is assumed, and then it is that role's account which is listed", async () => {
  const as = (owner) => ({
    ...account,
    scope: { ...account.scope, roleArn: `arn:aws:iam::${owner}:role/muster`, externalId: 'shop' },
  });
  expect(await listed(as('123456789012'))).toHaveLength(1);
  expect(await listed(as('210987654321'))).toEqual([]);
});

test("a profile is read from the broker's files, and may not borrow the worker's credentials", async () => {
  const { AWS_ENDPOINT_URL } = account.env;
  const [AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE] = ['config', 'keys'].map((name) => join(muster.dir, name));
  writeFileSync(AWS_SHARED_CREDENTIALS_FILE, '[dev]\naws_access_key_id = dev\naws_secret_access_key = secret\n');
  writeFileSync(
    AWS_CONFIG_FILE,
    '[profile lead]\nrole_arn = arn\nsource_profile = own\n[profile own]\ncredential_source = Environment\n',
  );
  const as = (AWS_PROFILE) => ({
    ...account,
    env: { AWS_ENDPOINT_URL, AWS_PROFILE, AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE },
    loopbackOnly: false,
  });
  expect(await listed(as('dev'))).toHaveLength(1);
  await expect(listed(as('lead'))).rejects.toThrow('The AWS profile own has a credential_source');
  await expect(listed(as('absent'))).rejects.toThrow("Renew the broker's credentials");
});

test('a machine is stopped and started, and once terminated is no longer listed', async () => {
  const [machine] = await listed();
  for (const power of ['stopped', 'running']) {
    await aws.setPower(account, machine, power);
    expect(await listed()).toMatchObject([{ id: machine.id, power }]);
  }
  await terminateInstance(muster.info, machine.id);
  expect(await listed()).toEqual([]);
  await expect(aws.setPower(account, machine, 'running')).rejects.toThrow('no longer exists');
});
