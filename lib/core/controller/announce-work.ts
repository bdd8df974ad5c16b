import { remember } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { Fleet } from '../../clients/fleet/fleet.ts';
import { batchKeys } from '../../clients/queue/message.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import type { ClusterContext } from './cluster-context.ts';
import { indexSection, syncIndexQueue } from './index-queue.ts';

/** All work on a cluster within one such window causes one reading of it. */
const WINDOW_MS = { aws: 60_000, local: 2000 } as const;

/** By cluster, the last timer that this process set. */
const announced = new WeakMap<Fleet, Map<string, number>>();

/** Sets a timer for the cluster's index. A failure is only logged, because the next `cleanup` catches up. */
export async function announceWork(clusterContext: ClusterContext): Promise<void> {
  const { runtime, member, holdsMet, log, feature } = clusterContext;
  if (!runtime.features.some(({ section, isIndexed }) => isIndexed && section.key === feature)) return;
  // A local command that ends brings the index up to date once, as its last step.
  if (runtime.dryRun || runtime.timerHorizonSeconds === 0 || holdsMet.length > 0) return;
  const now = runtime.now();
  const dueAt = (Math.floor(now / WINDOW_MS[runtime.host]) + 1) * WINDOW_MS[runtime.host];
  const timers = remember(announced, runtime.fleet, () => new Map<string, number>());
  const settings = await clusterContext.settings().catch(() => undefined);
  if (timers.get(member.name) === dueAt || settings?.modeOf(indexSection) !== 'enforce') return;
  const envelopes = batchKeys([requestFor(syncIndexQueue, member.name, { cause: 'changed' })]).map((envelope) => ({
    ...envelope,
    deduplicationId: hashOf([member.name, dueAt]),
  }));
  await runtime.queues.sendAt(dueAt, envelopes, now).then(
    () => timers.set(member.name, dueAt),
    (error: unknown) => log.warn('the index will follow only at the next cleanup', { cause: messageOf(error) }),
  );
}
