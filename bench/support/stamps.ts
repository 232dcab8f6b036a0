import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Has workers start Terraform through a script that notes the time first. The function returned says how many
 * milliseconds after a moment the next command began: any, or one with this verb.
 */
export function stampTerraform(muster) {
  const [binary, stamps] = [join(muster.dir, 'stamped-terraform'), join(muster.dir, 'stamps')];
  writeFileSync(binary, `#!/bin/sh\ndate "+%s%3N $1" >>'${stamps}'\nexec terraform "$@"\n`, { mode: 0o700 });
  muster.edit((settings) => Object.assign(settings.terraform, { binary }));

  return (moment, verb = undefined) => {
    const lines = readFileSync(stamps, 'utf8').split('\n');
    const [at] = lines.map((line) => line.split(' ')).find(([at, its]) => at >= moment && its === (verb ?? its));
    return at - moment;
  };
}
