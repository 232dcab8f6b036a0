export const dollarText = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }).format;

/** `$12.00 + CNY 80.00`. */
export const amountsText = (amounts: Record<string, number>): string =>
  Object.entries(amounts)
    .map(([currency, amount]) => dollarText(amount).replace('$', currency === 'USD' ? '$' : `${currency} `))
    .join(' + ');
