/** Whether `path` is `parent` or is inside it, as `tags.team` is inside `tags`. */
export const isAtOrUnder = (path: string, parent: string): boolean => `${path}.`.startsWith(`${parent}.`);
