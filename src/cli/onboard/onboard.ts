import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { brokerNamed } from '../../clouds/brokers.ts';
import { loadConfig } from '../../config/config.ts';
import { checkVersion } from '../../engines/git/remote.ts';
import { UserError } from '../../lib/user-error.ts';
import { type AuthFlags, authOf, withVendor } from '../with-vendor.ts';
import { atlantisProjects } from './atlantis.ts';
import { environmentsOf } from './environments.ts';
import { proposePlaybooks } from './playbooks.ts';
import { type Onboarding, reportOf } from './report.ts';
import { fetchRepository, locateRepository } from './repository.ts';
import { findRoots } from './roots.ts';
import { proposeStack, type StackContext, type StackProposal } from './stacks.ts';
import { writeProposals } from './write.ts';

interface Options extends AuthFlags {
  ref?: string;
  broker?: string;
  write?: boolean;
  json?: boolean;
}

/** Without --write, the configuration is optional. It gives the brokers, and the stacks that exist already. */
export async function onboard(configFile: string, source: string, options: Options): Promise<void> {
  const { broker, write, json } = options;
  const config = write || existsSync(configFile) ? loadConfig(configFile, process.env) : undefined;
  const configFolder = config?.folder ?? dirname(resolve(configFile));
  if (config && broker) brokerNamed(config, broker);
  if (options.ref !== undefined) checkVersion(options.ref);

  const address = await locateRepository(source);
  const wanted = { ...address, ref: options.ref ?? address.ref };
  const onboarding = await withVendor(config, configFolder, async (vendor, work) =>
    propose({ repository: await fetchRepository(wanted, authOf(options), vendor, work), configFolder, config, broker }),
  );

  if (config && write) {
    const isNew = ({ status }: { status: string }) => status === 'new';
    const [stacks, playbooks] = [onboarding.stacks.filter(isNew), onboarding.playbooks.filter(isNew)];
    writeProposals(config, stacks, playbooks);
    for (const each of [...stacks, ...playbooks]) each.status = 'added';
  }
  // A repository's file names and descriptions must not drive the terminal.
  console.log(json ? JSON.stringify(onboarding, null, 2) : reportOf(onboarding).replace(/[^\P{Cc}\n]/gu, ' '));
  if (onboarding.stacks.length + onboarding.playbooks.length === 0) process.exitCode = 1;
}

async function propose(context: StackContext): Promise<Onboarding> {
  const { repository, config } = context;
  const projects = atlantisProjects(repository);
  const declared = projects.map(({ path }) => path);
  const { roots, skipped } = await findRoots(repository, config?.terraform.engine ?? 'opentofu', declared);

  const stacks: StackProposal[] = [];
  for (const root of roots) {
    const own = projects.filter(({ path }) => path === root.path);
    for (const environment of own.length > 0 ? own : environmentsOf(root, repository)) {
      try {
        if (environment.problem) throw new UserError(environment.problem, '');
        stacks.push(await proposeStack(root, environment, context, stacks));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        skipped.push({ path: root.path, reason: `${error.problem} ${error.nextStep}`.trim() });
      }
    }
  }
  const playbooks = proposePlaybooks(repository, config?.playbooks ?? {});
  return { repository: repository.remote.url, ref: repository.ref, stacks, playbooks, skipped };
}
