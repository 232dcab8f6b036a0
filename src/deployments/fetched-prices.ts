import { z } from 'zod';
import { Prices, price } from '../clouds/prices.ts';
import type { Config } from '../config/config.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';

const fetchedPrice = z.object({
  /** The last price that the API gave, however long ago. */
  price: price.optional(),
  /** When it is to be asked again. */
  dueAt: z.number(),
  /** Why the last request failed, already masked. */
  problem: z.string().optional(),
});
export type FetchedPrice = z.infer<typeof fetchedPrice>;

const brokerPrices = z.object({ broker: z.string(), products: z.record(z.string(), fetchedPrice) });

/** What workers have fetched from the price APIs, by broker. Products are under their `productKey`. */
export const fetchedPrices = (store: Store) => new Records(store, 'prices', brokerPrices);

/** A damaged record counts as empty, since workers fetch its prices again. */
export async function currentPrices(store: Store, config: Config): Promise<Prices> {
  const { found } = await fetchedPrices(store).getReadable(Object.keys(config.brokers));
  return new Prices(config, new Map(found.map(({ broker, products }) => [broker, products])));
}
