import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type * as z from 'zod';
import { hashOf } from '../../base/hash.ts';

/** Where bytes are kept. Paths are made by `storePath`. */
export interface Bucket {
  read(path: string): Promise<Uint8Array | undefined>;
  write(path: string, bytes: Uint8Array): Promise<void>;
  /** Writes only if nothing is there. Of all who try at once, one gets true. */
  create(path: string, bytes: Uint8Array): Promise<boolean>;
  remove(path: string): Promise<void>;
  /** The paths under a folder, at any depth. */
  list(folder: string): AsyncIterable<string>;
  /** The folder that holds them, if they are files on this machine. */
  readonly root?: string;
}

/** Joins names from anywhere into a path that stays in its folder, also where file names ignore case. */
export function storePath(...names: readonly string[]): string {
  const safe = (name: string): string =>
    /^[a-z0-9][a-z0-9._-]{0,149}$/.test(name) ? name : `${name.replace(/[^\w-]/g, '_').slice(0, 100)}~${hashOf(name)}`;
  return names.map(safe).join('/');
}

/** The name that one part of a path was made from. If `storePath` had to rewrite its characters, the part itself. */
export function nameIn(part: string): string {
  const [name = ''] = part.split('~');
  return storePath(name) === part ? name : part;
}

const FORMAT_VERSION = 1;
const SUFFIX = '.json.gz';

export class DamagedDocumentError extends Error {
  override readonly name = 'DamagedDocumentError';
  readonly bytes: Uint8Array;

  constructor(path: string, bytes: Uint8Array) {
    super(`the stored document ${path}${SUFFIX} is damaged`);
    this.bytes = bytes;
  }
}

/** Gzipped JSON documents with a format version. */
export class Store {
  /** For files that are no documents. */
  readonly bucket: Bucket;
  readonly #shared = new Map<string, { readonly bytes: Uint8Array; readonly document: Promise<object> }>();

  constructor(bucket: Bucket) {
    this.bucket = bucket;
  }

  /**
   * `undefined` only when the document is missing. One that cannot be decoded, or does not fit the schema, throws
   * `DamagedDocumentError`. One from a later release is an error too, and is left alone.
   */
  async get<T extends object>(path: string, schema?: z.ZodType<T>): Promise<T | undefined> {
    const bytes = await this.bucket.read(path + SUFFIX);
    return bytes && open(path, bytes, schema);
  }

  /** Like `get`, for a large document that is read often. While its bytes stay the same, so does the object. */
  async getShared<T extends object>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const bytes = await this.bucket.read(path + SUFFIX);
    if (!bytes) return undefined;
    const last = this.#shared.get(path);
    const document = last && Buffer.compare(last.bytes, bytes) === 0 ? last.document : open(path, bytes, schema);
    this.#shared.set(path, { bytes, document });
    return document as Promise<T>;
  }

  /** Like `get`, but damage reads as absence. Only for a document that is made again when it is missing. */
  getCached<T extends object>(path: string, schema?: z.ZodType<T>): Promise<T | undefined> {
    return this.get(path, schema).catch((error: unknown) =>
      error instanceof DamagedDocumentError ? undefined : Promise.reject(error),
    );
  }

  async put(path: string, document: object): Promise<void> {
    const json = JSON.stringify({ formatVersion: FORMAT_VERSION, ...document });
    await this.bucket.write(path + SUFFIX, await promisify(gzip)(json));
  }

  remove(path: string): Promise<void> {
    return this.bucket.remove(path + SUFFIX);
  }

  async *list(folder: string): AsyncGenerator<string> {
    for await (const path of this.bucket.list(folder)) if (path.endsWith(SUFFIX)) yield path.slice(0, -SUFFIX.length);
  }
}

async function open<T extends object>(path: string, bytes: Uint8Array, schema: z.ZodType<T> | undefined): Promise<T> {
  const { formatVersion, ...document } = (await decode(bytes).catch(() => undefined)) ?? {};
  if (typeof formatVersion !== 'number') throw new DamagedDocumentError(path, bytes);
  if (formatVersion !== FORMAT_VERSION) throw new Error(`${path} has format version ${formatVersion}; upgrade Ashore`);
  const checked = schema ? schema.safeParse(document).data : (document as T);
  if (!checked) throw new DamagedDocumentError(path, bytes);
  return checked;
}

async function decode(bytes: Uint8Array): Promise<Record<string, unknown> | null> {
  return JSON.parse((await promisify(gunzip)(bytes)).toString());
}
