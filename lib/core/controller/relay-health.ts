// `ashore status` contacts no cluster, so `cleanup` records whether each relay answers.

import { messageOf } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import { NAMESPACE, RELAY } from '../../clients/fleet/names.ts';
import { cleanupQueue } from './cleanup-queue.ts';
import type { ClusterContext } from './cluster-context.ts';
import { putHealth, readHealth } from './health.ts';

export const RELAY_HEALTH = 'relay';
export const RELAY_FIX = `see: kubectl -n ${NAMESPACE} logs deploy/${RELAY}`;

/** With no relay it clears the record, which a function that still had the old entry may have written after a switch. */
export async function recordRelayHealth({ runtime, member }: ClusterContext): Promise<void> {
  const problems = await (member.pingRelay?.(cleanupQueue.name) ?? Promise.resolve()).then(
    () => [],
    (error: unknown) => [{ message: `the functions cannot reach the cluster: ${messageOf(error)}; ${RELAY_FIX}` }],
  );
  const last = await readHealth(runtime.store, member.name, RELAY_HEALTH);
  if (hashOf(last?.problems ?? []) !== hashOf(problems))
    await putHealth(runtime.store, member.name, RELAY_HEALTH, {
      checkedAt: new Date(runtime.now()).toISOString(),
      problems,
    });
}
