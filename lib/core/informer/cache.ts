import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import type { Subscription } from './subscription.ts';

export interface CacheDelta {
  /** Whether the object differs from what was known. */
  readonly differs: boolean;
  readonly requests: readonly ReconcileRequest[];
  /** Other objects queue the same keys, and did before. */
  readonly isReplica?: boolean;
}

export const UNCHANGED: CacheDelta = { differs: false, requests: [] };

/** What a reflector keeps up to date for one subscription. */
export interface Cache {
  readonly subscription: Subscription;
  update(object: KubeObject, isResync?: boolean): CacheDelta;
  deleted(object: KubeObject): CacheDelta;
  /** Every object of the list then goes to `update`. */
  beginList(): void;
  /** Call this after a complete list. Any cached object that the list lacked was deleted while we were not watching. */
  endList(): Iterable<CacheDelta>;
}
