// One function downloads each build of the advisory database, and the others take it from the store.

import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.ts';
import type { Store } from '../../clients/store/store.ts';
import type { Wanted } from '../../clients/trivy/database.ts';
import { packDatabase, unpackDatabase } from '../../clients/trivy/database-archive.ts';
import type { Metadata } from '../../clients/trivy/database-copy.ts';
import type { Runtime } from '../controller/runtime.ts';

const [RECORD, ARCHIVE, CLAIM] = ['advisories/shared', 'advisories/shared.zst', 'advisories/claims/download'];
/** A function that has held the claim for this long is taken to have died. */
const CLAIM_MS = 5 * 60_000;
const POLL_MS = 500;

export interface SharedRecord {
  readonly metadata: Metadata;
  /** The mirror's, just before the download. Absent if the mirror did not tell. */
  readonly digest?: string | undefined;
  /** Of the archive, which is written apart from this. */
  readonly sha256: string;
}

export const readShared = (store: Store): Promise<SharedRecord | undefined> => store.getCached<SharedRecord>(RECORD);

export async function obtainShared(
  { store, log, metrics }: Pick<Runtime, 'store' | 'log' | 'metrics'>,
  { dir, isUsable, download }: Wanted,
  digestNow: (known: string | undefined) => Promise<string>,
  signal: AbortSignal,
): Promise<void> {
  let damaged: string | undefined;
  async function restore(): Promise<boolean> {
    const record = await readShared(store);
    if (!record?.metadata || !isUsable(record.metadata) || JSON.stringify(record) === damaged) return false;
    const bytes = await store.bucket.read(ARCHIVE);
    if (!bytes || hash('sha256', bytes) !== record.sha256) {
      damaged = JSON.stringify(record);
      return false;
    }
    await unpackDatabase({ metadata: record.metadata, bytes }, dir);
    return true;
  }

  async function downloadAndShare(): Promise<void> {
    const digest = await digestNow((await readShared(store))?.digest).catch(() => undefined);
    await download();
    metrics.count('DatabaseDownloads');
    try {
      const { metadata, bytes } = await packDatabase(dir);
      await store.bucket.write(ARCHIVE, bytes);
      await store.put(RECORD, { metadata, digest, sha256: hash('sha256', bytes) } satisfies SharedRecord);
    } catch (error) {
      log.warn('the advisory database could not be kept for the other functions', { cause: messageOf(error) });
    }
  }

  while (!(await restore())) {
    if (await store.bucket.create(CLAIM, Buffer.from(String(Date.now())))) {
      try {
        return (await restore()) ? undefined : await downloadAndShare();
      } finally {
        await store.bucket.remove(CLAIM);
      }
    }
    await sleep(POLL_MS, undefined, { signal });
    const claim = await store.bucket.read(CLAIM);
    if (claim && !(Date.now() - Number(Buffer.from(claim).toString()) < CLAIM_MS)) await store.bucket.remove(CLAIM);
  }
}
