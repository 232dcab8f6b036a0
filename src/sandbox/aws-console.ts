import type { SandboxInfo } from './sandbox.ts';

// Changes to the sandbox's AWS that Muster does not know of, as a person would make them in the console.

/** moto reads the service and the region from a signature that it never checks. */
async function callMoto(info: SandboxInfo, service: string, path: string, request: RequestInit): Promise<void> {
  const scope = `${info.env.AWS_ACCESS_KEY_ID}/20200101/${info.awsRegion}/${service}/aws4_request`;
  const authorization = `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host, Signature=0`;
  const response = await fetch(`${info.awsEndpoint}/${path}`, { ...request, headers: { authorization } });
  if (!response.ok) throw new Error(`moto refused a call to ${service}: ${await response.text()}`);
}

export function terminateInstance(info: SandboxInfo, id: string): Promise<void> {
  const body = new URLSearchParams({ Action: 'TerminateInstances', Version: '2016-11-15', 'InstanceId.1': id });
  return callMoto(info, 'ec2', '', { method: 'POST', body });
}

export const createBucket = (info: SandboxInfo, name: string): Promise<void> =>
  callMoto(info, 's3', name, { method: 'PUT' });
