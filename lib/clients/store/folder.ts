import { randomUUID } from 'node:crypto';
import { glob, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { isMissingFile } from '../../base/errors.ts';
import { isHistory } from './history.ts';
import type { Bucket } from './store.ts';

/** `mode` is for the folders that it creates. */
export function folderBucket(root: string, { mode }: { readonly mode?: number } = {}): Bucket {
  return {
    root,
    read: (path) =>
      readFile(join(root, path)).catch((error: unknown) => (isMissingFile(error) ? undefined : Promise.reject(error))),
    async write(path, bytes) {
      const file = join(root, path);
      const unfinished = `${file}.${randomUUID()}`;
      await mkdir(dirname(file), { recursive: true, mode });
      await writeFile(unfinished, bytes, { flush: isHistory(path) });
      await rename(unfinished, file);
    },
    async create(path, bytes) {
      const file = join(root, path);
      await mkdir(dirname(file), { recursive: true, mode });
      return writeFile(file, bytes, { flag: 'wx' }).then(
        () => true,
        (error: NodeJS.ErrnoException) => (error.code === 'EEXIST' ? false : Promise.reject(error)),
      );
    },
    remove: (path) => rm(join(root, path), { force: true }),
    async *list(folder) {
      for await (const entry of glob('**', { cwd: join(root, folder), withFileTypes: true }))
        if (!entry.isDirectory()) yield relative(root, join(entry.parentPath, entry.name)).replaceAll(sep, '/');
    },
  };
}
