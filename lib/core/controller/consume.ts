import { processPartialResponse, SqsFifoPartialProcessorAsync } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { remember, uniqueBy } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import type { Fleet } from '../../clients/fleet/fleet.ts';
import { TimeoutError } from '../../clients/kube/errors.ts';
import type { Key } from '../../clients/queue/queue-spec.ts';
import { workQueue } from '../../clients/queue/queues.ts';
import { announceWork } from './announce-work.ts';
import { type Accepted, type Ack, authorize } from './authorize.ts';
import { ClusterContext } from './cluster-context.ts';
import type { Controller } from './controller.ts';
import { type Deadline, deadlineOf } from './deadline.ts';
import { featureOf } from './feature-spec.ts';
import { handleOrPark } from './handle-or-park.ts';
import { done } from './result.ts';
import { type KeyResult, keyId, runKeys } from './run-keys.ts';
import type { Invocation, Runtime } from './runtime.ts';
import { withPromptRetries } from './visibility.ts';

/**
 * Works through one SQS batch. A key that fails is re-sent and its record acknowledged, so it never blocks its group.
 * A record is reported as failed only when that re-send fails, and then so is the rest of its group.
 */
export function consume<K extends Key>(
  controller: Controller<K>,
  event: SQSEvent,
  invocation: Invocation,
): Promise<SQSBatchResponse> {
  return withPromptRetries(workQueue(controller.queue.name), event, invocation, () =>
    consumeBatch(controller, event, invocation),
  );
}

async function consumeBatch<K extends Key>(
  controller: Controller<K>,
  event: SQSEvent,
  invocation: Invocation,
): Promise<SQSBatchResponse> {
  const { queue } = controller;
  const runtime = { ...invocation.runtime, log: invocation.runtime.log.with({ requestId: invocation.awsRequestId }) };
  using deadline = deadlineOf(invocation);

  // They are read beside the clusters' entries, and not after them. A failure is met again where they are needed.
  if (featureOf(runtime.features, queue.name)) runtime.fleet.pauses?.().catch(() => undefined);
  const authorized = await Promise.all(event.Records.map((record) => authorize(record, queue, runtime)));
  const acks = new Map<SQSRecord, Ack[]>();
  for (const entry of authorized) if (entry.type === 'rejected') acks.set(entry.record, [entry.ack]);

  const byCluster = Map.groupBy(
    authorized.flatMap((entry) => (entry.type === 'accepted' ? byFeature(controller, entry) : [])),
    ({ member, feature }) => `${feature} ${member.name}`,
  );
  // Clusters run side by side, so that one which hangs delays no other.
  await Promise.all(
    byCluster.values().map(async (entries) => {
      const { clusterContext, results } = await reconcileCluster(controller, entries, runtime, deadline);
      if (clusterContext.hasActed || !results.values().every(({ key }) => controller.isRoutine?.(key)))
        await announceWork(clusterContext);
      // A key that came in several records is retried only with the record that has the most attempts, so that retries
      // do not multiply.
      for (const { record, keys, attempt } of entries.toSorted((a, b) => b.attempt - a.attempt)) {
        const own = keys.flatMap((key) => {
          const result = results.get(keyId(key));
          results.delete(keyId(key));
          return result ?? [];
        });
        remember(acks, record, () => []).push(() => handleOrPark(queue, own, attempt, clusterContext));
      }
    }),
  );

  async function ackRecord(record: SQSRecord): Promise<void> {
    await Promise.all((acks.get(record) ?? []).map((ack) => ack())).catch((error: unknown) => {
      runtime.log.error('a message goes back to its queue', { function: queue.name, error: messageOf(error) });
      throw error;
    });
  }
  const options = { skipGroupOnError: true, throwOnFullBatchFailure: false };
  return processPartialResponse(event, ackRecord, new SqsFifoPartialProcessorAsync(), options);
}

/** The keys of one record that are for one feature. */
interface Entry<K> extends Accepted<K> {
  readonly feature: string | undefined;
}

function byFeature<K extends Key>(controller: Controller<K>, accepted: Accepted<K>): Entry<K>[] {
  const groups = Map.groupBy(accepted.keys, (key) => controller.featureOf?.(key));
  return Array.from(groups, ([feature, keys]) => ({ ...accepted, keys, feature }));
}

/** The clusters that this process has had keys for. */
const clustersServed = new WeakMap<Fleet, Set<string>>();

async function reconcileCluster<K extends Key>(
  controller: Controller<K>,
  entries: readonly Entry<K>[],
  runtime: Runtime,
  deadline: Deadline,
): Promise<{ clusterContext: ClusterContext; results: Map<string, KeyResult<K>> }> {
  const { name } = controller.queue;
  const { member, feature } = entries[0] as Entry<K>;
  const keys = uniqueBy(
    entries.flatMap((entry) => entry.keys),
    keyId,
  );
  const served = remember(clustersServed, runtime.fleet, () => new Set<string>()).add(member.name);
  const silence = new AbortController();
  // A few clusters that hang would otherwise use up the function's concurrency. A lone cluster delays nobody.
  using _guard = member.connect(name).breaker.guard(
    () => silence.abort(new TimeoutError(`cluster ${member.name} does not answer, so other clusters go first`)),
    () => served.size > 1,
    runtime.shutdown,
  );
  // On the last attempt the guard is ignored, so that nothing is dead-lettered just because its cluster was slow.
  const isLastTry = entries.some(({ attempt }) => attempt >= runtime.retryDelaysSeconds.length);
  const clusterContext = new ClusterContext(runtime, member, name, deadline, {
    feature,
    abortRequests: isLastTry ? undefined : silence.signal,
  });
  const unlessPaused: Controller<K> = {
    ...controller,
    // `cleanup` belongs to no feature, and keeps recording heartbeats during a pause.
    prepare: async () =>
      clusterContext.feature && (await clusterContext.isPaused())
        ? async () => done
        : controller.prepare(keys, clusterContext),
  };
  return { clusterContext, results: await runKeys(unlessPaused, keys, clusterContext) };
}
