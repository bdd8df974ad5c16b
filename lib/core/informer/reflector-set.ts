import { hashOf } from '../../base/hash.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { FingerprintCache } from './fingerprint-cache.ts';
import { Reflector, type ReflectorServices } from './reflector.ts';
import type { Subscription } from './subscription.ts';

/** Keeps one watch running for each resource and scope that is subscribed to. */
export class ReflectorSet {
  readonly #services: ReflectorServices;
  readonly #watches = new Map<string, Reflector<FingerprintCache>>();
  readonly #maxBytes: number;
  #caches: readonly FingerprintCache[] = [];

  /** `maxBytes` is for all caches together. */
  constructor(services: ReflectorServices, maxBytes = Number.POSITIVE_INFINITY) {
    this.#services = services;
    this.#maxBytes = maxBytes;
  }

  get caches(): readonly FingerprintCache[] {
    return this.#caches;
  }

  get all(): readonly Reflector[] {
    return [...this.#watches.values()];
  }

  /** The reflectors that are failing or have not listed yet. Optional ones that got a 403 do not count. */
  get unhealthy(): readonly Reflector[] {
    return this.all.filter((watch) => (watch.failure || !watch.hasListed) && !isDenied(watch));
  }

  /**
   * An unchanged subscription keeps its cache, so its keys are not queued again when another subscription is added or
   * removed.
   */
  async update(subscriptions: readonly Subscription[], resync: boolean): Promise<void> {
    const wanted = Map.groupBy(subscriptions, ({ resource: { group, version, plural }, scope }) =>
      hashOf([group, version, plural, scope ?? {}]),
    );
    for (const [id, watch] of this.#watches) {
      if (wanted.has(id)) continue;
      await watch.stop();
      this.#watches.delete(id);
    }
    for (const [id, sharing] of wanted) await this.#ensure(id, sharing, resync);
    this.#caches = [...this.#watches.values()].flatMap(({ caches }) => caches);
  }

  async #ensure(id: string, sharing: readonly Subscription[], resync: boolean): Promise<void> {
    const running = this.#watches.get(id);
    const kept = new Map(running?.caches.map((cache) => [cache.subscription.id, cache]));
    if (running && sharing.length === running.caches.length && sharing.every((each) => kept.has(each.id))) {
      // A relist would miss an object that comes and goes meanwhile, so only a watch that queues on a resync makes one.
      if (resync && sharing.some(({ enqueueOn }) => enqueueOn?.includes('resync') ?? true)) running.resync();
      return;
    }
    await running?.stop();
    const [{ resource, scope: { namespace, name, labelSelector } = {} }] = sharing as [Subscription];
    const fieldSelector = name && `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    const all = (flag: 'metadataOnly' | 'outlined'): boolean => sharing.every((each) => each[flag]);
    const scope = {
      namespace,
      labelSelector,
      fieldSelector,
      metadataOnly: all('metadataOnly'),
      outlined: all('outlined'),
    };
    const hasRoom = (): boolean => this.#caches.reduce((sum, { bytes }) => sum + bytes, 0) < this.#maxBytes;
    const caches = sharing.map(
      (each) => kept.get(each.id) ?? new FingerprintCache(each, each.onChange ? undefined : hasRoom),
    );
    this.#watches.set(id, new Reflector(resource, scope, caches, this.#services, resync ? 'resync' : 'start'));
  }
}

export function isDenied({ failure, caches }: Reflector): boolean {
  return hasStatus(failure?.error, 403) && caches.every(({ subscription }) => subscription.optional);
}
