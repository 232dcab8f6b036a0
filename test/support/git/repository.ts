import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'dev',
  GIT_AUTHOR_EMAIL: 'dev@example.invalid',
  GIT_COMMITTER_NAME: 'dev',
  GIT_COMMITTER_EMAIL: 'dev@example.invalid',
};

/** Each file is text, `{ linkTo: TARGET }`, or null to remove it. One that starts with `#!` is executable. */
export function writeTree(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    if (content?.linkTo) symlinkSync(content.linkTo, path);
    else if (content !== null) writeFileSync(path, content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
  return folder;
}

/** A new repository on the branch main. */
export function makeRepository(folder, ...initFlags) {
  mkdirSync(folder, { recursive: true });
  const git = (...args) => execFileSync('git', args, { cwd: folder, env: GIT_ENV, encoding: 'utf8' }).trim();
  git('init', '--quiet', '--initial-branch=main', '--template=', ...initFlags);
  return {
    folder,
    git,
    /** Returns the commit. `tag` is put on it, and moved there if it exists. `submodules` are commits by path. */
    commit(files, { tag, submodules = {}, message = 'Change' } = {}) {
      writeTree(folder, files);
      git('add', '--all', '--force');
      for (const [path, commit] of Object.entries(submodules)) {
        git('update-index', '--add', '--cacheinfo', `160000,${commit},${path}`);
      }
      git('commit', '--quiet', '--allow-empty', `--message=${message}`);
      if (tag) git('tag', '--force', '--annotate', '--message=Release', tag);
      return git('rev-parse', 'HEAD');
    },
  };
}
