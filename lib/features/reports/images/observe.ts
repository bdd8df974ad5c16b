import pLimit from 'p-limit';
import { remember, uniqueBy } from '../../../base/collections.ts';
import { IN_FLIGHT, ListCache } from '../../../clients/kube/list-cache.ts';
import {
  controllerOf,
  groupOf,
  type KubeObject,
  laterVersion,
  type OwnerReference,
} from '../../../clients/kube/objects.ts';
import type { Pod } from '../../../clients/kube/outlines.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { DEPLOYMENTS, JOBS, PODS } from '../../../clients/kube/resources.ts';
import { type PodSummary, summarisePod } from '../../../core/images/pod.ts';
import { PodFinder } from '../../../core/images/pod-finder.ts';
import type { WorkloadKey } from '../../../core/images/queues.ts';
import { mergeSelectors, type PodSelector, podSelectorOf } from '../../../core/images/selectors.ts';
import { refOf, WORKLOAD_RESOURCES, type WorkloadRef, workloadId } from '../../../core/images/workloads.ts';
import { claimedController, isCopy, summariseController } from '../../../core/reports/audits/controllers.ts';
import { REPLICA_SETS } from '../../../core/reports/audits/kinds.ts';
import { OWNERS, revisionOf, supersededAmong } from './owners.ts';
import type { ObservedOwner } from './plan.ts';

const isOf =
  (ref: WorkloadRef) =>
  ({ group, kind }: Pick<WorkloadRef, 'group' | 'kind'>): boolean =>
    group === ref.group && kind === ref.kind;

const refTo = ({ apiVersion, kind, name }: OwnerReference): WorkloadRef => ({ group: groupOf(apiVersion), kind, name });
const idOf = (owner: OwnerReference | undefined): string | undefined => owner && workloadId(refTo(owner));

/** The ReplicaSets of one controller, and labels that they all have. */
interface Revisions {
  readonly controllerId: string;
  readonly selector: PodSelector;
}

/** Reads what one namespace's keys concern, with a few lists between them. */
export class NamespaceObserver {
  readonly #kube: KubeReader;
  readonly #namespace: string;
  readonly #limit = pLimit(IN_FLIGHT);
  readonly #lists: ListCache;
  /** By `workloadId`. */
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();

  constructor(kube: KubeReader, namespace: string) {
    this.#kube = kube;
    this.#namespace = namespace;
    this.#lists = new ListCache(kube, { outlined: true });
  }

