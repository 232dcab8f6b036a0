import { ContentStore } from '../../src/store/content/content.ts';
import { Store } from '../../src/store/store.ts';

/** For folders that are small enough to stay within their records. It has no Redis, so a larger one throws. */
export const inline = new ContentStore(new Store(undefined, undefined, 'inline'));
