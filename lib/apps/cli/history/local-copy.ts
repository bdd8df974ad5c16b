import { readdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { folderBucket } from '../../../clients/store/folder.ts';
import { type Bucket, storePath } from '../../../clients/store/store.ts';
import { isWhole, readWhole } from '../../../core/history/files.ts';
import type { Stack } from '../../backend/stack.ts';

/** The index's files on this machine. A file never changes, so a copy that has the right hash is current. */
export class LocalCopy {
  readonly root: string;
  readonly #source: Bucket;
  readonly #copy: Bucket | undefined;

  /** A store that is a folder needs no copy. */
  constructor(source: Bucket, stack: Pick<Stack, 'name' | 'account' | 'aws'> | undefined) {
    const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
    this.root =
      source.root ?? join(cache, 'ashore', storePath(`${stack?.account}-${stack?.aws.region}-${stack?.name}`));
    this.#source = source;
    this.#copy = source.root ? undefined : folderBucket(this.root, { mode: 0o700 });
  }

  /** Throws, and names the file, if the store's is damaged or missing. A damaged copy is fetched again. */
  async read(path: string): Promise<Uint8Array> {
    if (!/^(index|history)(\/[\w-][\w.~-]*){3}$/.test(path))
      throw new Error(`a manifest names ${path}, which is no index file`);
    const copied = await this.#copy?.read(path);
    if (copied && isWhole(path, copied)) return copied;
    const bytes = await readWhole(this.#source, path);
    await this.#copy?.write(path, bytes);
    return bytes;
  }

  /** Checks or fetches all the files in use of one folder, and returns their places. */
  async sync(paths: readonly string[]): Promise<string[]> {
    for (const path of paths) await this.read(path);
    await this.#prune(paths);
    return paths.map((path) => join(this.root, path));
  }

  /** Like `read`, for the only file in use of its folder. */
  async readAlone(path: string): Promise<Uint8Array> {
    const bytes = await this.read(path);
    await this.#prune([path]);
    return bytes;
  }

  /** Removes the copy's other files from the folder of these. */
  async #prune(paths: readonly string[]): Promise<void> {
    if (!this.#copy || !paths[0]) return;
    const folder = join(this.root, dirname(paths[0]));
    const kept = new Set(paths.map((path) => basename(path)));
    // Another command may be writing one under a longer name.
    const unused = (await readdir(folder)).filter((name) => /\.(parquet|gz)$/.test(name) && !kept.has(name));
    await Promise.all(unused.map((name) => rm(join(folder, name), { force: true })));
  }
}
