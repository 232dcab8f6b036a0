import semver from 'semver';
import { UserError } from './user-error.ts';

const CLAUSE = /^(=|!=|>=|<=|>|<|~>)?\s*v?(\d+(?:\.\d+){0,2})((?:-[\w.-]+)?(?:\+[\w.-]+)?)$/;

/** Terraform's version constraints, such as `~> 1.2, != 1.4.0`. A prerelease matches only by its exact name. */
export function parseConstraint(constraint: string): (version: string) => boolean {
  const clauses = constraint.split(',').map((clause) => {
    const [, operator = '=', numbers = '', suffix] = CLAUSE.exec(clause.trim()) ?? [];
    const parts = numbers.split('.');
    const bound = semver.parse([...parts, 0, 0].slice(0, 3).join('.') + suffix);
    if (bound) return { operator, bound, fixesMinor: parts.length === 3 };
    throw new UserError(`"${constraint}" is not a version or a constraint.`, 'Give one such as 1.2.0 or "~> 1.2".');
  });
  return (version) => {
    const parsed = semver.parse(version);
    if (!parsed || (parsed.prerelease.length > 0 && !clauses.some(({ operator }) => operator === '='))) return false;
    return clauses.every(({ operator, bound, fixesMinor }) => {
      if (operator !== '~>') return semver.cmp(parsed, operator as semver.Operator, bound);
      return semver.gte(parsed, bound) && parsed.major === bound.major && (!fixesMinor || parsed.minor === bound.minor);
    });
  };
}

export const newestFirst = (versions: string[]): string[] =>
  semver.rsort(versions.filter((each) => semver.valid(each)));
