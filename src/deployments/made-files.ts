import { z } from 'zod';
import { content } from '../store/content/content.ts';

const madeFile = z.object({
  /** Within a work folder, so it starts with `tree/` or `home/`. */
  path: z.string(),
  digest: z.string(),
  mode: z.number(),
  /** The digest of the source's file that the apply overwrote. */
  replaces: z.string().optional(),
});
export type MadeFile = z.infer<typeof madeFile>;

/** The files that a deployment's applies wrote, such as a `local_file`. In the archive, each is named by its digest. */
export const madeFiles = z.object({ archive: content, files: z.array(madeFile) });
export type MadeFiles = z.infer<typeof madeFiles>;
