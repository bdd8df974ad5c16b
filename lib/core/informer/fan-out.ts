import { remember } from '../../base/collections.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import type { Cache } from './cache.ts';
import type { KeySource, QueueBuffer } from './queue-buffer.ts';
import type { SendBuffer } from './send-buffer.ts';

/**
 * Passes the keys of the caches that share a watch to their queues. A full buffer normally makes the watch wait. If its
 * queue refuses and the watch has other caches to serve, the cache is suspended instead. It then keeps its last
 * fingerprints, so a later list finds what was created, changed or deleted meanwhile.
 */
export class FanOut {
  readonly #caches: readonly Cache[];
  readonly #sendBuffer: SendBuffer;
  readonly #stopped: AbortSignal;
  readonly #relist: () => void;
  /** The buffers that each cache has sent to. */
  readonly #buffers = new Map<Cache, Set<QueueBuffer>>();
  /** The suspended caches whose queue has not recovered yet. */
  readonly #awaited = new Set<Cache>();
  #active: readonly Cache[];

  constructor(caches: readonly Cache[], sendBuffer: SendBuffer, stopped: AbortSignal, relist: () => void) {
    this.#caches = caches;
    this.#sendBuffer = sendBuffer;
    this.#stopped = stopped;
    this.#relist = relist;
    this.#active = caches;
  }

  /** The caches that are not suspended. No other may be updated. */
  get active(): readonly Cache[] {
    return this.#active;
  }

  /** Call this before each list, because a cache can only resume with a whole list. */
  beginList(): void {
    this.#active = this.#caches.filter((cache) => !this.#awaited.has(cache));
    for (const cache of this.#active) cache.beginList();
  }

  add(cache: Cache, requests: readonly ReconcileRequest[], source: KeySource): void {
    for (const request of requests) {
      const buffer = this.#sendBuffer.of(request.queue);
      remember(this.#buffers, cache, () => new Set()).add(buffer);
      buffer.add(request, source);
    }
  }

  /** Resolves once every active cache has room for more keys. */
  waitForCapacity(signal: AbortSignal): Promise<void> | undefined {
    if (!this.#sendBuffer.isAnyFull) return undefined;
    return this.#sendBuffer.until(() => {
      const stuck = this.#active.filter((cache) => this.#isStuck(cache));
      if (stuck.length < this.#active.length) for (const cache of stuck) this.#suspend(cache);
      return !this.#active.some((cache) => this.#sendsTo(cache, ({ isFull }) => isFull));
    }, signal);
  }

  #suspend(cache: Cache): void {
    this.#active = this.#active.filter((each) => each !== cache);
    this.#awaited.add(cache);
    const resume = (): void => {
      this.#awaited.delete(cache);
      this.#relist();
    };
    this.#sendBuffer.until(() => !this.#isStuck(cache), this.#stopped).then(resume, () => undefined);
  }

  #isStuck(cache: Cache): boolean {
    return this.#sendsTo(cache, ({ isFull, isFailing }) => isFull && isFailing);
  }

  #sendsTo(cache: Cache, matches: (buffer: QueueBuffer) => boolean): boolean {
    return this.#buffers.get(cache)?.values().some(matches) ?? false;
  }
}
