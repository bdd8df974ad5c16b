// Compares a cluster's waivers with what was last done about them.
import * as z from 'zod';
import { hashOf } from '../../base/hash.ts';
import { replaceConditions } from '../../clients/kube/conditions.ts';
import { storePath } from '../../clients/store/store.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import type { WaiverObject } from '../../core/waivers/api.ts';
import type { Assessed } from '../../core/waivers/assess.ts';
import { type FleetSet, readFleetSet } from '../../core/waivers/fleet-set.ts';
import { assessCluster, inForce } from '../../core/waivers/read.ts';
import type { WaiverSettings } from '../../core/waivers/settings.ts';
import { hasExpired } from '../../core/waivers/waiver.ts';

type Context = ReconcileContext<WaiverSettings>;

/** The fleet's set that a cluster's objects were last queued for, and when. */
const syncedSchema = z.object({ revision: z.string().optional(), at: z.number() });
const syncedPath = (cluster: string): string => storePath('waivers-synced', cluster);

export interface Observed {
  readonly now: number;
  readonly fleet: FleetSet;
  /** The fleet's set was replaced, or a part of it has expired. */
  readonly hasFleetChanged: boolean;
  /** The Waivers whose status is out of date, each with the one that it should have. */
  readonly outdated: readonly { readonly object: WaiverObject; readonly status: WaiverObject['status'] }[];
  /** Infinity when nothing will expire. */
  readonly nextExpiry: number;
}

function statusOf({ object, state, message }: Assessed, now: number): WaiverObject['status'] {
  const observedGeneration = object.metadata.generation;
  const condition = {
    type: 'InForce',
    status: state === 'InForce' ? 'True' : 'False',
    reason: state,
    message,
  } as const;
  return { observedGeneration, conditions: replaceConditions(object.status?.conditions, [condition], now) };
}

export async function observe({ clusterContext, cluster, settings, runtime }: Context): Promise<Observed> {
  const now = runtime.now();
  const [assessed, fleet, synced] = await Promise.all([
    assessCluster(clusterContext, settings, { everywhere: true }),
    readFleetSet(runtime.store),
    runtime.store.getCached(syncedPath(cluster), syncedSchema),
  ]);
  const hasLapsed = fleet.waivers.some((waiver) => hasExpired(waiver, now) && !hasExpired(waiver, synced?.at ?? 0));
  const expiries = [...inForce(assessed), ...fleet.waivers].map(({ expiresAt = '' }) => Date.parse(expiresAt));
  return {
    now,
    fleet,
    hasFleetChanged: fleet.revision !== synced?.revision || hasLapsed,
    outdated: assessed
      .map((each) => ({ object: each.object, status: statusOf(each, now) }))
      .filter(({ object, status }) => hashOf(status) !== hashOf(object.status)),
    nextExpiry: expiries.reduce((next, at) => (at > now && at < next ? at : next), Infinity),
  };
}

export function recordSynced({ runtime, cluster }: Context, { fleet, now }: Observed): Promise<void> {
  return runtime.store.put(syncedPath(cluster), { revision: fleet.revision, at: now });
}
