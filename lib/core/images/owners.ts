import { remember } from '../../base/collections.ts';
import { ignoreStatus } from '../../clients/kube/errors.ts';
import { controllerOf, groupOf, type KubeObject, type Resource } from '../../clients/kube/objects.ts';
import type { Pod } from '../../clients/kube/outlines.ts';
import type { KubeReader } from '../../clients/kube/reader.ts';
import { PODS } from '../../clients/kube/resources.ts';
import { summarisePod } from './pod.ts';
import {
  isWorkloadKind,
  WORKLOAD_RESOURCES,
  type WorkloadRef,
  type WorkloadSettings,
  workloadId,
} from './workloads.ts';

const MAX_CHAIN_LENGTH = 16;
/** From this many of one kind, a list is cheaper than a read of each, even if it has several times as many. */
const [MANY, LISTED_PER_WANTED] = [20, 4];

/** Reads one namespace's pods and controllers, each at most once. */
export class Owners {
  readonly #kube: KubeReader;
  readonly #namespace: string;
  readonly #settings: WorkloadSettings;
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();

  constructor(kube: KubeReader, namespace: string, settings: WorkloadSettings) {
    this.#kube = kube;
    this.#namespace = namespace;
    this.#settings = settings;
  }

  /** How many objects it holds. */
  get size(): number {
    return this.#objects.size;
  }

  /** A pod comes as a `PodSummary`. `undefined` when it is gone, or is not of a kind that counts as a workload. */
  get(ref: WorkloadRef): Promise<KubeObject | undefined> {
    const { group, kind, name } = ref;
    return remember(this.#objects, workloadId(ref), async () => {
      const place = { namespace: this.#namespace, name };
      if (group === '' && kind === 'Pod') {
        const pod = await this.#kube.get<Pod>(PODS, place);
        return pod && summarisePod(pod);
      }
      const resource = isWorkloadKind(this.#settings, group, kind) && (await this.#resourceOf(group, kind));
      return resource ? this.#kube.get(resource, place) : undefined;
    });
  }

  /** Lists these and their controllers where they are many. Whatever a list lacks, or may not list, is read later. */
  async preload(refs: readonly WorkloadRef[]): Promise<void> {
    const unknown = refs.filter(
      (ref) =>
        ref.kind !== 'Pod' &&
        isWorkloadKind(this.#settings, ref.group, ref.kind) &&
        !this.#objects.has(workloadId(ref)),
    );
    for (const same of Map.groupBy(unknown, ({ group, kind }) => `${kind}.${group}`).values()) {
      const [{ group, kind }, names] = [same[0] as WorkloadRef, new Set(same.map(({ name }) => name))];
      const resource = names.size >= MANY && (await this.#resourceOf(group, kind));
      if (!resource) continue;
      const scope = { namespace: this.#namespace, limit: names.size * LISTED_PER_WANTED, outlined: true };
      const page = await ignoreStatus([403], this.#kube.page(resource, scope));
      const listed = page?.items ?? [];
      for (const object of listed) this.learn({ group, kind, name: object.metadata.name }, object);
      await this.preloadControllersOf(listed.filter(({ metadata }) => names.has(metadata.name)));
    }
  }

  preloadControllersOf(objects: readonly KubeObject[]): Promise<void> {
    const owners = objects.flatMap((object) => controllerOf(object) ?? []);
    return this.preload(owners.map(({ apiVersion, kind, name }) => ({ group: groupOf(apiVersion), kind, name })));
  }

  /** Every cluster serves the built-in kinds, so only the others cost requests for discovery. */
  async #resourceOf(group: string, kind: string): Promise<Resource | undefined> {
    const builtIn = WORKLOAD_RESOURCES.find((each) => each.group === group && each.kind === kind);
    return builtIn ?? this.#kube.discovery.preferred(group, kind);
  }

  /** Caches an object that came from a list, to save reading it again. */
  learn(ref: WorkloadRef, object: KubeObject): void {
    remember(this.#objects, workloadId(ref), async () => object);
  }

  /**
   * Returns the object and its controllers, from the bottom up. The chain ends before an owner that is not a workload
   * kind, is gone, was replaced, or is already in it.
   */
  async chain(object: KubeObject): Promise<readonly KubeObject[]> {
    const chain = [object];
    for (let owner = controllerOf(object); owner && chain.length < MAX_CHAIN_LENGTH; ) {
      const ref = { group: groupOf(owner.apiVersion), kind: owner.kind, name: owner.name };
      const next = isWorkloadKind(this.#settings, ref.group, ref.kind) ? await this.get(ref) : undefined;
      if (next?.metadata.uid !== owner.uid) break;
      const seenAt = chain.findIndex(({ metadata }) => metadata.uid === next.metadata.uid);
      if (seenAt !== -1) return endOfCycle(chain, seenAt);
      chain.push(next);
      owner = controllerOf(next);
    }
    return chain;
  }
}

/**
 * An ownership cycle must end at the same object wherever it is entered. Otherwise its pods would be split between two
 * workloads.
 */
function endOfCycle(chain: readonly KubeObject[], start: number): KubeObject[] {
  const top = chain.slice(start).reduce((a, b) => (b.metadata.uid < a.metadata.uid ? b : a));
  return [...chain.filter((link) => link !== top), top];
}
