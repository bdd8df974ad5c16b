// Clusters repeat each other's findings and packages, and DuckDB pays for each file that it opens. So a command that
// meets many new files of a table merges them into one. Later commands read that, and only the files that came since.

import { hash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../../base/hash.ts';
import { folderBucket } from '../../../clients/store/folder.ts';
import { Store } from '../../../clients/store/store.ts';
import type { Database } from '../../../clients/tables/duckdb.ts';

const MERGED = 'merged';

/** Fewer files than this are read as they are. */
const MIN_FILES = 32;

const recordSchema = z.object({
  shape: z.string(),
  file: z.string().regex(/^\w+\.parquet$/),
  sources: z.array(z.string()),
});

export interface Merged {
  readonly file: string;
  /** Those of the wanted files whose rows it has. It may have the rows of others too. */
  readonly covers: ReadonlySet<string>;
}

const nameOf = async (file: string): Promise<string> => `${hash('sha256', await readFile(file)).slice(0, 32)}.parquet`;

/** It only saves work. So one that is damaged is made again, and one that cannot be written is done without. */
export class MergedCopy {
  readonly #store: Store;
  readonly #record: string;
  readonly #folder: string;
  readonly #shape: string;

  /** `shape` is whatever decides its columns. A file of another shape is made again. */
  constructor(root: string, table: string, shape: unknown) {
    this.#shape = hashOf(shape);
    this.#store = new Store(folderBucket(root, { mode: 0o700 }));
    this.#record = `${MERGED}/${table}`;
    this.#folder = join(root, MERGED, table);
  }

  /** `select` checks every wanted file, and returns a query for the rows to keep. */
  async covering(
    wanted: readonly string[],
    database: Database,
    select: () => Promise<string>,
  ): Promise<Merged | undefined> {
    if (wanted.length < MIN_FILES) return undefined;
    const last = await this.#store.get(this.#record, recordSchema).catch(() => undefined);
    const covers = new Set(last?.sources).intersection(new Set(wanted));
    if (last?.shape === this.#shape && wanted.length - covers.size < Math.max(MIN_FILES, wanted.length / 5)) {
      const file = join(this.#folder, last.file);
      if ((await nameOf(file).catch(() => undefined)) === last.file) return { file, covers };
    }
    const query = await select();
    const unfinished = join(this.#folder, randomUUID());
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await database.save(query, unfinished);
      const name = await nameOf(unfinished);
      await rename(unfinished, join(this.#folder, name));
      await this.#store.put(this.#record, { shape: this.#shape, file: name, sources: wanted });
      // Another command may still be reading the last one.
      const unused = (await readdir(this.#folder)).filter((each) => each.includes('.') && each !== name);
      for (const each of unused) if (each !== last?.file) await rm(join(this.#folder, each), { force: true });
      return { file: join(this.#folder, name), covers: new Set(wanted) };
    } catch {
      await rm(unfinished, { force: true }).catch(() => undefined);
      return undefined;
    }
  }
}
