import { staysLocal } from '../../../config/loopback.ts';
import type { CloudAccount } from '../api.ts';

export const HOURS_A_MONTH = 730;

/** A size in a region. The region is empty on a cloud whose prices are the same everywhere. */
export interface Product {
  size: string;
  region: string;
}

/** What one Linux machine costs on demand if it runs for a whole month. */
export interface Rate {
  monthly: number;
  currency: string;
}

/** Returns undefined if the cloud lists no single price for the product. */
export type RateOf = (product: Product) => Promise<Rate | undefined>;

/** A cloud's price API. */
export interface PriceApi {
  title: string;
  /** Finds the region in the name of a region or a zone. `same` says that prices do not depend on it. */
  region: RegExp | 'same';
  /** Returns where this account may ask for prices, or undefined if nowhere. It contacts nothing. */
  address(account: CloudAccount): string | undefined;
  /** Reads whatever all products share. Both it and the function that it returns throw a `UserError` on a failure. */
  open(account: CloudAccount, address: string): Promise<RateOf>;
}

/**
 * Returns the address in `variable`, or else the public one. A broker that sets a variable matching `overrides` is
 * pointed away from the public cloud, so it does not get the public address.
 */
export function priceAddress(
  { env, loopbackOnly }: CloudAccount,
  variable: string,
  publicAddress: string | undefined,
  overrides?: RegExp,
): string | undefined {
  const isOverridden = Object.entries(env).some(([name, value]) => value && overrides?.test(name));
  const address = env[variable] || (isOverridden ? undefined : publicAddress);
  return address && (!loopbackOnly || staysLocal(address)) ? address : undefined;
}

/** Returns the one amount above zero. A choice among several would be a guess, and zero is a price list's filler. */
export function onlyAmount(amounts: (number | null | undefined)[]): number | undefined {
  const [amount, ...others] = new Set(amounts.filter((each) => each && each > 0));
  return (others.length === 0 && amount) || undefined;
}

export const monthlyRate = (monthly: number | null | undefined, currency = 'USD'): Rate | undefined =>
  monthly && monthly > 0 ? { monthly, currency } : undefined;

export const hourlyRate = (hourly: number | null | undefined, currency?: string): Rate | undefined =>
  monthlyRate(hourly && hourly * HOURS_A_MONTH, currency);
