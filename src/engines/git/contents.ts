import { oneLine } from '../../lib/words.ts';
import { type GitCall, git } from './git.ts';

export interface Submodule {
  path: string;
  url: string;
  commit: string;
}

/** The size of each file of a commit, and the submodules that a recursive clone would fetch. */
export async function listCommit(
  call: GitCall,
  repository: string,
  commit: string,
): Promise<{ sizes: number[]; submodules: Submodule[] }> {
  const entries = (await git(call, repository, 'ls-tree', '-r', '--long', commit)).map((line) => {
    const [facts = '', path] = line.split('\t');
    const [, type, id, size] = facts.split(/ +/);
    return { type, id, path, size: Number(size) || 0 };
  });
  const pins = entries.filter(({ type }) => type === 'commit');
  const isListed = pins.length > 0 && entries.some(({ path }) => path === '.gitmodules');
  const settings = isListed
    ? await git(call, repository, 'config', '--no-includes', '--list', '--blob', `${commit}:.gitmodules`)
    : [];

  const submodules = settings.flatMap((line) => {
    const [, section, path] = /^(submodule\..*)\.path=(.*)$/.exec(line) ?? [];
    const setting = (key: string) =>
      settings.find((each) => each.startsWith(`${section}.${key}=`))?.split(`.${key}=`)[1];
    if (!path || setting('update') === 'none') return [];
    const [url, pin] = [setting('url'), pins.find((entry) => entry.path === path)?.id];
    return url && pin ? [{ path, url, commit: pin }] : [];
  });
  return { sizes: entries.map(({ size }) => size), submodules };
}

const LONGEST_TEXT = 200;

export async function describeCommit(call: GitCall, repository: string, commit: string) {
  const lines = await git(call, repository, 'log', '-1', '--format=author %an%nsubject %s', commit);
  const field = (name: string) => lines.find((line) => line.startsWith(`${name} `))?.slice(name.length) ?? '';
  const shortened = (text: string) => [...oneLine(text)].slice(0, LONGEST_TEXT).join('');
  return { commit, subject: shortened(field('subject')), author: shortened(field('author')) };
}

/** Writes a commit's files as a tar file. No hook or filter of the repository runs. */
export async function archiveCommit(call: GitCall, repository: string, commit: string, file: string): Promise<void> {
  await git(call, repository, 'archive', '--format=tar', `--output=${file}`, commit);
}
