import { amountsOf, type CostChange, type Estimate } from '../../deployments/cost.ts';
import { amountsText } from '../../lib/money.ts';

export const costText = (estimate: Estimate): string =>
  estimate.unpriced.length > 0 ? 'unknown' : amountsText(amountsOf(estimate));

export function costChangeText({ before, after, sources = [] }: CostChange): string {
  const sizes = new Set([...before.unpriced, ...after.unpriced].map(({ size }) => size));
  const missing = sizes.size > 0 ? ` There is no price for ${[...sizes].join(', ')}.` : '';
  const from = sources.length > 0 ? ` Full-time prices from ${sources.join(', ')}.` : '';
  return `Estimated monthly cost of the machines: ${costText(before)} before, ${costText(after)} after.${missing}${from}`;
}
