import { setMaxListeners } from 'node:events';
import { processPartialResponse, SqsFifoPartialProcessorAsync } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { uniqueBy } from '../collections.ts';
import { messageOf } from '../errors.ts';
import type { Member } from '../fleet/fleet.ts';
import { checked, messageSchema, parseBody } from '../queue/message.ts';
import type { Key, Route } from '../queue/route.ts';
import type { Invocation } from './middleware.ts';
import { keyId, runKeys } from './run-keys.ts';
import type { Runtime } from './runtime.ts';
import { settle } from './settle.ts';
import { type Deadline, Visit } from './visit.ts';
import type { Worker } from './worker.ts';

interface Accepted<K> {
  readonly type: 'accepted';
  readonly record: SQSRecord;
  readonly member: Member;
  readonly keys: readonly K[];
  readonly attempt: number;
}

/** What is left to do before a record may be acknowledged. If it throws, SQS delivers the record again. */
type Settlement = () => Promise<void>;

interface Rejected {
  readonly type: 'rejected';
  readonly record: SQSRecord;
  readonly settlement: Settlement;
}

/** Kept back for re-sending what failed or never started. */
const SETTLE_MS = 5000;

/**
 * Works through one SQS batch. A key that fails is re-sent and its record acknowledged, so it never blocks its group.
 * A record is reported as failed only when that re-send fails, and then so is the rest of its group.
 */
export async function consume<K extends Key>(
  worker: Worker<K>,
  event: SQSEvent,
  invocation: Invocation,
): Promise<SQSBatchResponse> {
  const { route } = worker;
  const runtime = { ...invocation.runtime, log: invocation.runtime.log.with({ requestId: invocation.awsRequestId }) };
  using deadline = deadlineOf(invocation);

  const admitted = await Promise.all(event.Records.map((record) => admit(record, route, runtime)));
  const settlements = new Map<SQSRecord, Settlement>();
  for (const entry of admitted) if (entry.type === 'rejected') settlements.set(entry.record, entry.settlement);

  const byCluster = Map.groupBy(
    admitted.filter((entry) => entry.type === 'accepted'),
    ({ member }) => member.name,
  );
  // Clusters run side by side, so that one which hangs delays no other.
  await Promise.all(
    byCluster.values().map(async (entries) => {
      const visit = new Visit(runtime, (entries[0] as Accepted<K>).member, route.name, deadline);
      const results = await runKeys(
        worker,
        uniqueBy(
          entries.flatMap(({ keys }) => keys),
          keyId,
        ),
        visit,
      );
      // A key that came in several records is settled by the one with the most attempts, so retries cannot fork.
      for (const { record, keys, attempt } of entries.toSorted((a, b) => b.attempt - a.attempt)) {
        const own = keys.flatMap((key) => {
          const result = results.get(keyId(key));
          results.delete(keyId(key));
          return result ?? [];
        });
        settlements.set(record, () => settle(route, own, attempt, visit));
      }
    }),
  );

  async function settleRecord(record: SQSRecord): Promise<void> {
    await settlements
      .get(record)?.()
      .catch((error: unknown) => {
        runtime.log.error('a message goes back to its queue', { function: route.name, error: messageOf(error) });
        throw error;
      });
  }
  const options = { skipGroupOnError: true, throwOnFullBatchFailure: false };
  return processPartialResponse(event, settleRecord, new SqsFifoPartialProcessorAsync(), options);
}

export function deadlineOf(invocation: Invocation): Deadline & Disposable {
  const timeLeftMs = (): number => Math.max(0, invocation.getRemainingTimeInMillis() - SETTLE_MS);
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, invocation.runtime.shutdown ?? []].flat());
  setMaxListeners(0, signal);
  const timer = setTimeout(() => controller.abort(new Error('the function ran out of time')), timeLeftMs());
  return { signal, timeLeftMs, [Symbol.dispose]: () => clearTimeout(timer) };
}

async function admit<K extends Key>(
  record: SQSRecord,
  route: Route<K>,
  runtime: Runtime,
): Promise<Accepted<K> | Rejected> {
  const log = runtime.log.with({ function: route.name, messageId: record.messageId });
  const rejected = (settlement: Settlement): Rejected => ({ type: 'rejected', record, settlement });
  const refused = (cause: string): Rejected =>
    rejected(async () => {
      await runtime.queues.deadLetter(route.name, 'refused', record.body, cause);
      log.error('a message was refused and dead-lettered', { cause });
      runtime.meter.count('DeadLetters');
    });

  let message: { cluster: string; attempt: number; keys: K[] };
  try {
    const parsed = parseBody(record.body, messageSchema);
    message = { ...parsed, keys: parsed.keys.map((key) => checked(key, route.key)) };
  } catch (error) {
    return refused(`invalid message: ${messageOf(error)}`);
  }

  try {
    const { cluster, keys, attempt } = message;
    const member = await runtime.fleet.member(cluster);
    // Usual for a while after a cluster is removed.
    if (!member)
      return rejected(async () => log.warn('a message for a cluster outside the fleet was dropped', { cluster }));
    if (!member.acceptsSender(record.attributes.SenderId)) {
      return refused(`sender ${record.attributes.SenderId} may not speak for cluster ${cluster}`);
    }
    return { type: 'accepted', record, member, keys, attempt };
  } catch (error) {
    // Its sender is unchecked, so it must not be re-sent under our own role.
    return rejected(() => Promise.reject(error));
  }
}
