import { z } from 'zod';
import { playbookSource } from '../../config/sections/playbooks/source.ts';
import { duration, names } from '../../config/values.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { withChosenInventory } from '../playbooks/inventory.ts';
import { pinPlaybook } from '../playbooks/pin.ts';
import { commonKeys, defineKind } from './kind.ts';

export const kind = defineKind({
  name: 'ansible',
  schema: z.strictObject({
    ...commonKeys,
    ansible: playbookSource,
    hosts: names.refine((nodes) => nodes.length > 0, 'must name a node that has machines'),
    timeout: duration.optional(),
  }),
  async build(node, context: CompilerNodeContext) {
    const hosts = context.hosts('hosts', node.hosts);
    context.inputsForLater();
    const source = withChosenInventory(node.ansible, context, ['ansible']);
    // Under `muster validate`, a playbook in git is not fetched, so the node has no `play`.
    const playbook = await pinPlaybook(source, context.folder, context.vendor);
    return { outputs: {}, play: playbook && { node: context.path, hosts, playbook, timeout: node.timeout } };
  },
});
