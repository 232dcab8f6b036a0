import type { CloudAccount } from '../clouds/api/api.ts';
import type { Product, Rate } from '../clouds/api/pricing/pricing.ts';
import { type MachineType, Prices, productKey } from '../clouds/prices.ts';
import { type FetchedPrice, fetchedPrices } from '../deployments/fetched-prices.ts';
import { DAY_MS } from '../deployments/lifetime.ts';
import { hasStatus } from '../http/client.ts';
import { mapValues, pickBy } from '../lib/objects.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Services } from '../runs/services.ts';
import { Masker } from '../secrets/masker.ts';
import { RedisUnavailable } from '../store/connection.ts';
import { brokerApiOf } from './cloud-account.ts';
import type { WorkerContext } from './job.ts';

/** How long a product is left alone after a request for it has begun or failed. */
export const PRICE_RETRY_MS = 15 * 60_000;
/** A product that has been due for this long is no longer in use. */
const UNUSED_MS = 90 * DAY_MS;

type Products = Record<string, FetchedPrice>;

function editPrices<T>({ store }: Services, broker: string, edit: (products: Products) => [Products | undefined, T]) {
  const records = fetchedPrices(store);
  return store.transact(async (tx) => {
    const stored = await records.get(broker, tx).catch((error) => {
      // A damaged record is replaced.
      if (error instanceof RedisUnavailable) throw error;
    });
    const [products, result] = edit(stored?.products ?? {});
    if (products) records.put(tx, broker, { broker, products });
    return result;
  });
}

/** Returns the products that are due, and postpones them so that no other worker or run asks for them too. */
function claimDue(services: Services, broker: string, wanted: Product[]): Promise<Record<string, Product>> {
  const now = services.now();
  const byKey = Object.fromEntries(wanted.map((product) => [productKey(product), product]));
  return editPrices(services, broker, (stored) => {
    const due = pickBy(byKey, (_, key) => (stored[key]?.dueAt ?? 0) <= now);
    const claimed = mapValues(due, (_, key) => ({ ...stored[key], dueAt: now + PRICE_RETRY_MS }));
    const kept = pickBy(stored, ({ dueAt }) => dueAt > now - UNUSED_MS);
    return [Object.keys(due).length > 0 ? { ...kept, ...claimed } : undefined, due];
  });
}

/**
 * Fetches and stores those of a broker's prices that are missing or a day old. A failure of the API is stored beside the
 * last known price. `typesOf` is called only if the broker may ask a price API.
 */
export async function fetchPrices(
  worker: Pick<WorkerContext, 'services' | 'env' | 'log'>,
  broker: string,
  typesOf: () => Promise<MachineType[]> | MachineType[],
  signal: AbortSignal,
): Promise<void> {
  const { services, log } = worker;
  const prices = new Prices(services.config());
  const api = prices.apiOf(broker);
  const cloud = api && brokerApiOf(worker, broker);
  if (!cloud) return;
  const masker = new Masker();
  let account: CloudAccount;
  try {
    account = cloud.account(cloud.ownScope, masker, signal);
  } catch (error) {
    // Runs, quick checks and doctor report credentials that cannot be read.
    if (error instanceof UserError) return;
    throw error;
  }
  const address = api.address(account);
  if (!address) return;

  const wanted = (await typesOf()).flatMap((type) => (type.broker === broker && prices.productOf(type)) || []);
  const due = await claimDue(services, broker, wanted);
  if (Object.keys(due).length === 0) return;

  const results: Record<string, Partial<FetchedPrice>> = {};
  const noteFailure = (error: unknown, keys: string[]) => {
    const problem = masker.mask(messageOf(error));
    const diagnosis = error instanceof UserError ? masker.mask(error.diagnosis) : undefined;
    log.warn({ broker, problem, diagnosis }, 'Prices could not be fetched, so the last known ones are used');
    for (const key of keys) results[key] ??= { problem };
  };
  const noteRate = (key: string, rate: Rate | undefined) => {
    const date = new Date(services.now()).toISOString().slice(0, 10);
    const found = rate && { price: { ...rate, source: api.title, date } };
    results[key] = { ...found, dueAt: services.now() + DAY_MS, problem: undefined };
  };
  try {
    const rateOf = await api.open(account, address);
    for (const [key, product] of Object.entries(due)) {
      await rateOf(product).then(
        (rate) => noteRate(key, rate),
        // One size that the API refuses must not keep the others from being fetched.
        (error) => (hasStatus(error, 400) ? noteFailure(error, [key]) : Promise.reject(error)),
      );
    }
  } catch (error) {
    if (signal.aborted) return;
    noteFailure(error, Object.keys(due));
  }
  await editPrices(services, broker, (stored) => [
    { ...stored, ...mapValues(results, (result, key) => ({ dueAt: 0, ...stored[key], ...result })) },
    undefined,
  ]);
}
