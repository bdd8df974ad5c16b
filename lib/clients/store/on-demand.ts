import type { Bucket } from './store.ts';

/**
 * Opens a bucket on first use. Most invocations never use it, and loading the S3 client is a large part of a cold
 * start.
 */
export function onDemand(open: () => Promise<Bucket>): Bucket {
  let opened: Promise<Bucket> | undefined;
  const bucket = (): Promise<Bucket> => (opened ??= open());
  return {
    read: async (path) => (await bucket()).read(path),
    write: async (path, bytes) => (await bucket()).write(path, bytes),
    create: async (path, bytes) => (await bucket()).create(path, bytes),
    remove: async (path) => (await bucket()).remove(path),
    async *list(folder) {
      yield* (await bucket()).list(folder);
    },
  };
}