  /** For each key, the objects whose reports it may change. Keys that lead to one object share one `ObservedOwner`. */
  async observe(keys: readonly WorkloadKey[]): Promise<Map<WorkloadKey, ObservedOwner[]>> {
    for (const key of keys) if (isOf(key)(REPLICA_SETS)) this.#lists.expect(REPLICA_SETS, key);
    const followed = await Promise.all(keys.map((key) => this.#follow(key)));
    const replicaSets = await this.#listRevisions(followed.flatMap(({ revisions }) => revisions ?? []));
    const isSuperseded = supersededAmong([...replicaSets.values()].flat().map(revisionOf));
    const related = followed.map(({ refs, revisions }) => [
      ...refs,
      ...(replicaSets.get(revisions?.controllerId) ?? []).map(refOf),
    ]);
    const { podsByOwner, straysByController } = await this.#findPods(related.flat(), keys);

    const observed = new Map<string, Promise<ObservedOwner>>();
    const ownerAt = (ref: WorkloadRef): Promise<ObservedOwner> =>
      remember(observed, workloadId(ref), async () => {
        const object = await this.#read(ref);
        if (!object || (await this.#ownerOf(object)) !== object) return { ref, pods: [] };
        const pods = object.kind === PODS.kind ? [summarisePod(object as Pod)] : podsByOwner.get(object.metadata.uid);
        return { ref, object, pods: pods ?? [], isSuperseded: isSuperseded(revisionOf(object)) };
      });
    const entries = keys.map(async (key, at) => {
      const refs = [...(related[at] ?? []), ...(straysByController.get(workloadId(key)) ?? [])];
      return [key, await Promise.all(uniqueBy(refs, workloadId).map(ownerAt))] as const;
    });
    return new Map(await Promise.all(entries));
  }

  #read(ref: WorkloadRef): Promise<KubeObject | undefined> {
    const resource = [...OWNERS, DEPLOYMENTS].find(isOf(ref));
    const place = { namespace: this.#namespace, name: ref.name };
    return remember(this.#objects, workloadId(ref), async () =>
      resource ? this.#lists.get(resource, place) : undefined,
    );
  }

  #learn(object: KubeObject): void {
    remember(this.#objects, workloadId(refOf(object)), async () => object);
  }

  /** The object whose reports stand for this one. Anyone can name a controller, so that controller must select it. */
  async #ownerOf(object: KubeObject): Promise<KubeObject> {
    const claimed = claimedController(object);
    const controller = claimed && (await this.#read(refTo(claimed)));
    return controller && isCopy(object, summariseController(controller)) ? this.#ownerOf(controller) : object;
  }

  async #follow({ group, kind, name }: WorkloadKey): Promise<{ refs: WorkloadRef[]; revisions?: Revisions }> {
    const ref = { group, kind, name };
    const object = await this.#read(ref);
    if (!OWNERS.some(isOf(ref))) {
      // We may not read a custom controller, so its ReplicaSets may have any labels.
      const isGone = !object && WORKLOAD_RESOURCES.some(isOf(ref));
      const revisions = { controllerId: workloadId(ref), selector: object ? podSelectorOf(object) : [] };
      return isGone ? { refs: [] } : { refs: [], revisions };
    }
    if (!object) return { refs: [ref] };
    const owner = await this.#ownerOf(object);
    const refs = [ref, refOf(owner)];
    const controllerId = revisionOf(owner) && idOf(controllerOf(owner));
    if (!controllerId) return { refs };
    const selector = podSelectorOf(owner).filter(({ key }) => !key.endsWith('pod-template-hash'));
    return { refs, revisions: { controllerId, selector } };
  }

  /** By `controllerId`. */
  async #listRevisions(wanted: readonly Revisions[]): Promise<Map<string | undefined, KubeObject[]>> {
    const ids = new Set<string | undefined>(wanted.map(({ controllerId }) => controllerId));
    const selectors = wanted.map(({ selector }) => selector);
    const found = new Map<string, KubeObject>();
    for (const labelSelector of selectors.some(({ length }) => length === 0)
      ? [undefined]
      : mergeSelectors(selectors)) {
      const scope = { namespace: this.#namespace, labelSelector, outlined: true };
      for await (const replicaSet of this.#kube.list(REPLICA_SETS, scope)) {
        if (!ids.has(idOf(controllerOf(replicaSet)))) continue;
        found.set(replicaSet.metadata.uid, replicaSet);
        this.#learn(replicaSet);
      }
    }
    return Map.groupBy(found.values(), (replicaSet) => idOf(controllerOf(replicaSet)));
  }

  /** A stray pod names a controller that is gone or does not select it. It gets reports of its own. */
  async #findPods(
    refs: readonly WorkloadRef[],
    keys: readonly WorkloadKey[],
  ): Promise<{ podsByOwner: Map<string, PodSummary[]>; straysByController: Map<string, WorkloadRef[]> }> {
    const objects = (await Promise.all(refs.map((ref) => this.#read(ref)))).filter((object) => object !== undefined);
    const controllers = objects.filter(({ kind }) => kind !== PODS.kind && kind !== 'CronJob');
    const jobs = await this.#listJobs(objects.filter(({ kind }) => kind === 'CronJob'));
    const after = keys.map((key) => key.after).reduce(laterVersion);
    const finder = new PodFinder(this.#kube, this.#namespace, this.#limit, after);
    await finder.list([...controllers, ...jobs].map(podSelectorOf));
    await finder.listMissed(keys);

    const podsByOwner = new Map<string, PodSummary[]>();
    const straysByController = new Map<string, WorkloadRef[]>();
    for (const pod of finder.pods.values()) {
      const controllerId = idOf(claimedController(pod));
      // A merged selector also finds other workloads' pods.
      if (!controllerId || !this.#objects.has(controllerId)) continue;
      const owner = await this.#ownerOf(pod);
      if (owner !== pod) remember(podsByOwner, owner.metadata.uid, () => []).push(pod);
      else if (!pod.metadata.deletionTimestamp) remember(straysByController, controllerId, () => []).push(refOf(pod));
    }
    return { podsByOwner, straysByController };
  }

  /** A CronJob has no selector, so its Jobs are found by their owner reference. */
  async #listJobs(cronJobs: readonly KubeObject[]): Promise<KubeObject[]> {
    const uids = new Set<string | undefined>(cronJobs.map(({ metadata }) => metadata.uid));
    const jobs: KubeObject[] = [];
    if (uids.size === 0) return jobs;
    for await (const job of this.#kube.list(JOBS, { namespace: this.#namespace, outlined: true })) {
      if (!uids.has(controllerOf(job)?.uid)) continue;
      jobs.push(job);
      this.#learn(job);
    }
    return jobs;
  }
}
