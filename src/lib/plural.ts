/** The noun as it follows that number. The pages use it too, so this file imports nothing. */
export const plural = (amount: number, noun: string): string => (amount === 1 ? noun : `${noun}s`);
