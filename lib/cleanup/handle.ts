import type { ScheduledEvent, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { wake } from '../queue/route.ts';
import { consume } from '../runtime/consume.ts';
import type { Invocation } from '../runtime/middleware.ts';
import { cleanupRoute } from './route.ts';
import { cleanupWorker } from './worker.ts';

export interface FanOut {
  readonly clusters: readonly string[];
}

/** The schedule sends one message to each cluster's group, so a dead cluster delays no other. The queue brings them back. */
export async function handleCleanup(
  event: SQSEvent | Partial<ScheduledEvent>,
  invocation: Invocation,
): Promise<SQSBatchResponse | FanOut> {
  if ('Records' in event) return consume(cleanupWorker, event, invocation);
  const { fleet, queues } = invocation.runtime;
  const clusters = await fleet.names();
  await queues.wake(clusters.map((cluster) => wake(cleanupRoute, cluster, { type: 'cleanup' })));
  return { clusters };
}
