// Which objects have reports about their images.

import { controllerOf, type KubeObject, type Resource } from '../../../clients/kube/objects.ts';
import type { Pod, PodSpec } from '../../../clients/kube/outlines.ts';
import { PODS } from '../../../clients/kube/resources.ts';
import { templateOf } from '../../../core/images/templates.ts';
import { WORKLOAD_RESOURCES } from '../../../core/images/workloads.ts';

/** A Deployment's reports belong to its ReplicaSets. A CronJob comes before the Jobs that it stands for. */
export const CONTROLLERS: readonly Resource[] = WORKLOAD_RESOURCES.filter(({ kind }) => kind !== 'Deployment');

export const OWNERS: readonly Resource[] = [...CONTROLLERS, PODS];

export const ownerResource = (kind: string): Resource | undefined => OWNERS.find((owner) => owner.kind === kind);

export function podSpecOf(owner: KubeObject): PodSpec {
  return owner.kind === PODS.kind ? (owner as Pod).spec : templateOf(owner);
}

/** Each container's image as the spec names it, by container. */
export function declaredImages(owner: KubeObject): Map<string, string> {
  const { containers = [], initContainers = [], ephemeralContainers = [] } = podSpecOf(owner);
  return new Map(
    [...containers, ...initContainers, ...ephemeralContainers].map(({ name, image = '' }) => [name, image]),
  );
}

/** A ReplicaSet's place among those of its Deployment, or of another controller that numbers them, such as a Rollout. */
export interface Revision {
  /** The controller's UID. */
  readonly of: string;
  readonly number: number;
}

export function revisionOf(object: KubeObject): Revision | undefined {
  const of = object.kind === 'ReplicaSet' ? controllerOf(object)?.uid : undefined;
  const [, text] = Object.entries(object.metadata.annotations ?? {}).find(([key]) => key.endsWith('/revision')) ?? [];
  return of && Number(text) > 0 ? { of, number: Number(text) } : undefined;
}

/** Returns a test of whether one of these revisions is later than a given one. */
export function supersededAmong(revisions: Iterable<Revision | undefined>): (revision?: Revision) => boolean {
  const latest = new Map<string, number>();
  for (const each of revisions) if (each) latest.set(each.of, Math.max(each.number, latest.get(each.of) ?? 0));
  return (revision) => revision !== undefined && revision.number < (latest.get(revision.of) ?? 0);
}
