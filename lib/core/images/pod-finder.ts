import type { LimitFunction } from 'p-limit';
import { hasStatus } from '../../clients/kube/errors.ts';
import { controllerOf, type KubeObject } from '../../clients/kube/objects.ts';
import type { Pod } from '../../clients/kube/outlines.ts';
import type { KubeReader } from '../../clients/kube/reader.ts';
import { PODS } from '../../clients/kube/resources.ts';
import { type PodSummary, summarisePod } from './pod.ts';
import { labelHintOf } from './pod-labels.ts';
import type { WorkloadKey } from './queues.ts';
import { labelSelectorOf, mergeSelectors, type PodSelector } from './selectors.ts';

/** The pods that have been read in one namespace, and the lists that find more. */
export class PodFinder {
  /** By UID. */
  readonly pods = new Map<string, PodSummary>();
  readonly #kube: KubeReader;
  readonly #namespace: string;
  readonly #limit: LimitFunction;
  readonly #after: string | undefined;
  /** The label sets and the controllers' UIDs of the pods that lists have returned. */
  readonly #listed = new Set<string | undefined>();
  #hasListedAll = false;

  constructor(kube: KubeReader, namespace: string, limit: LimitFunction, after: string | undefined) {
    this.#kube = kube;
    this.#namespace = namespace;
    this.#limit = limit;
    this.#after = after;
  }

  keepIfPod(object: KubeObject | undefined): boolean {
    if (!object || !('containers' in object && object.kind === 'Pod')) return false;
    this.pods.set(object.metadata.uid, object as PodSummary);
    return true;
  }

  /** An empty selector lists the whole namespace. */
  async list(selectors: readonly PodSelector[]): Promise<void> {
    if (this.#hasListedAll) return;
    this.#hasListedAll = selectors.some((selector) => selector.length === 0);
    // The list may be slightly stale, because a later change queues its own key. The server refuses a version from
    // before an etcd restore, and we then list without one.
    await this.#limit.map(this.#hasListedAll ? [undefined] : mergeSelectors(selectors), (selector) =>
      this.#listOnce(selector, this.#after).catch((error: unknown) =>
        this.#after && hasStatus(error, 400, 410, 422, 504) ? this.#listOnce(selector) : Promise.reject(error),
      ),
    );
  }

  /**
   * Looks for the pods that these keys describe, if no list has returned them. Either they are gone, or their controller
   * is missing or does not select them. A key from an older forwarder has only the controller's UID to go by.
   */
  listMissed(keys: readonly Pick<WorkloadKey, 'label' | 'labelSet' | 'uid'>[]): Promise<void> {
    const missed = keys.filter(({ labelSet, uid }) => (labelSet ?? uid) && !this.#listed.has(labelSet ?? uid));
    return this.list(missed.map(({ label = '' }) => labelSelectorOf(label)));
  }

  async #listOnce(labelSelector: string | undefined, notOlderThan?: string): Promise<void> {
    const scope = { namespace: this.#namespace, labelSelector, notOlderThan, outlined: true };
    for await (const pod of this.#kube.list<Pod>(PODS, scope)) {
      this.keepIfPod(summarisePod(pod));
      this.#listed.add(labelHintOf(pod)?.labelSet).add(controllerOf(pod)?.uid);
    }
  }
}
