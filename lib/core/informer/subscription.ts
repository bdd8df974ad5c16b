import type { Ref } from '../../base/references.ts';
import type { APIResources, ServedResource } from '../../clients/kube/discovery.ts';
import type { ConfigMap, KubeObject, Resource } from '../../clients/kube/objects.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import type { Settings } from '../settings/settings.ts';
import type { NoteReason } from './notes.ts';

/**
 * `listed`: it was there when the subscription began. `created` and `deleted`: it began or ceased to be of interest.
 * `changed`: its fingerprint or keys did. `resync`: nothing happened, but it is time to look again.
 */
export type Change = 'listed' | 'created' | 'changed' | 'deleted' | 'resync';

export interface Observation {
  /** Any JSON value. Only its hash is kept. */
  readonly fingerprint: unknown;
  /**
   * These are cached too, because a missed delete leaves no object to derive them from. When they change, both the old
   * and the new are queued.
   */
  readonly requests: readonly ReconcileRequest[];
}

export interface Scope {
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labelSelector?: string | undefined;
}

export interface Subscription<T extends KubeObject = KubeObject> {
  /**
   * Unique within its feature and resource. A new id queues every object again, and so does a change of the feature's
   * settings.
   */
  readonly id: string;
  /** Subscriptions with the same resource and scope share one watch. */
  readonly resource: Resource;
  readonly scope?: Scope;
  /** `observe` reads nothing but metadata. */
  readonly metadataOnly?: boolean;
  /** Of a pod or a built-in workload it reads only the outline, which makes its list and watch cheaper. */
  readonly outlined?: boolean;
  /** Every change when absent. */
  readonly enqueueOn?: readonly Change[];
  /**
   * Only a deletion that a watch sees queues keys, and nothing is kept for an object. The feature's resync must find the
   * deletions that fall between two watches.
   */
  readonly deletionsOnly?: boolean;
  /** A 403 is reported, but does not make the forwarder unhealthy. For targets that users grant themselves. */
  readonly optional?: boolean;
  /** The chart value that must list this resource, if the chart does not grant it by itself. */
  readonly grantedBy?: string;
  /**
   * Its keys get the field `after`, the resource version of the latest event that queued them. Keys that differ only in
   * that field still merge.
   */
  readonly sendsVersion?: boolean;
  /**
   * While other objects queue the same keys, an object's event waits for `replicaWindowMs`. A rollout is then reconciled a
   * few times, and not twice for each pod.
   */
  readonly mergesReplicas?: boolean;
  /** `undefined` for an object of no interest. */
  observe(object: T): Observation | undefined;
  /** For the forwarder's own inputs, which queue no key. */
  onChange?(change: Change): void;
}

/** What a feature may consult to choose its subscriptions. */
export interface ClusterView {
  readonly cluster: string;
  readonly settings: Settings;
  readonly apiResources: APIResources;
  /** A kind in its most preferred version, if it is served. */
  find(group: string, kind: string): ServedResource | undefined;
  /** Reads a ConfigMap. The feature's `subscriptions` is called again whenever that ConfigMap changes. */
  configMap(ref: Ref): Promise<ConfigMap | undefined>;
  /** Says why the feature, or a part of it, is idle. It is logged once, and travels in the heartbeat. */
  note(reason: NoteReason, message: string): void;
}
