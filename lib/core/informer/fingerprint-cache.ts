import { type Digest, digestOf, WordTable } from '../../base/word-table.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import { type Cache, type CacheDelta, UNCHANGED } from './cache.ts';
import { SharedRequests } from './shared-requests.ts';
import type { Change, Subscription } from './subscription.ts';

/** A fingerprint has 48 bits. The last 16 share the word `TAIL` with the number of the last list that had the object. */
const [FINGERPRINT, TAIL, REQUESTS] = [0, 1, 2];
const LIST_BITS = 0xffff;

/** One subscription's cache. For each UID it holds a fingerprint and the keys to queue, and never the object. */
export class FingerprintCache implements Cache {
  readonly subscription: Subscription;
  readonly #hasRoom: () => boolean;
  readonly #entries = new WordTable(4);
  readonly #requests = new SharedRequests();
  #list = 0;
  #hasListed = false;
  /** Since the last whole list that fitted: whether an object was left out, and whether this list has left one out. */
  #overflow = { ever: false, now: false };

  /** While `hasRoom` is false, no more objects are kept. Each event for one of those then counts as a change. */
  constructor(subscription: Subscription, hasRoom: () => boolean = () => true) {
    this.subscription = subscription;
    this.#hasRoom = hasRoom;
  }

  get size(): number {
    return this.#entries.size;
  }

  get bytes(): number {
    return this.#entries.bytes + this.#requests.bytes;
  }

  get hasOverflowed(): boolean {
    return this.#overflow.ever;
  }

  update(object: KubeObject, isResync = false): CacheDelta {
    if (this.subscription.deletionsOnly) return UNCHANGED;
    return this.#versioned(this.#compare(object, isResync), object);
  }

  deleted(object: KubeObject): CacheDelta {
    const row = this.#entries.find(digestOf(object.metadata.uid));
    if (row !== undefined) return this.#versioned(this.#remove(row), object);
    if (!this.subscription.deletionsOnly && !this.hasOverflowed) return UNCHANGED;
    const requests = this.#on('deleted', this.subscription.observe(object)?.requests ?? []);
    return this.#versioned({ differs: true, requests }, object);
  }

  beginList(): void {
    this.#list = (this.#list + 1) & LIST_BITS;
    this.#overflow.now = false;
  }

  *endList(): Generator<CacheDelta> {
    const entries = this.#entries;
    const gone: Digest[] = [];
    entries.forEach(
      (row) => void ((entries.get(row, TAIL) & LIST_BITS) !== this.#list && gone.push(entries.keyAt(row))),
    );
    for (const uid of gone) yield this.#remove(entries.find(uid) as number);
    this.#hasListed = true;
    this.#overflow.ever = this.#overflow.now;
  }

  #versioned(delta: CacheDelta, { metadata }: KubeObject): CacheDelta {
    if (!this.subscription.sendsVersion || delta.requests.length === 0) return delta;
    return { ...delta, requests: delta.requests.map((request) => ({ ...request, after: metadata.resourceVersion })) };
  }

  #compare(object: KubeObject, isResync: boolean): CacheDelta {
    const [entries, uid] = [this.#entries, digestOf(object.metadata.uid)];
    const known = entries.find(uid);
    if (known !== undefined) entries.set(known, TAIL, this.#listed(entries.get(known, TAIL)));
    const observation = this.subscription.observe(object);
    if (!observation) return known === undefined ? UNCHANGED : this.#remove(known);

    const json = JSON.stringify(observation.requests);
    // An object's fields always come in one order, so they need no sorting.
    const [head, tail] = digestOf(JSON.stringify(observation.fingerprint) + json);
    const fingerprint: Digest = [head, this.#listed(tail)];
    if (known !== undefined && fingerprint.every((word, at) => word === entries.get(known, FINGERPRINT + at)))
      return { differs: false, requests: isResync ? this.#on('resync', observation.requests) : [] };

    if (known !== undefined) {
      const [wasReplica, before] = [this.#isReplica(known), this.#release(known)];
      this.#keep(known, fingerprint, json);
      const requests = this.#on('changed', [...before, ...observation.requests]);
      return { differs: true, requests, isReplica: wasReplica && this.#isReplica(known) };
    }
    const isNew = !this.#hasListed || !this.hasOverflowed;
    const row = this.#hasRoom() ? entries.add(uid) : undefined;
    if (row !== undefined) this.#keep(row, fingerprint, json);
    else this.#overflow = { ever: true, now: true };
    const changes: readonly Change[] = !this.#hasListed ? ['listed'] : isNew ? ['created'] : ['created', 'changed'];
    const change = changes.find((each) => this.subscription.enqueueOn?.includes(each) ?? true);
    const requests = change ? this.#on(change, observation.requests) : [];
    return { differs: this.#hasListed && isNew, requests, isReplica: row !== undefined && this.#isReplica(row) };
  }

  #listed(tail: number): number {
    return ((tail & ~LIST_BITS) | this.#list) >>> 0;
  }

  #keep(row: number, fingerprint: Digest, json: string): void {
    const id = digestOf(json);
    this.#requests.hold(id, json);
    for (const [field, word] of [...fingerprint, ...id].entries()) this.#entries.set(row, field, word);
  }

  #requestsId(row: number): Digest {
    return [this.#entries.get(row, REQUESTS), this.#entries.get(row, REQUESTS + 1)];
  }

  #isReplica(row: number): boolean {
    return this.#requests.isShared(this.#requestsId(row));
  }

  #release(row: number): ReconcileRequest[] {
    return this.#requests.release(this.#requestsId(row));
  }

  #remove(row: number): CacheDelta {
    const [isReplica, requests] = [this.#isReplica(row), this.#release(row)];
    this.#entries.remove(row);
    return { differs: true, requests: this.#on('deleted', requests), isReplica };
  }

  #on(change: Change, requests: readonly ReconcileRequest[]): readonly ReconcileRequest[] {
    if (this.subscription.enqueueOn?.includes(change) === false) return [];
    this.subscription.onChange?.(change);
    return requests;
  }
}
