import { z } from 'zod';
import { type Config, entryOf } from '../config/config.ts';
import { cachedUntilEdited } from '../config/files/file-cache.ts';
import { readYamlFile } from '../config/files/yaml-file.ts';
import { dollars } from '../config/sections/access.ts';
import { text } from '../config/values.ts';
import { mapValues } from '../lib/objects.ts';
import { packagePath } from '../lib/package-root.ts';
import { UserError } from '../lib/user-error.ts';
import { FREE_WHEN_STOPPED, PRICE_APIS } from './api/pricing/apis.ts';
import { hourlyRate, monthlyRate, type PriceApi, type Product } from './api/pricing/pricing.ts';
import { loadCloud } from './catalog.ts';

/** One machine's price for a whole month. `date` is a day in UTC, and a team's own price has none. */
export const price = z.object({
  monthly: z.number(),
  currency: z.string(),
  source: z.string(),
  date: z.string().optional(),
});
export type Price = z.infer<typeof price>;

/** What a price depends on. `region` may be the name of a zone. */
export interface MachineType {
  broker: string;
  size: string;
  region?: string;
}

const bySize = z.record(text, dollars.pipe(z.number().positive())).default({});
const list = z.strictObject({ source: text, region: text.optional(), date: text, hourly: bySize, monthly: bySize });

/** By cloud, and then by size. */
const readBundled = cachedUntilEdited((file) =>
  mapValues(readYamlFile(file, z.record(text, z.array(list))).value, (lists) => {
    const prices = new Map<string, Price>();
    for (const { region, date, hourly, monthly } of lists) {
      const source = `the bundled list${region ? ` for ${region}` : ''}`;
      const rates = {
        ...mapValues(hourly, (each) => hourlyRate(each)),
        ...mapValues(monthly, (each) => monthlyRate(each)),
      };
      for (const [size, rate] of Object.entries(rates)) if (rate) prices.set(size, { ...rate, source, date });
    }
    return prices;
  }),
);

export const productKey = ({ size, region }: Product): string => `${size} ${region}`.trim();

/** A team's module may report anything as a size or a zone, and these go into the APIs' filters. */
const PLAIN_NAME = /^[\w./-]{1,100}$/;

/** Every broker's prices at one moment: the team's own, or else the last that were fetched, or else the bundled ones. */
export class Prices {
  readonly #bundled = readBundled(packagePath('templates/prices.yaml'));
  readonly #apiNames = new Map<string, string>();

  constructor(
    private readonly config: Pick<Config, 'brokers' | 'prices' | 'folder'>,
    /** By broker, and then by `productKey`. */
    private readonly fetched = new Map<string, Record<string, { price?: Price; problem?: string }>>(),
  ) {}

  of(type: MachineType): Price | undefined {
    return (
      this.#own(type) ??
      this.#fetchedFor(type)?.price ??
      entryOf(this.#bundled, this.#cloudOf(type.broker))?.get(type.size)
    );
  }

  /** Returns why the last request for this price failed, if it did. */
  problemWith(type: MachineType): string | undefined {
    return this.#fetchedFor(type)?.problem;
  }

  isFreeWhenStopped({ broker, size }: MachineType): boolean {
    return entryOf(FREE_WHEN_STOPPED, this.#apiNameOf(broker))?.test(size) ?? false;
  }

  apiOf(broker: string): PriceApi | undefined {
    return entryOf(PRICE_APIS, this.#apiNameOf(broker));
  }

  /** Returns what to ask the broker's price API for, or undefined if it is not to be asked. */
  productOf(type: MachineType): Product | undefined {
    const api = this.apiOf(type.broker);
    if (!api || this.#own(type) || !PLAIN_NAME.test(type.size)) return undefined;
    if (api.region === 'same') return { size: type.size, region: '' };
    const region = api.region.exec(type.region ?? '')?.[0];
    return region && PLAIN_NAME.test(region) ? { size: type.size, region } : undefined;
  }

  #fetchedFor(type: MachineType) {
    const product = this.productOf(type);
    return product && entryOf(this.fetched.get(type.broker) ?? {}, productKey(product));
  }

  #own({ broker, size }: MachineType): Price | undefined {
    const monthly = entryOf(entryOf(this.config.prices, this.#cloudOf(broker)) ?? {}, size);
    return monthly === undefined ? undefined : { monthly, currency: 'USD', source: 'muster.yaml' };
  }

  #cloudOf(broker: string): string {
    return entryOf(this.config.brokers, broker)?.cloud ?? '';
  }

  /** Empty for a cloud that names no API, or that has been removed or cannot be read. */
  #apiNameOf(broker: string): string {
    const cloud = this.#cloudOf(broker);
    if (!this.#apiNames.has(cloud)) {
      this.#apiNames.set(cloud, '');
      try {
        this.#apiNames.set(cloud, loadCloud(this.config.folder, cloud).api ?? '');
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }
    return this.#apiNames.get(cloud) ?? '';
  }
}
