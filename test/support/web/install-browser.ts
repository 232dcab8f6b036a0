import { execa } from 'execa';
import { findChromium } from './chromium.ts';

/** Installs Debian's Chromium, unless there is one already. */
export async function setup() {
  if (findChromium()) return;
  console.error("Installing Debian's chromium once. To use another, set MUSTER_CHROMIUM to its path.");
  const run = execa({ env: { DEBIAN_FRONTEND: 'noninteractive' }, stdin: 'ignore' });
  await run`apt-get update`;
  await run`apt-get install --yes --no-install-recommends chromium fonts-dejavu-core`;
}
