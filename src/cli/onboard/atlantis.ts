import { join, normalize } from 'node:path';
import { z } from 'zod';
import { readYamlFile } from '../../config/files/yaml-file.ts';
import type { Environment } from './environments.ts';
import type { Repository } from './repository.ts';

const ATLANTIS_FILE = 'atlantis.yaml';

const flags = z.object({ extra_args: z.array(z.string()).default([]) });
const step = z.union([z.string(), z.looseObject({ init: flags.optional(), plan: flags.optional() })]);
const project = z.object({
  name: z.string().optional(),
  dir: z.string().default('.'),
  workspace: z.string().default('default'),
  workflow: z.string().optional(),
});
const atlantisFile = z.object({
  projects: z.array(project).default([]),
  workflows: z
    .record(z.string(), z.object({ plan: z.object({ steps: z.array(step).default([]) }).optional() }))
    .default({}),
});

/** Returns the projects of the repository's atlantis.yaml, which say exactly how each folder is planned. */
export function atlantisProjects({ folder, files }: Repository): (Environment & { path: string })[] {
  if (!files.includes(ATLANTIS_FILE)) return [];
  const { projects, workflows } = readYamlFile(join(folder, ATLANTIS_FILE), atlantisFile, /./, {
    shown: ATLANTIS_FILE,
  }).value;

  return projects.map(({ name, dir, workspace, workflow }) => {
    const path = normalize(`${dir}/.`);
    const steps = (workflows[workflow ?? 'default']?.plan?.steps ?? []).filter((each) => typeof each !== 'string');
    const variables = new Map([
      ['WORKSPACE', workspace],
      ['PROJECT_NAME', name ?? ''],
      ['REPO_REL_DIR', path],
    ]);
    const valuesOf = (command: 'init' | 'plan', flag: string) =>
      steps
        .flatMap((each) => each[command]?.extra_args ?? [])
        .map((word) =>
          word.replace(/\$(?:(\w+)|\{(\w+)\})/g, (all, bare, braced) => variables.get(bare ?? braced) ?? all),
        )
        .flatMap((word, at, words) => {
          const [, value] =
            new RegExp(`^--?${flag}[= ](.+)`).exec(words[at - 1] === `-${flag}` ? `-${flag}=${word}` : word) ?? [];
          return value?.replace(/^(["'])(.*)\1$/, '$2') ?? [];
        });
    // Atlantis adds this file to every plan.
    const ofWorkspace = [`env/${workspace}.tfvars`].filter((file) => files.includes(join(path, file)));

    const isUnknown = workflow !== undefined && !(workflow in workflows);
    const hasMore = steps.some((each) => !each.init && !each.plan) || valuesOf('plan', 'var').length > 0;
    const unknown = [...valuesOf('plan', 'var-file'), ...valuesOf('init', 'backend-config')].find((value) =>
      /[$`]/.test(value),
    );
    return {
      path,
      problem:
        unknown &&
        `Its Atlantis workflow has ${unknown}, whose value only the Atlantis server knows. Write its stack yourself.`,
      stackName: name,
      name: workspace === 'default' ? undefined : workspace,
      workspace: workspace === 'default' ? undefined : workspace,
      varFiles: [...valuesOf('plan', 'var-file'), ...ofWorkspace],
      backendConfig: valuesOf('init', 'backend-config').map((value) => {
        const [, key, setting = ''] = /^(\w+)=(.*)$/.exec(value) ?? [];
        return key ? { [key]: setting } : value;
      }),
      notes: [
        ...(isUnknown
          ? [`Its workflow ${workflow} is on the Atlantis server. Add that workflow's variable files.`]
          : []),
        ...(hasMore ? ['Its Atlantis workflow has commands, variables or -var flags, which are not taken over.'] : []),
      ],
    };
  });
}
