import pLimit from 'p-limit';
import { coversNamespace } from '../../base/namespace-filter.ts';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import { controllerOf, type KubeObject, laterVersion } from '../../clients/kube/objects.ts';
import { JOBS } from '../../clients/kube/resources.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { Owners } from '../../core/images/owners.ts';
import { PodFinder } from '../../core/images/pod-finder.ts';
import { labelHintOf } from '../../core/images/pod-labels.ts';
import type { WorkloadKey } from '../../core/images/queues.ts';
import { anyOf, covers, type PodSelector, podSelectorOf } from '../../core/images/selectors.ts';
import { refOf, WORKLOAD_LABEL, type WorkloadRef, workloadId } from '../../core/images/workloads.ts';
import { isManaged, SCANS, type Scan } from './api.ts';
import { type ObservedWorkload, Placement, place } from './placement.ts';
import type { ScanSettings } from './settings.ts';

/** Up to this many, reading their scans one by one is cheaper than a list that may go to etcd. */
const FEW_WORKLOADS = 32;

/**
 * For each key, the workloads that it concerns, or the error that prevented reading them. Keys that lead to one
 * workload share one object.
 */
export type ObservedState = ReadonlyMap<WorkloadKey, PromiseSettledResult<readonly ObservedWorkload[]>>;

/** The owners above the object that a key names. */
interface OwnerChain {
  /** Each owner may once have been the top-level workload, and so may have scans. */
  readonly refs: readonly WorkloadRef[];
  readonly chain: readonly KubeObject[];
  /** The key names its controller by a UID that no longer has this name. */
  readonly wasReplaced?: boolean;
}

/** Reads all that one namespace's keys need, with a few lists between them. */
export function observeNamespace(
  context: ReconcileContext<ScanSettings>,
  namespace: string,
  keys: readonly WorkloadKey[],
): Promise<ObservedState> {
  return new NamespaceObserver(context, namespace, keys).observe();
}

class NamespaceObserver {
  readonly #context: ReconcileContext<ScanSettings>;
  readonly #namespace: string;
  readonly #keys: readonly WorkloadKey[];
  readonly #isCovered: boolean;
  readonly #owners: Owners;
  readonly #limit = pLimit(IN_FLIGHT);
  readonly #finder: PodFinder;
  readonly #scans = new Map<string, Scan>();

  constructor(context: ReconcileContext<ScanSettings>, namespace: string, keys: readonly WorkloadKey[]) {
    this.#context = context;
    this.#namespace = namespace;
    this.#keys = keys;
    this.#isCovered = coversNamespace(context.settings.namespaces, namespace);
    this.#owners = new Owners(context.kube, namespace, context.settings);
    const after = keys.map((key) => key.after).reduce(laterVersion);
    this.#finder = new PodFinder(context.kube, namespace, this.#limit, after);
  }

