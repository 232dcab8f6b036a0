import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { aws } from '../../../src/clouds/api/aws/aws.ts';
import { clientConfig } from '../../../src/clouds/api/aws/client.ts';

const KEYS = { AWS_ACCESS_KEY_ID: 'key', AWS_SECRET_ACCESS_KEY: 'the-secret' };
const LOCAL = 'http://127.0.0.1:1';
const OWN_ROLE = { AWS_ENDPOINT_URL: LOCAL, AWS_EC2_METADATA_DISABLED: 'false' };
const account = (env, scope = {}) => ({
  env,
  scope: { region: 'us-east-1', ...scope },
  loopbackOnly: true,
  signal: new AbortController().signal,
});

// Making a client sends nothing, so nothing is contacted even if it is not refused.
test.for([
  { env: KEYS, says: 'AWS EC2, ec2.us-east-1.amazonaws.com, is outside loopback' },
  { env: { ...KEYS, AWS_ENDPOINT_URL_EC2: LOCAL }, scope: { roleArn: 'arn' }, says: 'AWS STS, sts.us-east-1' },
  { env: OWN_ROLE, says: 'may reach outside loopback' },
  {
    env: { ...OWN_ROLE, AWS_CONTAINER_CREDENTIALS_FULL_URI: 'https://credentials.invalid' },
    says: "the container's credentials, credentials.invalid, is outside loopback",
  },
  {
    env: { ...OWN_ROLE, AWS_CONTAINER_CREDENTIALS_FULL_URI: LOCAL, AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: '/role' },
    says: 'may reach outside loopback',
  },
  { env: { AWS_ENDPOINT_URL: LOCAL, AWS_PROFILE: 'dev' }, says: 'may reach outside loopback' },
  { env: { AWS_ENDPOINT_URL: LOCAL }, says: 'The broker gives no AWS_ACCESS_KEY_ID.' },
])('no client is made when $says', async ({ env, scope, says }) => {
  await expect(clientConfig(account(env, scope), 'EC2')).rejects.toThrow(says);
});

/** moto would need over a thousand instances to send a second page. */
async function listWith(pageTwo) {
  const server = createServer(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const instances = form.get('NextToken') === 'two' ? pageTwo : page('i-1', '<nextToken>two</nextToken>');
    const [status, body] =
      form.get('Action') === 'DescribeInstances' ? instances : [200, '<R><securityGroupInfo/></R>'];
    response.writeHead(status).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return aws.list(account({ ...KEYS, AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` }));
}

const page = (id, rest = '') => [
  200,
  `<DescribeInstancesResponse><reservationSet><item><instancesSet><item>
     <instanceId>${id}</instanceId><instanceState><name>shutting-down</name></instanceState>
     <tagSet><item><key>aws:autoscaling:groupName</key><value>web</value></item></tagSet>
   </item></instancesSet></item></reservationSet>${rest}</DescribeInstancesResponse>`,
];

test('every page is read, and a bad one fails the whole listing', async () => {
  const { instances } = await listWith(page('i-2'));
  expect(instances.map(({ id, power, tags }) => [id, power, tags])).toEqual([
    ['i-1', 'changing', {}],
    ['i-2', 'changing', {}],
  ]);

  const refusal = '<Response><Errors><Error><Code>AuthFailure</Code><Message>No</Message></Error></Errors></Response>';
  await expect(listWith([401, refusal])).rejects.toThrow("failed with AuthFailure. Renew the broker's credentials");
  await expect(listWith([200, '<html><body>Sign in</body></html>'])).rejects.toThrow('A request to AWS failed.');
});
