// Strict, because a misspelt dryRun would otherwise start a real cleanup.

import pLimit from 'p-limit';
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { checked } from '../../base/schema.ts';
import { requireMember } from '../../clients/fleet/fleet.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import { removeAbandonedQueues } from '../../clients/relay/queues.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { Invocation, Runtime } from '../../core/controller/runtime.ts';
import { noticeNewBuild } from '../../core/images/database.ts';
import { countSilentClusters } from './heartbeats.ts';
import { inCluster } from './in-cluster.ts';
import { resyncCluster } from './resync.ts';

const payloadSchema = z.strictObject({ cluster: z.string().optional(), dryRun: z.boolean().default(false) });

const LISTED_PER_CLUSTER = 50;
const MIRROR_MS = 30_000;

/** Queues a resync of one cluster or of all. With `dryRun`, it returns what each resync would do instead. */
export async function scheduleResyncs(payload: object, invocation: Invocation): Promise<object> {
  const { fleet, queues } = invocation.runtime;
  const { cluster: named, dryRun } = checked(payload, payloadSchema);
  const clusters = named === undefined ? await fleet.names() : [(await requireMember(fleet, named)).name];
  if (dryRun) {
    const limit = clusters.length > 1 ? LISTED_PER_CLUSTER : undefined;
    return Object.fromEntries(
      await pLimit(16).map(clusters, async (cluster) => [cluster, await preview(cluster, limit, invocation)]),
    );
  }
  if (named === undefined) await lookAtMirror(invocation.runtime);
  // Each cluster has a FIFO group of its own, so one that is down delays no other.
  await queues.enqueue(clusters.map((cluster) => requestFor(cleanupQueue, cluster, { type: 'cleanup' })));
  if (named === undefined) {
    if (invocation.runtime.host === 'aws') await removeReplyQueues(invocation.runtime);
    await countSilentClusters(clusters, invocation.runtime);
    await (await import('../../core/feeds/refresh.ts')).refreshFeeds(invocation.runtime);
  }
  return { clusters };
}

async function preview(cluster: string, limit: number | undefined, invocation: Invocation): Promise<object> {
  try {
    const report = await inCluster(invocation, cluster, (clusterContext) =>
      resyncCluster(clusterContext, { dryRun: true }),
    );
    return { ...report, chores: report.chores.slice(0, limit) };
  } catch (error) {
    return { problems: [messageOf(error)] };
  }
}

/** Each cluster's cleanup then has what it runs matched against a new build. */
async function lookAtMirror(runtime: Runtime): Promise<void> {
  try {
    await noticeNewBuild(
      runtime,
      AbortSignal.any([AbortSignal.timeout(MIRROR_MS), ...(runtime.shutdown ? [runtime.shutdown] : [])]),
    );
  } catch (error) {
    runtime.log.warn('cannot tell whether the advisory database has a new build', { cause: messageOf(error) });
  }
}

async function removeReplyQueues({ queues, log, now }: Runtime): Promise<void> {
  await removeAbandonedQueues(queues, now()).catch((error: unknown) =>
    log.warn('cannot remove the queues of functions that used a relay', { cause: messageOf(error) }),
  );
}
