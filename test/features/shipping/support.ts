import { writeInto } from '../lifecycle/stacks/support.ts';

/** A shared module whose one resource holds this text. */
export const appWith = (text) => ({
  'modules/app/main.tf': `variable "size" { type = string }
resource "terraform_data" "app" { input = "${text} \${var.size}" }
output "text" { value = terraform_data.app.output }
`,
});

export const rootFolder = (env, more = '') => ({
  [`envs/${env}/main.tf`]: `variable "size" { default = "small" }
module "app" {
  source = "../../modules/app"
  size   = var.size
}
output "text" { value = "${env}: \${module.app.text}" }
${more}`,
});

/** A repository with two environments, and the stack NAME that takes either by its input `env`. */
export function teamRepository(muster, server, name) {
  const repository = server.repository(name);
  const first = repository.commit({ ...appWith('one'), ...rootFolder('staging'), ...rootFolder('prod') });
  writeInto(muster.dir, { [`stacks/${name}/stack.yaml`]: stackOn(server, repository, '${{ inputs.env }}') });
  return {
    ...repository,
    first,
    /** Commits on a branch, which starts at main if it is new. */
    push(branch, files, options?) {
      const exists = repository.git('branch', '--list', branch);
      repository.git('checkout', '--quiet', ...(exists ? [branch] : ['-b', branch]));
      const commit = repository.commit(files, options);
      repository.git('checkout', '--quiet', 'main');
      return commit;
    },
  };
}

export const stackOn = (server, repository, folder, moreInputs = '') => `inputs:
  env: { default: staging }
  size: { default: small }
${moreInputs}nodes:
  infra:
    terraform: git::${repository.url}//envs/${folder}?ref=main
    auth: { ca: ${server.ca} }
    inputs:
      size: \${{ inputs.size }}
outputs:
  text: \${{ nodes.infra.text }}
`;

export const textOf = async (muster, name) =>
  (await muster.expectSaid(`outputs ${name}`, 'succeeded')).data.outputs.text;
