// biome-ignore-all lint/suspicious/noTemplateCurlyInString: templates and stacks have their own ${…}
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compiled, SECRET, STORAGE } from './template-stacks.ts';

const QUEUE = `Parameters:
  Name: { Type: String }
  Seconds: { Type: Number, Default: 30, AllowedValues: [30, 60] }
  Teams: { Type: CommaDelimitedList, Default: "" }
  Token: { Type: String, NoEcho: true, Default: none }
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub "\${Name}-jobs"
      FifoQueue: no
Outputs:
  QueueUrl: { Value: !Ref Jobs }
`;

const node = (lines) => `nodes:\n  queue:\n${lines.map((line) => `    ${line}\n`).join('')}`;
const indented = (text) => text.trimEnd().replace(/^/gm, '      ');
const FILES = { 'queue.yaml': QUEUE, 'storage.json': STORAGE };

async function made(broker, stack, files = {}, options = {}) {
  const { revision } = await compiled(broker, stack, { ...FILES, ...files }, options);
  return { hcl: revision.files['main.tf'].replace(/ +=/g, ' ='), body: revision.files['templates/queue.template'] };
}

describe('a cloudformation node', () => {
  const named = (source, ...more) => node([`cloudformation: ${source}`, 'inputs: { Name: shop }', ...more]);

  test('sends a YAML file, or a block of text, exactly as it was written', async () => {
    expect((await made('aws', named('./queue.yaml'))).body).toBe(QUEUE);
    expect((await made('aws', named(`|\n${indented(QUEUE)}`))).body).toBe(QUEUE);
  });

  test('spells out the short tags of an inline template, and substitutes nothing in it', async () => {
    const template = `Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub "\${AWS::StackName}-\${{ inputs.x }}"
      DelaySeconds: !If [Slow, 5, !Ref AWS::NoValue]
Outputs:
  Host: { Value: !GetAtt Db.Endpoint.Address }`;
    const { body } = await made('aws', node([`cloudformation:\n${indented(template)}`]));
    expect(JSON.parse(body)).toEqual({
      Resources: {
        Jobs: {
          Type: 'AWS::SQS::Queue',
          Properties: {
            QueueName: { 'Fn::Sub': '${AWS::StackName}-${{ inputs.x }}' },
            DelaySeconds: { 'Fn::If': ['Slow', 5, { Ref: 'AWS::NoValue' }] },
          },
        },
      },
      Outputs: { Host: { Value: { 'Fn::GetAtt': ['Db', 'Endpoint.Address'] } } },
    });
  });

  test('fetches a private URL for a deploy, and not for a validation', async () => {
    const asked = [];
    const server = createServer(({ headers }, response) => {
      asked.push(headers.authorization);
      response.end(QUEUE);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const stack = named(`http://127.0.0.1:${server.address().port}/queue.yaml`, 'auth: { token: { env: SECRET } }');

    await made('aws', stack, {}, { offline: true });
    expect(asked).toEqual([]);
    expect((await made('aws', stack)).body).toBe(QUEUE);
    expect(asked).toEqual([`Bearer ${SECRET}`]);
  });

  test.each([
    ['Resources: { A: { Type: AWS::SQS::Queue } }', [], '[]'],
    ['Resources: { A: { Type: AWS::IAM::Role } }', [], '["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"]'],
    ['Resources: { A: { Type: AWS::IAM::Role } }', ['capabilities: []'], '[]'],
    ['Transform: AWS::Serverless-2016-10-31\nResources: {}', [], '"CAPABILITY_AUTO_EXPAND"]'],
  ])('for %j with %j acknowledges %s', async (template, more, expected) => {
    const { hcl } = await made('aws', node(['cloudformation: ./t.yaml', ...more]), { 't.yaml': template });
    expect(/capabilities = (.*)/.exec(hcl)[1].slice(-expected.length)).toBe(expected);
  });

  test('counts JSON without its white space, and leaves a larger template to S3', async () => {
    const json = (size) => JSON.stringify({ Resources: {}, Metadata: Array(size).fill(1) }, null, 8);
    const stack = node(['cloudformation: ./t.json']);
    expect((await made('aws', stack, { 't.json': json(25_000) })).body).toHaveLength(50_029);
    await expect(made('aws', stack, { 't.json': json(26_000) })).rejects.toThrow(
      'stack.yaml:3: nodes.queue.cloudformation is 52029 bytes, and CloudFormation takes only 51200 directly. Upload it to S3',
    );
    expect((await made('aws', named('s3://bucket/big one.yaml'))).hcl).toContain(
      'template_url = "https://bucket.s3.amazonaws.com/big%20one.yaml"',
    );
  });

  test('does not leave the provider its own limit of 30 minutes', async () => {
    const { hcl } = await made('aws', named('./queue.yaml'));
    expect(hcl).toMatch(/timeouts \{\s+create = "24h"\s+update = "24h"\s+delete = "24h"/);
  });

  test('takes any name for an output where a loop makes them', async () => {
    const looped = 'Resources: {}\nOutputs:\n  Fn::ForEach::Urls: [Id, [A], { "Url${Id}": { Value: x } }]\n';
    const stack = `${node(['cloudformation: ./t.yaml'])}outputs:\n  url: \${{ nodes.queue.UrlA }}\n`;
    expect((await made('aws', stack, { 't.yaml': looped })).hcl).toContain('queue.outputs["UrlA"]');
  });

  test('gives nodes whose names differ only in punctuation stacks of their own', async () => {
    const nodes = ['a-b', 'a_b'].map((name) => `  ${name}: { cloudformation: { Resources: {} } }\n`);
    const names = (await made('aws', `nodes:\n${nodes.join('')}`)).hcl.match(/name = format.*/g);
    expect(new Set(names).size).toBe(2);
  });
});

test('an arm node sends plain JSON, with its types as Azure spells them', async () => {
  const { body } = await made('azure', node(['arm: ./storage.json', 'inputs: { sku: Standard_LRS }']));
  expect(JSON.parse(body)).toMatchObject({
    parameters: { sku: { type: 'String' }, password: { type: 'SecureString' } },
    variables: { script: 'echo ${HOME} %{ if }\necho // done' },
    outputs: { kept: { type: 'Int', value: "[parameters('days')]" } },
  });
});

test("an arm template's keys are read in any letter case, and an output with a space in its name can be wired", async () => {
  const template = JSON.stringify({
    $schema: 'x',
    contentversion: '1.0.0.0',
    Resources: [],
    Parameters: { site: { Type: 'string', defaultvalue: 'shop', allowedvalues: ['shop', 'blog'] } },
    Outputs: { 'Site URL': { type: 'string', value: 'x' } },
  });
  const stack = (inputs) => `${node(['arm: ./t.json', `inputs: { ${inputs} }`])}outputs:
  a: \${{ nodes.queue.Site URL }}
  b: \${{ nodes.queue["Site URL"] }}\n`;
  const { revision } = await compiled('azure', stack(''), { 't.json': template });
  const hcl = Object.values(revision.files).join('\n');
  expect(hcl).toContain('{ "site" = { "value" = "shop" } }');
  expect(hcl.match(/"site url", null/g).length).toBeGreaterThanOrEqual(2);
  await expect(compiled('azure', stack('site: wiki'), { 't.json': template })).rejects.toThrow('cannot be "wiki"');
});

const aws = (inputs) => ['aws', node(['cloudformation: ./queue.yaml', `inputs: { ${inputs} }`])];
const azure = (inputs) => ['azure', node(['arm: ./storage.json', `inputs: { ${inputs} }`])];
const using = ([broker, stack], output) => [broker, `${stack}outputs:\n  it: \${{ nodes.queue.${output} }}\n`];

test.each([
  [':4: nodes.queue.inputs lacks a value for Name.', aws('Seconds: 30')],
  [':4: nodes.queue.inputs.Second is not an input of this node. Did you mean "Seconds"?', aws('Name: a, Second: 1')],
  [':4: nodes.queue.inputs.Seconds must be a number.', aws('Name: a, Seconds: soon')],
  [':4: nodes.queue.inputs.Seconds cannot be "4500". Choose from: 30, 60.', aws('Name: a, Seconds: 4500')],
  [':4: nodes.queue.inputs.Name must be text.', aws('Name: [a, b]')],
  [':4: nodes.queue.inputs.Teams must be a list.', aws('Name: a, Teams: { a: b }')],
  ['"QueueURL", which is not an output of queue. Did you mean "QueueUrl"?', using(aws('Name: a'), 'QueueURL')],
  ['needs a broker on Amazon Web Services, and has azure', ['azure', aws('Name: a')[1]]],
  [':4: nodes.queue.inputs lacks a value for sku.', azure('days: 1')],
  [':4: nodes.queue.inputs.days must be a whole number.', azure('sku: Standard_LRS, days: 1.5')],
  ['sku cannot be "Standard_LSR". Did you mean "Standard_LRS"?', azure('sku: Standard_LSR')],
  ['"key", which is not an output of queue.', using(azure('sku: Standard_LRS'), 'key')],
])('a stack is refused with: %s', async (message, [broker, stack]) => {
  await expect(made(broker, stack)).rejects.toThrow(message);
});

test.each([
  ['aws', 'cloudformation', 'Resources:\n  A: 1\n B: 2\n', 'is not valid JSON or YAML, at line 3 of the template'],
  ['aws', 'cloudformation', 'a: *missing\n', 'is not valid JSON or YAML'],
  ['aws', 'cloudformation', STORAGE, 'is not a CloudFormation template: Resources is missing.'],
  ['azure', 'arm', QUEUE, 'is not an ARM template: $schema is missing.'],
  ['azure', 'arm', STORAGE.replace('"resources": [],', '"resources": []'), 'at line 17 of the template'],
  ['azure', 'arm', STORAGE.replace('"Int"', '"integer"'), 'parameters.days.type cannot be "integer"'],
  ['azure', 'arm', STORAGE.replace('/deployment', '/subscriptionDeployment'), 'a scope above a resource group'],
])('a bad template is refused (%#)', async (broker, kind, template, message) => {
  await expect(made(broker, node([`${kind}: ./bad`]), { bad: template })).rejects.toThrow(message);
});
