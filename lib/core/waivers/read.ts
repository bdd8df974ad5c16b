// Which waivers hold in a cluster.
import { ignoreStatus } from '../../clients/kube/errors.ts';
import type { ClusterContext } from '../controller/cluster-context.ts';
import { served } from '../findings/inventory.ts';
import { HOME_NAMESPACE, WAIVERS, type WaiverObject } from './api.ts';
import type { Assessed } from './assess.ts';
import { readFleetSet } from './fleet-set.ts';
import { type WaiverSettings, waiverSection, whyNoneHolds } from './settings.ts';
import { MAX_WAIVERS, type Waiver } from './waiver.ts';
import { Waivers } from './waivers.ts';

/** The cluster's Waivers, those of ashore-system first. Without `everywhere`, some that cannot hold are left out. */
export async function assessCluster(
  clusterContext: ClusterContext,
  settings: WaiverSettings,
  { everywhere = false } = {},
): Promise<Assessed[]> {
  if ((await served(clusterContext, [WAIVERS])).length === 0) return [];
  const namespace = everywhere || settings.namespaces.include.length > 0 ? undefined : HOME_NAMESPACE;
  const listing = Array.fromAsync(clusterContext.kube('off').list<WaiverObject>(WAIVERS, { namespace }));
  const objects = (await ignoreStatus([404], listing)) ?? [];
  if (objects.length === 0) return [];
  // The spec's schema is slow to build, so a function's start does not wait for it.
  const { assess } = await import('./assess.ts');
  const isHome = ({ metadata }: WaiverObject): number => Number(metadata.namespace === HOME_NAMESPACE);
  const now = clusterContext.runtime.now();
  let inForce = 0;
  return objects
    .sort((a, b) => isHome(b) - isHome(a))
    .map((object): Assessed => {
      const assessed = assess(object, settings, now);
      if (assessed.state !== 'InForce' || ++inForce <= MAX_WAIVERS) return assessed;
      return { ...assessed, state: 'TooMany', message: `The cluster has ${MAX_WAIVERS} others in force.` };
    });
}

export const inForce = (assessed: readonly Pick<Assessed, 'state' | 'waiver'>[]): Waiver[] =>
  assessed.flatMap(({ state, waiver }) => (state === 'InForce' && waiver) || []);

/** The fleet's set and the cluster's own, as they are now. */
export async function readWaivers(clusterContext: ClusterContext): Promise<Waivers> {
  const { store, now } = clusterContext.runtime;
  const settings = await clusterContext.settings();
  if (whyNoneHolds(settings)) return new Waivers([], now());
  const [own, fleet] = await Promise.all([
    assessCluster(clusterContext, settings.of(waiverSection)),
    readFleetSet(store),
  ]);
  if (fleet.problem) clusterContext.log.error(fleet.problem);
  return new Waivers([inForce(own), fleet.waivers], now());
}

/** For work that may turn out to have nothing to judge. It reads them at most once. */
export function waiversOnDemand(clusterContext: ClusterContext): () => Promise<Waivers> {
  let reading: Promise<Waivers> | undefined;
  return () => {
    reading ??= readWaivers(clusterContext);
    return reading;
  };
}
