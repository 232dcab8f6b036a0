import {
  fromHttp,
  fromIni,
  fromInstanceMetadata,
  fromTemporaryCredentials,
  fromTokenFile,
} from '@aws-sdk/credential-providers';
import { parseKnownFiles } from '@smithy/core/config';
import { UserError } from '../../../lib/user-error.ts';
import { permittedUrl, requireAccountVariable, requireScopeSetting } from '../account.ts';
import type { CloudAccount } from '../api.ts';

type Service = 'EC2' | 'STS' | 'CLOUDFORMATION';

const TIME_LIMITS = { connectionTimeout: 10_000, requestTimeout: 30_000, throwOnRequestTimeout: true };

/** Returns an explicit SDK configuration. The SDK takes any missing option from the worker's environment and files. */
function configFor(account: CloudAccount, service: Service) {
  const { env } = account;
  const region = requireScopeSetting(account, 'region');
  const endpoint = env[`AWS_ENDPOINT_URL_${service}`] || env.AWS_ENDPOINT_URL || undefined;
  permittedUrl(account, `AWS ${service}`, endpoint ?? `https://${service}.${region}.amazonaws.com`);
  return {
    region,
    endpoint,
    ignoreConfiguredEndpointUrls: true,
    useFipsEndpoint: env.AWS_USE_FIPS_ENDPOINT === 'true',
    useDualstackEndpoint: env.AWS_USE_DUALSTACK_ENDPOINT === 'true',
    defaultsMode: 'standard' as const,
    retryMode: 'standard',
    maxAttempts: 4,
    requestHandler: TIME_LIMITS,
  };
}

const mayUseOwnRole = ({ env }: CloudAccount) => env.AWS_EC2_METADATA_DISABLED === 'false';

async function ofProfile(account: CloudAccount, profile: string) {
  const files = {
    configFilepath: requireAccountVariable(account, 'AWS_CONFIG_FILE'),
    filepath: requireAccountVariable(account, 'AWS_SHARED_CREDENTIALS_FILE'),
    ignoreCache: true,
  };
  const profiles = await parseKnownFiles(files);
  const chain = new Set([profile]);
  for (const name of chain) {
    const { source_profile, credential_source } = profiles[name] ?? {};
    if (source_profile) chain.add(source_profile);
    if (credential_source && !mayUseOwnRole(account)) {
      throw new UserError(
        `The AWS profile ${name} has a credential_source, so it would use the worker's own credentials.`,
        'Give the broker ownRole and a roleArn instead.',
      );
    }
  }
  return fromIni({ ...files, profile, clientConfig: configFor(account, 'STS') });
}

function ofOwnRole(account: CloudAccount) {
  const { env } = account;
  if (env.AWS_WEB_IDENTITY_TOKEN_FILE) {
    return fromTokenFile({
      webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE,
      roleArn: requireAccountVariable(account, 'AWS_ROLE_ARN'),
      clientConfig: configFor(account, 'STS'),
    });
  }
  if (env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI) {
    return fromHttp({
      awsContainerCredentialsRelativeUri: env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI,
      awsContainerCredentialsFullUri: env.AWS_CONTAINER_CREDENTIALS_FULL_URI,
      awsContainerAuthorizationToken: env.AWS_CONTAINER_AUTHORIZATION_TOKEN,
      awsContainerAuthorizationTokenFile: env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE,
    });
  }
  return fromInstanceMetadata({ maxRetries: 2 });
}

async function givenCredentials(account: CloudAccount) {
  const { env } = account;
  if (env.AWS_ACCESS_KEY_ID || !(env.AWS_PROFILE || mayUseOwnRole(account))) {
    return {
      accessKeyId: requireAccountVariable(account, 'AWS_ACCESS_KEY_ID'),
      secretAccessKey: requireAccountVariable(account, 'AWS_SECRET_ACCESS_KEY'),
      sessionToken: env.AWS_SESSION_TOKEN,
    };
  }
  if (account.loopbackOnly) {
    // The relative address, which is link-local, wins over the full one.
    const source =
      !env.AWS_PROFILE && !env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI && env.AWS_CONTAINER_CREDENTIALS_FULL_URI;
    if (!source) {
      throw new UserError(
        "An AWS profile or the worker's own role may reach outside loopback, and this installation contacts nothing else.",
        'Give the broker an access key, or turn loopbackOnly off.',
      );
    }
    permittedUrl(account, "the container's credentials", source);
  }
  return env.AWS_PROFILE ? ofProfile(account, env.AWS_PROFILE) : ofOwnRole(account);
}

export async function credentialsOf(account: CloudAccount) {
  const given = await givenCredentials(account);
  const { roleArn, externalId } = account.scope;
  if (!roleArn) return given;
  return fromTemporaryCredentials({
    masterCredentials: given,
    params: {
      RoleArn: String(roleArn),
      ExternalId: externalId ? String(externalId) : undefined,
      RoleSessionName: 'muster',
    },
    clientConfig: configFor(account, 'STS'),
  });
}

export const clientConfig = async (account: CloudAccount, service: Service) => ({
  ...configFor(account, service),
  credentials: await credentialsOf(account),
});
