import { messageOf } from '../../base/errors.ts';
import { hasStatus, UnreachableError } from '../../clients/kube/errors.ts';
import { describeRef, type KubeObject, type Resource } from '../../clients/kube/objects.ts';
import type { PageOptions } from '../../clients/kube/reader.ts';
import { type Cache, type CacheDelta, UNCHANGED } from '../../core/informer/cache.ts';
import { Reflector, type ReflectorServices } from '../../core/informer/reflector.ts';
import type { Subscription } from '../../core/informer/subscription.ts';
import { exposition, type Family, type Labelled } from './exposition.ts';

/** How one kind of object becomes series. */
export interface Collector<T extends KubeObject, Summary extends Labelled> {
  readonly resource: Resource;
  readonly families: readonly Family<Summary>[];
  summarise(object: T): Summary;
  /** Called when a summary is replaced, or its object is gone. */
  release?(summary: Summary): void;
  /** For series that lack the object's name: makes one summary of those that have the same labels. */
  merge?(summaries: readonly Summary[]): Summary;
}

/**
 * Why a kind is watched, which decides what a missing CRD or a refusal means.
 * - `always`: a cluster need not have the CRD.
 * - `named`: the user expects its series, so they are not current without the CRD.
 * - `if available`: nobody asked for it, so a refusal does not make the exporter unready either.
 */
export type Demand = 'always' | 'named' | 'if available';

export interface Snapshot {
  /** Whether the series follow the cluster. `undefined` if nobody expects any. */
  readonly isCurrent: boolean | undefined;
  /** The names of the families that are served whole and current. */
  readonly complete: readonly string[];
  readonly text: Iterable<string>;
}

/** The series of one kind of object. */
export interface Source {
  readonly name: string;
  /** Why the exporter is not ready. */
  problem(): string | undefined;
  snapshot(now: number): Snapshot;
  stop(): Promise<void>;
}

/** The API server builds a page in memory, and one report can take a megabyte. */
const SMALL_PAGES: PageOptions = { limit: 100 };

/**
 * Replaces the forwarder's fingerprint cache, so that the same reflector can be used here. It keeps a summary of each
 * object, not the object.
 */
class Summaries<T extends KubeObject, Summary extends Labelled> implements Cache {
  readonly subscription: Subscription;
  #list = 0;
  readonly #collector: Collector<T, Summary>;
  readonly #byUid = new Map<string, { readonly ref: string; readonly summary: Summary; list: number }>();

  constructor(collector: Collector<T, Summary>) {
    this.subscription = { id: 'exporter', resource: collector.resource, observe: () => undefined };
    this.#collector = collector;
  }

  /** No two have the same labels, since Prometheus refuses duplicate series. */
  get all(): Summary[] {
    // During a relist, a deleted object and its replacement of the same name may both be here.
    const latest = new Map(this.#byUid.values().map(({ ref, summary }) => [ref, summary])).values();
    const { merge } = this.#collector;
    return merge ? Array.from(Map.groupBy(latest, ({ labels }) => labels).values(), merge) : [...latest];
  }

  update(object: KubeObject): CacheDelta {
    const { uid } = object.metadata;
    const known = this.#byUid.get(uid);
    if (known) known.list = this.#list;
    const summary = this.#collector.summarise(object as T);
    this.#release(uid);
    this.#byUid.set(uid, { ref: describeRef(object.metadata), summary, list: this.#list });
    return UNCHANGED;
  }

  deleted({ metadata }: KubeObject): CacheDelta {
    return this.#remove(metadata.uid);
  }

  beginList(): void {
    this.#list++;
  }

  *endList(): Generator<CacheDelta> {
    for (const [uid, { list }] of this.#byUid) if (list !== this.#list) yield this.#remove(uid);
  }

  #remove(uid: string): CacheDelta {
    this.#release(uid);
    this.#byUid.delete(uid);
    return UNCHANGED;
  }

  #release(uid: string): void {
    const known = this.#byUid.get(uid);
    if (known) this.#collector.release?.(known.summary);
  }
}

export function watchSource<T extends KubeObject, Summary extends Labelled>(
  collector: Collector<T, Summary>,
  demand: Demand,
  services: ReflectorServices,
): Source {
  const summaries = new Summaries(collector);
  // The watch goes on trying after a 404, and so finds a CRD that is installed later.
  const watch = new Reflector(collector.resource, SMALL_PAGES, [summaries], services, 'start');
  let wasAbsent = false;
  function isAbsent(): boolean {
    const error = watch.failure?.error;
    // An outage says nothing new about the CRD. The kinds that are always watched show the outage.
    const isOutage = error instanceof UnreachableError || hasStatus(error, 503);
    wasAbsent = hasStatus(error, 404) || (wasAbsent && isOutage && demand === 'if available');
    return wasAbsent;
  }
  return {
    name: watch.name,
    problem() {
      if (isAbsent() || (demand === 'if available' && hasStatus(watch.failure?.error, 403))) return undefined;
      if (watch.failure) return messageOf(watch.failure.error);
      return watch.hasListed ? undefined : 'listing';
    },
    snapshot(now) {
      const follows = watch.hasListed && !watch.failure;
      // Nothing is served until the first list is complete, since a part would look as if findings had gone away.
      const all = watch.hasListed && !isAbsent() ? summaries.all : [];
      const whole = collector.families.filter(({ isMissingFrom }) => !(isMissingFrom && all.some(isMissingFrom)));
      return {
        isCurrent: isAbsent() ? { always: true, named: false, 'if available': undefined }[demand] : follows,
        complete: follows ? whole.map(({ name }) => name) : [],
        text: exposition(whole, all, now),
      };
    },
    stop: () => watch.stop(),
  };
}
