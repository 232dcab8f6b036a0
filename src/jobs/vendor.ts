import type { RefOptions } from '../stacks/sources/options.ts';
import { Vendor } from '../stacks/sources/vendor.ts';
import { ContentStore } from '../store/content/content.ts';
import type { Job } from './job.ts';
import { toolEnvironment } from './tools.ts';
import { workerFolder } from './work-folder.ts';

/** Stores and reads folders for a run, which holds their chunks while it is running. */
export const contentsFor = ({ services, run, worker, interrupt }: Job): ContentStore =>
  new ContentStore(services.store, { runId: run.id, closing: worker.closing, interrupt: interrupt.signal });

/** Fetches modules, templates and playbooks into `tree`, a new folder within the job's. */
export function vendorFor(job: Job, tree: string, refs?: RefOptions): Vendor {
  const config = job.services.config();
  return new Vendor({
    config,
    tree,
    scratch: `${tree}-scratch`,
    cache: workerFolder(config, 'git'),
    offline: false,
    refs,
    engine: job.worker.engine,
    tools: {
      env: toolEnvironment(job),
      supervision: job.supervision,
      log: (text) => job.log(text),
      mask: (secrets) => job.masker.add(secrets),
    },
  });
}
