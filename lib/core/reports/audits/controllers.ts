import {
  controllerOf,
  groupOf,
  type KubeObject,
  type ObjectMeta,
  type OwnerReference,
} from '../../../clients/kube/objects.ts';
import type { Workload } from '../../../clients/kube/outlines.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { PODS, WORKLOADS } from './kinds.ts';

interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

/** All that is kept of a controller. A CronJob has no selector, and so no requirements. */
export interface Controller {
  readonly uid: string;
  readonly requirements: readonly Requirement[];
}

/** By the UID of a controller: when the last of its pods must have stopped. `Infinity` unless all are terminating. */
export type PodsLeft = ReadonlyMap<string, number>;

export const POD_CONTROLLERS: readonly string[] = [
  'ReplicationController',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'Job',
];

function builtInControllerOf(object: KubeObject): OwnerReference | undefined {
  const owner = controllerOf(object);
  const isBuiltIn =
    owner && WORKLOADS.some(({ group, kind }) => kind === owner.kind && group === groupOf(owner.apiVersion));
  return isBuiltIn ? owner : undefined;
}

/** The controller whose template the object says it was made from. Whoever creates an object can say so. */
export function claimedController(object: KubeObject): OwnerReference | undefined {
  const owner = builtInControllerOf(object);
  if (object.kind === 'Job') return owner?.kind === 'CronJob' ? owner : undefined;
  return object.kind === PODS.kind && owner && POD_CONTROLLERS.includes(owner.kind) ? owner : undefined;
}

export function deploymentOf(object: KubeObject): OwnerReference | undefined {
  const owner = builtInControllerOf(object);
  return object.kind === 'ReplicaSet' && owner?.kind === 'Deployment' ? owner : undefined;
}

export function summariseController({ kind, metadata, spec }: Workload): Controller {
  const selector = spec?.selector ?? {};
  // A ReplicationController's selector is a bare map.
  const { matchLabels = {}, matchExpressions = [] } = (
    kind === 'ReplicationController' ? { matchLabels: selector } : selector
  ) as { matchLabels?: Readonly<Record<string, string>>; matchExpressions?: readonly Requirement[] };
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  return { uid: metadata.uid, requirements: [...equalities, ...matchExpressions] };
}

/** Whether the controller's report stands for the object. `controller` is the one that it claims, if that exists. */
export function isCopy(object: KubeObject, controller: Controller | undefined): boolean {
  if (!controller || controller.uid !== claimedController(object)?.uid) return false;
  const labels = new Map(Object.entries(object.metadata.labels ?? {}));
  return controller.requirements.every(({ key, operator, values }) => {
    const isMet = values?.length ? values.some((value) => value === labels.get(key)) : labels.has(key);
    return isMet === (operator === 'In' || operator === 'Exists');
  });
}

/**
 * The forwarder sees one object at a time. It ignores the pods and Jobs that are named as their controller would name
 * them, which is nearly all. `cleanup` checks those against the controller itself.
 */
export function looksGenerated(object: KubeObject): boolean {
  const owner = claimedController(object);
  if (!owner) return false;
  const { name, generateName = '' } = object.metadata as ObjectMeta & { readonly generateName?: string };
  // A CronJob appends the scheduled time in minutes. The other controllers shorten a long name.
  if (owner.kind === 'CronJob') return name.replace(/-\d{8}$/, '') === owner.name;
  return generateName.startsWith(owner.name.slice(0, 40));
}

/** Finished pods do not count: an evicted one can stay listed for months. */
export async function podsLeft(kube: KubeReader, namespace: string | undefined): Promise<PodsLeft> {
  const left = new Map<string, number>();
  const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
  for await (const pod of kube.list(PODS, { namespace, fieldSelector, metadataOnly: true, outlined: true })) {
    const uid = controllerOf(pod)?.uid;
    // The deletion timestamp is the end of the grace period.
    const endsAt = pod.metadata.deletionTimestamp ? Date.parse(pod.metadata.deletionTimestamp) : Infinity;
    if (uid) left.set(uid, Math.max(endsAt, left.get(uid) ?? 0));
  }
  return left;
}
