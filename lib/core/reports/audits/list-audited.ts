import pLimit from 'p-limit';
import type { Ref } from '../../../base/references.ts';
import { IN_FLIGHT } from '../../../clients/kube/list-cache.ts';
import type { KubeObject } from '../../../clients/kube/objects.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { isAudited } from './audited-object.ts';
import {
  type Controller,
  claimedController,
  deploymentOf,
  POD_CONTROLLERS,
  podsLeft,
  summariseController,
} from './controllers.ts';
import { type AuditedKind, DEPLOYMENTS, KINDS, PODS, REPLICA_SETS, WORKLOADS } from './kinds.ts';
import type { AuditSettings } from './settings.ts';

export interface ListAuditedOptions<T> {
  readonly settings: AuditSettings;
  /** All namespaces when absent. */
  readonly namespace?: string | undefined;
  /** Whether `summarise` reads nothing but metadata, and no managed fields. */
  readonly metadataOnly: boolean;
  summarise(object: KubeObject, deployment: KubeObject | undefined): T;
}

/** `KINDS` has each controller before what it makes, except for pods. */
const CONTROLLERS_FIRST = [...KINDS.filter((resource) => resource !== PODS), PODS];
const OTHERS_AT_ONCE = 4;

/** Up to this many pods, a request for each is cheaper than one for every pod of the cluster. */
const FEW_PODS = 50;

/** A summary of each object that should have a report. Objects are streamed, and only their summaries are kept. */
export async function listAudited<T>(kube: KubeReader, options: ListAuditedOptions<T>): Promise<T[]> {
  const { settings, namespace, summarise } = options;
  const isWanted = (kind: string): boolean => settings.kinds.includes(kind);
  const deployments = new Map<string | undefined, KubeObject>();
  const controllers = new Map<string, Controller>();
  const superseded = new Map<string, T>();
  const byKind = new Map(CONTROLLERS_FIRST.map((resource) => [resource, [] as T[]]));
  function controllerOf(object: KubeObject): Controller | undefined {
    const owner = claimedController(object);
    return owner && controllers.get(`${owner.kind}/${object.metadata.namespace}/${owner.name}`);
  }

  async function read(resource: AuditedKind): Promise<void> {
    const { kind, namespaced } = resource;
    const isOwn = isWanted(kind) && (namespaced || namespace === undefined);
    const selectsPods = POD_CONTROLLERS.includes(kind) && isWanted(PODS.kind);
    const isController = selectsPods || (kind === 'CronJob' && isWanted('Job'));
    const hasRevisions = resource === DEPLOYMENTS && isWanted(REPLICA_SETS.kind);
    if (!isOwn && !isController && !hasRevisions) return;

    const outlined = options.metadataOnly || !isOwn;
    const objects =
      resource === PODS && !outlined
        ? wholePods(kube, namespace, (pod) => isAudited(settings, pod, { controller: controllerOf(pod) }))
        : kube.list(resource, { namespace, metadataOnly: outlined && !selectsPods, outlined });
    for await (const object of objects) {
      const { apiVersion, metadata } = object;
      if (hasRevisions) deployments.set(metadata.uid, { apiVersion, kind, metadata });
      if (isController) controllers.set(`${kind}/${metadata.namespace}/${metadata.name}`, summariseController(object));
      if (!isOwn) continue;

      const controller = controllerOf(object);
      const deployment = deployments.get(deploymentOf(object)?.uid);
      if (isAudited(settings, object, { controller, deployment }))
        byKind.get(resource)?.push(summarise(object, deployment));
      else if (isAudited(settings, object, { controller, deployment, podsEndAt: Infinity }))
        superseded.set(metadata.uid, summarise(object, deployment));
    }
  }

  async function readWorkloads(): Promise<void> {
    for (const resource of CONTROLLERS_FIRST) if (WORKLOADS.includes(resource)) await read(resource);
  }
  const others = KINDS.filter((resource) => !WORKLOADS.includes(resource));
  await Promise.all([readWorkloads(), pLimit(OTHERS_AT_ONCE).map(others, read)]);
  const found = [...byKind.values()].flat();
  if (superseded.size === 0) return found;
  const left = await podsLeft(kube, namespace);
  return [...found, ...superseded.entries().flatMap(([uid, summary]) => (left.has(uid) ? [summary] : []))];
}

/** At least the wanted pods, whole. Nearly all pods are their controller's copies, which their metadata tells. */
async function* wholePods(
  kube: KubeReader,
  namespace: string | undefined,
  isWanted: (pod: KubeObject) => boolean,
): AsyncGenerator<KubeObject> {
  const wanted: Ref[] = [];
  for await (const pod of kube.list(PODS, { namespace, metadataOnly: true, outlined: true }))
    if (isWanted(pod) && wanted.push(pod.metadata) > FEW_PODS) break;
  if (wanted.length > FEW_PODS) return void (yield* kube.list(PODS, { namespace }));
  // The readers may list pods, and not get them.
  const lists = await pLimit(IN_FLIGHT).map(wanted, ({ namespace, name }) =>
    Array.fromAsync(kube.list(PODS, { namespace, fieldSelector: `metadata.name=${name}` })),
  );
  yield* lists.flat();
}
