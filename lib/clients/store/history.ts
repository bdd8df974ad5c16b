import type { Bucket } from './store.ts';

/** The folder for what cannot be made again. On AWS it lies in a versioned bucket of its own. */
export const HISTORY = 'history';

export const isHistory = (path: string): boolean => path === HISTORY || path.startsWith(`${HISTORY}/`);

/** Two buckets as one, with the same paths as the local folder. */
export function withHistory(cache: Bucket, history: Bucket): Bucket {
  const bucketOf = (path: string): Bucket => (isHistory(path) ? history : cache);
  return {
    read: (path) => bucketOf(path).read(path),
    write: (path, bytes) => bucketOf(path).write(path, bytes),
    create: (path, bytes) => bucketOf(path).create(path, bytes),
    remove: (path) => bucketOf(path).remove(path),
    list: (folder) => bucketOf(folder).list(folder),
  };
}