  async observe(): Promise<ObservedState> {
    const keys = this.#keys;
    if (this.#isCovered) await this.#owners.preload(keys);
    const followed = await Promise.allSettled(keys.map((key) => this.#limit(() => this.#follow(key))));
    const ownerChains = followed.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
    const refs = ownerChains.flatMap((ownerChain) => ownerChain.refs);
    const isAfterPodEvent = keys.some(({ after }) => after);
    await Promise.all([
      this.#findPods(ownerChains),
      isAfterPodEvent && refs.length <= FEW_WORKLOADS ? this.#findScansByName(refs) : this.#findScans(refs),
    ]);
    await this.#findRemainingOwners();
    const placement = await this.#placeWithOrphans(refs);

    // Heirs come first, so that a pod gets its new scan before it loses the old one.
    const workloadsOf = ({ refs }: OwnerChain): ObservedWorkload[] =>
      [...placement.heirsOf(refs), ...refs].map((ref) => placement.workload(ref));
    return new Map(
      followed.map((result, at) => [
        keys[at] as WorkloadKey,
        result.status === 'fulfilled' ? { ...result, value: workloadsOf(result.value) } : result,
      ]),
    );
  }

  async #follow({ group, kind, name, uid }: WorkloadKey): Promise<OwnerChain> {
    let ref: WorkloadRef = { group, kind, name };
    if (group === SCANS.group && kind === SCANS.kind) {
      const scan = await this.#context.kube.get<Scan>(SCANS, { namespace: this.#namespace, name });
      // In namespaces that we do not cover, another operator's scans are left alone.
      if (!scan || !isManaged(scan) || !this.#isCovered) return { refs: [], chain: [] };
      this.#scans.set(name, scan);
      ref = scan.spec.workload;
    }
    const object = this.#isCovered ? await this.#owners.get(ref) : undefined;
    if (!object) return { refs: [ref], chain: [] };
    const chain = await this.#owners.chain(object);
    return { refs: chain.map(refOf), chain, wasReplaced: uid !== undefined && uid !== object.metadata.uid };
  }

  async #findPods(ownerChains: readonly OwnerChain[]): Promise<void> {
    const controllers = ownerChains
      .map(({ chain }) => chain.filter((link) => !this.#finder.keepIfPod(link)))
      .filter((chain) => chain.length > 0);
    const cronJobs = new Set(
      controllers
        .flat()
        .filter(isCronJob)
        .map(({ metadata }) => metadata.uid),
    );
    const selectors = [...controllers.flatMap(selectorsOf), ...(await this.#jobSelectors(cronJobs))];
    // Only a custom workload can lack a selector. The pods of a replaced controller may have any labels.
    await this.#finder.list(ownerChains.some(({ wasReplaced }) => wasReplaced) ? [[]] : selectors);
    if (this.#isCovered) await this.#finder.listMissed(this.#keys);
  }

  /** A CronJob has no selector, and its Jobs can be found only by their owner reference. */
  async #jobSelectors(cronJobs: ReadonlySet<string>): Promise<PodSelector[]> {
    const selectors: PodSelector[] = [];
    if (cronJobs.size === 0) return selectors;
    for await (const job of this.#context.kube.list(JOBS, { namespace: this.#namespace, outlined: true })) {
      if (!cronJobs.has(controllerOf(job)?.uid ?? '')) continue;
      this.#owners.learn(refOf(job), job);
      selectors.push(podSelectorOf(job));
    }
    return selectors;
  }

  async #findScans(refs: readonly WorkloadRef[]): Promise<void> {
    const ids = new Set(refs.map(workloadId));
    const selectors = anyOf(WORKLOAD_LABEL, ids);
    if (selectors.length > 1 && (await this.#findScansAmongAll(ids))) return;
    await this.#limit.map(selectors, async (labelSelector) => {
      for await (const scan of this.#context.kube.list<Scan>(SCANS, { namespace: this.#namespace, labelSelector })) {
        this.#scans.set(scan.metadata.name, scan);
      }
    });
  }

  /** The server may read the whole namespace for each selector. False if it has too many other scans for one list. */
  async #findScansAmongAll(ids: ReadonlySet<string>): Promise<boolean> {
    let others = 0;
    for await (const scan of this.#context.kube.list<Scan>(SCANS, { namespace: this.#namespace })) {
      if (ids.has(scan.metadata.labels?.[WORKLOAD_LABEL] ?? '')) this.#scans.set(scan.metadata.name, scan);
      else if (++others > ids.size) return false;
    }
    return true;
  }

  /**
   * Takes the scans' names from the server's cache, and then reads each scan directly. A scan that the cache lacks is
   * found when creating it conflicts. If no pod runs its image, it is deleted with its owners or at the next resync.
   */
  async #findScansByName(refs: readonly WorkloadRef[]): Promise<void> {
    const { kube } = this.#context;
    for (const labelSelector of anyOf(WORKLOAD_LABEL, refs.map(workloadId))) {
      const cached = kube.list(SCANS, {
        namespace: this.#namespace,
        labelSelector,
        metadataOnly: true,
        notOlderThan: '0',
      });
      const scans = await this.#limit.map(await Array.fromAsync(cached), ({ metadata }) =>
        kube.get<Scan>(SCANS, metadata),
      );
      for (const scan of scans) if (scan) this.#scans.set(scan.metadata.name, scan);
    }
  }

  /** A scan loses an owner only when that pod is known to have left, not because a selector missed it. */
  async #findRemainingOwners(): Promise<void> {
    if (!this.#isCovered) return;
    const owners = [...this.#scans.values()].flatMap(({ metadata }) => metadata.ownerReferences ?? []);
    await this.#limit.map(
      owners.filter(({ kind, uid }) => kind === 'Pod' && !this.#finder.pods.has(uid)),
      async ({ name }) => this.#finder.keepIfPod(await this.#owners.get({ group: '', kind: 'Pod', name })),
    );
  }

  /** Where these workloads have left orphans, it also reads the orphans' siblings and the scans that they have now. */
  async #placeWithOrphans(refs: readonly WorkloadRef[]): Promise<Placement> {
    const first = await this.#place();
    if (first.heirsOf(refs).length === 0) return first;
    // A scan names only some of its pods.
    const former = refs.flatMap((ref) => first.formerPodsOf(ref));
    await this.#finder.listMissed(former.flatMap(({ pod }) => labelHintOf(pod) ?? []));
    await this.#findScans((await this.#place()).heirsOf(refs));
    await this.#findRemainingOwners();
    return this.#place();
  }

  async #place(): Promise<Placement> {
    const { settings, runtime } = this.#context;
    const started = [...this.#finder.pods.values()].filter(({ containers }) => containers.length > 0);
    await this.#owners.preloadControllersOf(started);
    const placed = await this.#limit.map(started, async (pod) =>
      place(pod, (await this.#owners.chain(pod)).at(-1) ?? pod, settings),
    );
    return new Placement(placed, this.#scans.values(), runtime.now());
  }
}

const isCronJob = ({ apiVersion, kind }: KubeObject): boolean => apiVersion === 'batch/v1' && kind === 'CronJob';

/**
 * The top-level workload's selector finds the pods of all its revisions. A lower owner's selector is added only if it
 * matches more.
 */
function selectorsOf(chain: readonly KubeObject[]): PodSelector[] {
  const top = chain.at(-1) as KubeObject;
  if (isCronJob(top)) return [];
  const widest = podSelectorOf(top);
  return [widest, ...chain.map(podSelectorOf).filter((selector) => selector.length > 0 && !covers(widest, selector))];
}
