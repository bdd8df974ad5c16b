// A cluster's index has one writer. So a local command that finds an `ashore run` on its state folder asks that process
// for the update, through the store.

import { pause } from '../../base/backoff.ts';
import { messageOf } from '../../base/errors.ts';
import { until } from '../../base/until.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import { type Store, storePath } from '../../clients/store/store.ts';
import { syncIndexQueue } from '../../core/controller/index-queue.ts';
import type { Runtime } from '../../core/controller/runtime.ts';
import { readManifest } from '../../core/history/manifest.ts';
import { publishedQueues } from './queue-depths.ts';

const FOLDER = 'index-requests';
const PERIOD_MS = 500;
/** A process that was killed seems to be running for another minute. It takes no request. */
const TAKEN_WITHIN_MS = 5000;
const UPDATED_WITHIN_MS = 30_000;

const pathOf = (cluster: string): string => storePath(FOLDER, cluster);

/** Returns the clusters that no running process has taken on. */
export async function handOverIndex(store: Store, clusters: readonly string[]): Promise<readonly string[]> {
  if (!(await publishedQueues(store))) return clusters;
  const askedAt = new Date().toISOString();
  const left = clusters.map(async (cluster) => {
    await store.put(pathOf(cluster), { askedAt });
    if (!(await until(async () => !(await store.getCached(pathOf(cluster))), TAKEN_WITHIN_MS, PERIOD_MS / 2)))
      return store.remove(pathOf(cluster)).then(() => [cluster]);
    // A cluster whose index is off or paused gets no update.
    const isUpdated = async (): Promise<boolean> =>
      ((await readManifest(store, cluster))?.checkedAt ?? askedAt) >= askedAt;
    return until(isUpdated, UPDATED_WITHIN_MS, PERIOD_MS / 2).then(() => []);
  });
  return (await Promise.all(left)).flat();
}

export async function followIndexRequests(
  { store, fleet, queues, log, dryRun }: Runtime,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted && !dryRun) {
    try {
      const asked = new Set(await Array.fromAsync(store.list(FOLDER)));
      const clusters = (await fleet.names()).filter((cluster) => asked.has(pathOf(cluster)));
      await queues.enqueue(clusters.map((cluster) => requestFor(syncIndexQueue, cluster, { cause: 'drained' })));
      await Promise.all(clusters.map((cluster) => store.remove(pathOf(cluster))));
    } catch (error) {
      if (!signal.aborted) log.error('cannot follow the requests for the index', { error: messageOf(error) });
    }
    await pause(PERIOD_MS, signal);
  }
}
