export const isoTime = (at: number | undefined): string | null => (at ? new Date(at).toISOString() : null);
