import { plural } from '../../lib/plural.ts';

export { amountsText as money } from '../../lib/money.ts';

/** `1,200`. */
export const amount = (count: number): string => count.toLocaleString('en');

export const counted = (count: number, noun: string): string => `${amount(count)} ${plural(count, noun)}`;
