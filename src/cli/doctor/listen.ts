import type { RequestListener } from 'node:http';
import { type Address, type Listener, listen, type UpgradeListener } from '../../http/listener.ts';
import { checkTls, type Endpoint, listenProblem } from '../../provisioning/endpoint/endpoint.ts';

/** Listens on an endpoint's address if no bot does, so that its host name, proxy and certificate can be tested. */
export async function listenIfFree(
  address: Address,
  endpoint: Pick<Endpoint, 'title' | 'setting'>,
  answer: RequestListener,
  upgrade?: UpgradeListener,
): Promise<Listener | undefined> {
  checkTls(address, endpoint);
  return listen(address, answer, undefined, undefined, upgrade).catch((error) =>
    error.code === 'EADDRINUSE' ? undefined : Promise.reject(listenProblem(error, address, endpoint)),
  );
}
