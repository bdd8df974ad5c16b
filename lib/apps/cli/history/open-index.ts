// Decides for each cluster whether the index answers for it.

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../../base/errors.ts';
import type { Store } from '../../../clients/store/store.ts';
import { readHeartbeat } from '../../../core/controller/heartbeat.ts';
import { basisOf, type Manifest, readManifest, whyBehind } from '../../../core/history/manifest.ts';
import { inventoryAction } from '../../admin/inventory.ts';
import type { Backend } from '../../backend/backend.ts';
import type { Stack } from '../../backend/stack.ts';
import { publishedQueues } from '../../host/queue-depths.ts';
import type { FleetIndex } from '../report/clusters.ts';
import { RECENT_DAYS } from '../report/history.ts';
import type { ViewOptions } from '../report/options.ts';
import { NARROWERS } from '../report/page/limits.ts';
import { type Doubt, indexedCluster } from './indexed-cluster.ts';
import { LocalCopy } from './local-copy.ts';
import { readChanges } from './read-changes.ts';
import { selectFromIndex } from './select.ts';
import { Tables } from './tables.ts';
import { readTrend } from './trend.ts';

export interface OpenIndex extends FleetIndex, AsyncDisposable {
  readonly tables: Tables;
}

/** `undefined` leaves the cluster to be read live. */
type Choice = (manifest: Manifest, whyNotCurrent: string | undefined) => Promise<Doubt | undefined> | Doubt;

const PROBE_MS = 5000;

async function open(
  { store, stack }: { readonly store: Store; readonly stack?: Stack | undefined },
  names: readonly string[],
  choose: Choice,
): Promise<OpenIndex> {
  const copy = new LocalCopy(store.bucket, stack);
  const chosen = await pLimit(64).map(names, async (name) => {
    const manifest = await readManifest(store, name);
    const doubt =
      manifest && (await choose(manifest, whyBehind(manifest, await readHeartbeat(store, name), Date.now())));
    return manifest && doubt ? [{ manifest, doubt }] : [];
  });
  const tables = new Tables(
    chosen.flat().map(({ manifest }) => manifest),
    copy,
  );
  const clusters = new Map(
    chosen.flat().map(({ manifest, doubt }) => [manifest.cluster, indexedCluster(manifest, copy, doubt)]),
  );
  return {
    clusters,
    tables,
    async history(scope, severity) {
      const since = scope.now - RECENT_DAYS * 86_400_000;
      const wanted = { since, severity, withoutFirstSync: true, narrowers: `--severity, ${NARROWERS}` };
      const { changes } = await readChanges({ tables, clusters }, scope, wanted);
      return { changes, trend: await readTrend(tables, copy, scope) };
    },
    select: (...asked) => selectFromIndex(tables, ...asked),
    [Symbol.asyncDispose]: () => tables[Symbol.asyncDispose](),
  };
}

/**
 * For a command that can read clusters too. One whose index is not current is read live. If it does not answer, it gets
 * its last known state, and is a gap.
 */
export async function openIndex(
  backend: Backend,
  names: readonly string[],
  { owner, failOn }: Pick<ViewOptions, 'owner' | 'failOn'>,
): Promise<OpenIndex | undefined> {
  const basis = backend.kind === 'local' ? await basisOf(backend) : undefined;
  // With no `ashore run`, nothing hears of what has been deployed since. A gate must not pass on that.
  const isUnattended = failOn !== undefined && backend.kind === 'local' && !(await publishedQueues(backend.store));
  const choose: Choice = async (manifest, whyNotCurrent) => {
    if (owner && !manifest.hasOwners) return undefined;
    if (!whyNotCurrent && !isUnattended && (basis ?? manifest.basis) === manifest.basis) return { isReachable: true };
    const silence = manifest.readAt && (await whySilent(backend, manifest.cluster));
    return silence ? { isReachable: false, problem: silence } : undefined;
  };
  const stack = backend.kind === 'aws' ? backend.stack : undefined;
  return open({ store: backend.store, stack }, names, choose).catch((error: unknown) => {
    // Permissions that were enough for an earlier release must stay enough.
    if (!(error instanceof Error && error.name === 'AccessDenied')) throw error;
    console.error("warning: you may not read the stack's HistoryBucket, so the clusters are read live");
    return undefined;
  });
}

/** For a command that contacts no cluster. */
export function openIndexAlone(store: Store, stack: Stack | undefined, names: readonly string[]): Promise<OpenIndex> {
  const choose: Choice = (_, whyNotCurrent) => ({
    isReachable: true,
    problem: whyNotCurrent && `its index is behind: ${whyNotCurrent}`,
  });
  return open({ store, stack }, names, choose);
}

async function whySilent(backend: Backend, cluster: string): Promise<string | undefined> {
  const asked = backend.call(inventoryAction, cluster, { part: 'waivers', namespaces: { include: [], exclude: [] } });
  const late = sleep(PROBE_MS, `it gave no answer for ${PROBE_MS / 1000} s`, { ref: false });
  return Promise.race([asked.then(() => undefined, messageOf), late]);
}
