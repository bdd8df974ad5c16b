// The advisory database as the fleet keeps it.

import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { constants, createZstdCompress, createZstdDecompress } from 'node:zlib';
import type { Metadata } from './database-copy.ts';

const [FILE, METADATA] = ['trivy.db', 'metadata.json'];
const CHUNK_BYTES = 2 ** 20;

export interface Archive {
  readonly metadata: Metadata;
  readonly bytes: Uint8Array;
}

export async function packDatabase(dir: string): Promise<Archive> {
  const compress = createZstdCompress({ params: { [constants.ZSTD_c_checksumFlag]: 1 }, chunkSize: CHUNK_BYTES });
  const bytes = await pipeline(createReadStream(join(dir, FILE), { highWaterMark: CHUNK_BYTES }), compress, buffer);
  return { metadata: JSON.parse(await readFile(join(dir, METADATA), 'utf8')), bytes };
}

export async function unpackDatabase({ metadata, bytes }: Archive, dir: string): Promise<void> {
  await mkdir(dir, { recursive: true });
  await pipeline([bytes], createZstdDecompress({ chunkSize: CHUNK_BYTES }), createWriteStream(join(dir, FILE)));
  await writeFile(join(dir, METADATA), JSON.stringify(metadata));
}
