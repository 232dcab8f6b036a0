import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../src/lib/package-root.ts';

const read = (file) => readFileSync(packagePath(file), 'utf8');

test("the image's build is given each script that the build runs, and each file that it copies", () => {
  const allowed = read('.dockerignore').match(/(?<=^!).*/gm);
  const scripts = ['scripts/prepare.js', ...read('scripts/prepare.js').match(/scripts\/[\w-]+\.js/g)];
  const copied = read('Dockerfile').match(/(?<=^COPY --from=build.* \/app\/)\S+(?= )/gm);
  expect(copied).toContain('templates');
  const made = ['dist', 'node_modules'];
  expect([...scripts, ...copied].filter((file) => ![...allowed, ...made].includes(file))).toEqual([]);
});
