import { z } from 'zod';
import { sourceAuth } from '../../config/sections/source-auth.ts';
import { listOf } from '../../config/values.ts';
import { fromKeys, mapValues } from '../../lib/objects.ts';
import { block, literal, mapTerm, quoted } from '../hcl.ts';
import { cachedOutputs } from '../templates/cached-outputs.ts';
import { checkChoice } from '../templates/choices.ts';
import {
  type CloudFormationOutline,
  capabilitiesFor,
  capability,
  cloudFormationOutline,
  isNoEcho,
  longForm,
  type Parameter,
  takesList,
} from '../templates/cloudformation.ts';
import { cloudName } from '../templates/naming.ts';
import { isJson } from '../templates/parse.ts';
import { outlineOf, readTemplate, templateSource } from '../templates/source.ts';
import { commonKeys, defineKind, type NodeContext, type NodePort, type NodePorts } from './kind.ts';

const KEY = 'cloudformation';
const LARGEST_BODY = 51_200;
const S3_ADDRESS = /^s3:\/\/([^/]+)\/(.+)$/;
const S3_URL = /^https:\/\/([^/]+\.)?s3([.-][^/]+)?\.amazonaws\.com(\.cn)?\//;
/** The provider would give up after 30 minutes. With these, `terraform.timeout` is the limit. */
const TIMEOUTS = block(
  'timeouts',
  fromKeys(['create', 'update', 'delete'], () => quoted('24h')),
);

const schema = z.strictObject({
  ...commonKeys,
  cloudformation: templateSource,
  auth: sourceAuth.optional(),
  /** Defaults to the capabilities that the template needs. */
  capabilities: listOf(capability).optional(),
});
type Node = z.infer<typeof schema>;

interface Loaded {
  /** Absent when only CloudFormation reads the template. */
  template?: CloudFormationOutline;
  needs: string[];
  /** HCL expressions. Exactly one of `body` and `url` is set. */
  body?: string;
  url?: string;
}

async function load({ cloudformation: source, auth }: Node, context: NodeContext): Promise<Loaded> {
  const address = typeof source === 'string' ? source : '';
  const [, bucket, key] = S3_ADDRESS.exec(address) ?? [];
  if (key) {
    const path = key.split('/').map(encodeURIComponent).join('/');
    return { needs: [], url: quoted(`https://${bucket}.s3.amazonaws.com/${path}`) };
  }
  const read = await readTemplate(context, KEY, source, auth);
  if (!read) return { needs: [], url: quoted(address) };

  const data = longForm(read.data);
  const template = outlineOf(context, KEY, 'a CloudFormation template', cloudFormationOutline, data);
  // YAML is sent unchanged, since CloudFormation parses `yes` and `010` in its own way.
  const body = read.text === undefined || isJson(read.text) ? JSON.stringify(data) : read.text;
  const needs = capabilitiesFor(template, body);
  const size = Buffer.byteLength(body);
  if (size <= LARGEST_BODY)
    return { template, needs, body: `file(${context.attach(`${context.name}.template`, body)})` };
  if (S3_URL.test(address)) return { template, needs, url: quoted(address) };
  return context.refuse(
    [KEY],
    `is ${size} bytes, and CloudFormation takes only ${LARGEST_BODY} directly. Upload it to S3 and give s3://BUCKET/KEY.`,
  );
}

/** A list may also come as text with commas, which is how another template's output holds one. */
function portOf(parameter: Parameter, given: unknown): NodePort {
  const required = parameter.Default === undefined;
  if (takesList(parameter)) return { required, type: typeof given === 'string' ? undefined : 'list' };
  return { required, type: parameter.Type === 'Number' ? 'number' : 'string' };
}

/** CloudFormation takes every parameter as text. A null leaves the template's default. */
function parametersOf(node: Node, context: NodeContext, template?: CloudFormationOutline): Record<string, string> {
  const takes = mapValues(template?.Parameters ?? {}, (parameter, name) => portOf(parameter, node.inputs[name]));
  return mapValues(context.inputs(template && takes), (term, name) => {
    const parameter = template?.Parameters?.[name];
    checkChoice(context, name, node.inputs[name], parameter?.AllowedValues);
    const isSingle = parameter && !takesList(parameter);
    return isSingle ? `tostring(${term})` : `(${term}) == null ? null : join(",", flatten([${term}]))`;
  });
}

/** Returns the outputs, or undefined if only CloudFormation can work out their names, as with `Fn::ForEach`. */
function outputsOf({ Outputs }: CloudFormationOutline): NodePorts | undefined {
  const names = Object.keys(Outputs ?? {});
  if (names.some((name) => name.startsWith('Fn::'))) return undefined;
  return fromKeys(names, () => ({ type: 'string' }));
}

export const kind = defineKind({
  name: KEY,
  schema,
  async build(node, context) {
    const { template, needs, body, url } = await load(node, context);
    const given = parametersOf(node, context, template);
    const parameters = mapTerm(given);
    const address = `aws_cloudformation_stack.${context.name}`;
    const stack = block(
      `resource "aws_cloudformation_stack" "${context.name}"`,
      {
        provider: context.providers(['aws']).aws,
        name: cloudName(context),
        template_body: body,
        template_url: url,
        parameters,
        capabilities: literal(node.capabilities ?? needs),
        tags: context.deployment.tags,
        depends_on: context.dependsOn,
      },
      TIMEOUTS,
    );

    const mayHide = Object.keys(given).some((name) => {
      const parameter = template?.Parameters?.[name];
      return !parameter || isNoEcho(parameter);
    });
    const cached = mayHide
      ? cachedOutputs(context.name, address, 'outputs', [body ?? `${url}`, parameters])
      : undefined;
    const outputs = cached?.term ?? `${address}.outputs`;
    const ports = template && outputsOf(template);
    return {
      hcl: [stack, cached?.hcl].filter(Boolean).join('\n'),
      address,
      outputs: ports,
      // An output whose condition is false is absent.
      output: (name) => (ports ? `lookup(${outputs}, ${quoted(name)}, null)` : `${outputs}[${quoted(name)}]`),
    };
  },
});
