import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** HOST/NAMESPACE/TYPE/VERSION/PLATFORM, the layout of an unpacked mirror. */
const DEPTH = 5;

const foldersAt = (root: string, depth: number): string[] =>
  depth === 0
    ? ['']
    : readdirSync(root).flatMap((name) => foldersAt(join(root, name), depth - 1).map((rest) => join(name, rest)));

/** The locks in test/fixtures hold this script's checksum, so its text must not change. */
const launcher = (name: string) => `#!/bin/sh\nexec "\${0%/*}/../../../../../../programs/${name}" "$@"\n`;

/** A provider lives for seconds, and would spend much of them collecting garbage. */
const withoutEarlyCollection = (program: string) => `#!/bin/sh\nGOGC=off GOMEMLIMIT=1GiB exec '${program}' "$@"\n`;

/**
 * Returns a mirror in which each package is a script that starts the real provider from `mirror`. Every Terraform
 * command hashes its packages, and AWS's is over a gigabyte.
 */
export function launchersFor(mirror: string): string {
  const home = `${mirror}-scripts`;
  if (!existsSync(home)) {
    const draft = `${home}-${randomUUID()}`;
    mkdirSync(join(draft, 'programs'), { recursive: true });
    for (const folder of foldersAt(mirror, DEPTH)) {
      const name = `terraform-provider-${folder.split('/')[2]}`;
      const program = readdirSync(join(mirror, folder)).find((file) => file.startsWith(name));
      writeFileSync(join(draft, 'programs', name), withoutEarlyCollection(join(mirror, folder, program)), {
        mode: 0o755,
      });
      mkdirSync(join(draft, 'mirror', folder), { recursive: true });
      writeFileSync(join(draft, 'mirror', folder, name), launcher(name), { mode: 0o755 });
    }
    try {
      renameSync(draft, home);
    } catch (error) {
      // Another test file may have been quicker.
      rmSync(draft, { recursive: true });
      if (!existsSync(home)) throw error;
    }
  }
  return join(home, 'mirror');
}
