/** `$12.00 + CNY 80.00`. */
export const money = (amounts: Record<string, number>): string =>
  Object.entries(amounts)
    .map(([currency, amount]) => {
      const digits = amount.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
      return currency === 'USD' ? `$${digits}` : `${currency} ${digits}`;
    })
    .join(' + ');

export const counted = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
