import { z } from 'zod';
import { parseJson } from '../../lib/json.ts';

const totals = z.object({
  ok: z.number(),
  changed: z.number(),
  failures: z.number(),
  unreachable: z.number(),
  skipped: z.number(),
});

/** What templates/ansible/callback_plugins/muster_events.py prints. */
const playbookEvent = z.discriminatedUnion('event', [
  z.object({ event: z.literal('task'), task: z.string() }),
  z.object({ event: z.literal('no-hosts') }),
  /** The hosts on which some of the playbook was left to run. It follows the totals. */
  z.object({ event: z.literal('unfinished'), hosts: z.array(z.string()) }),
  /** Ansible's own totals, which it gives only if it reaches the playbook's end. */
  z.object({ event: z.literal('stats'), hosts: z.record(z.string(), totals) }),
  z.object({
    event: z.literal('result'),
    status: z.enum(['ok', 'changed', 'skipped', 'failed', 'ignored', 'unreachable', 'retrying']),
    host: z.string(),
    task: z.string(),
    /** The module, without its collection. */
    action: z.string(),
    /** Whether the task ran on the worker, whichever host it was for. */
    local: z.boolean(),
    /** What the task returned. It comes from the machine, so it is untrusted. */
    data: z.record(z.string(), z.unknown()),
  }),
]);
export type PlaybookEvent = z.infer<typeof playbookEvent>;
export type TaskResult = Extract<PlaybookEvent, { event: 'result' }>;

export const parseEvent = (line: string): PlaybookEvent | undefined => playbookEvent.safeParse(parseJson(line)).data;
