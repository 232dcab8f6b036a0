import { oneLine } from '../../lib/words.ts';
import type { PlaybookEvent, TaskResult } from './events.ts';
import type { TaskCounter } from './task-counts.ts';
import { taskMessage } from './task-message.ts';

export interface PlaybookListeners {
  mask(text: string): string;
  log(line: string): void;
  onTask(task: string): void;
}

/**
 * Returns a handler that logs a playbook's events and counts them. `unreachable` maps the name of each
 * host that is known to be unreachable to the reason.
 */
export function playbookEventHandler(
  counter: TaskCounter,
  { mask, log, onTask }: PlaybookListeners,
  unreachable = new Map<string, string>(),
) {
  function begin(task: string): void {
    log(`Task: ${task}`);
    onTask(task);
  }

  function count(result: TaskResult): void {
    const { host, status, action, data } = result;
    const known = status === 'unreachable' ? unreachable.get(host) : undefined;
    const hasMessage = action === 'debug' || ['failed', 'ignored', 'unreachable'].includes(status);
    // `debug` returns a `var` under its own name.
    const msg = known ?? data.msg ?? (action === 'debug' && status === 'ok' ? { ...data, changed: undefined } : '');
    const message = hasMessage ? taskMessage({ ...data, msg }, mask) : '';
    log(`  ${host}: ${status}${message && `. ${message}`}`);
    counter.count(known ? { ...result, task: '' } : result, message);
  }

  return (event: PlaybookEvent): void => {
    if (event.event === 'stats') counter.applyStats(event);
    if (event.event === 'no-hosts') log('A play matched no hosts.');
    if (event.event === 'unfinished') counter.unfinished = event.hosts;
    if (event.event === 'task') begin(oneLine(mask(event.task)));
    if (event.event === 'result') count({ ...event, task: oneLine(mask(event.task)) });
  };
}
