import { createRequire } from 'node:module';

/**
 * Loads a CommonJS package on the spot. It serves where a caller cannot await, and where start-up time counts: to
 * `import` such a package, Node first scans its source for exports.
 */
export const requirePackage = createRequire(import.meta.url);
