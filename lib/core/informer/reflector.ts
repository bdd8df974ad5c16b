import { backoffMs, pause } from '../../base/backoff.ts';
import { messageOf } from '../../base/errors.ts';
import type { Connection } from '../../clients/kube/connection.ts';
import { ApiError, hasStatus, TimeoutError, UnreachableError } from '../../clients/kube/errors.ts';
import type { KubeObject, Resource } from '../../clients/kube/objects.ts';
import { KubeReader, type ListScope, type WatchOptions } from '../../clients/kube/reader.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import type { Cache, CacheDelta } from './cache.ts';
import { FanOut } from './fan-out.ts';
import type { ForwarderMetrics } from './metrics.ts';
import { afterFailure, isExpired, type ListCause, type ReflectorState } from './reflector-state.ts';
import type { SendBuffer } from './send-buffer.ts';
import type { Timing } from './timing.ts';

export interface ReflectorServices {
  readonly connection: Connection;
  readonly sendBuffer: SendBuffer;
  readonly metrics: ForwarderMetrics;
  readonly log: Log;
  readonly timing: Timing;
  /** Learnt from the first refusal, and shared by a cluster's watches. */
  readonly server: { streamsLists: boolean };
}

export interface Failure {
  readonly error: unknown;
  /** The number of consecutive failures. */
  readonly count: number;
}

const LIST_IDLE_MS = 30_000;
const MIN_WATCH_MS = 1000;
const TRIAL_WATCH_SECONDS = 2;
const BACKOFF_RESET_MS = 120_000;

/** Lists and watches one resource, and updates the caches that share it. `#step` is the whole state machine. */
export class Reflector<Own extends Cache = Cache> {
  readonly name: string;
  readonly caches: readonly Own[];
  hasListed = false;
  failure: Failure | undefined;
  readonly #resource: Resource;
  readonly #scope: ListScope;
  readonly #services: ReflectorServices;
  readonly #stopped = new AbortController();
  readonly #fanOut: FanOut;
  readonly #finished: Promise<void>;
  #interrupt = new AbortController();
  #resyncAt = 0;
  #backoff = { level: 0, lastAt: 0 };

  constructor(
    resource: Resource,
    scope: ListScope,
    caches: readonly Own[],
    services: ReflectorServices,
    cause: ListCause,
  ) {
    this.name = [resource.plural, resource.group].filter(Boolean).join('.');
    this.caches = caches;
    this.#resource = resource;
    this.#scope = scope;
    this.#services = services;
    this.#fanOut = new FanOut(caches, services.sendBuffer, this.#stopped.signal, () => this.resync());
    this.#finished = this.#run({ phase: 'list', cause });
  }

  /** Relists now, and queues the keys of unchanged objects too. */
  resync(): void {
    this.#interrupt.abort();
  }

  stop(): Promise<void> {
    this.#stopped.abort();
    return this.#finished;
  }

  async #run(first: ReflectorState): Promise<void> {
    for (let state = first; !this.#stopped.signal.aborted; ) {
      if (this.#interrupt.signal.aborted) {
        this.#interrupt = new AbortController();
        state = { phase: 'list', cause: 'resync' };
      }
      const current = state;
      const signal = AbortSignal.any([this.#stopped.signal, this.#interrupt.signal]);
      state = await this.#step(current, signal).catch((error: unknown) => this.#failed(current, error, signal));
    }
  }

  async #step(state: ReflectorState, signal: AbortSignal): Promise<ReflectorState> {
    switch (state.phase) {
      case 'list':
        return {
          phase: 'watch',
          resourceVersion: await this.#services.sendBuffer.during(() => this.#list(state.cause, signal)),
        };
      case 'watch':
        return Date.now() < this.#resyncAt
          ? this.#watch(state.resourceVersion, signal)
          : { phase: 'list', cause: 'resync' };
      case 'backoff': {
        const level = Date.now() - this.#backoff.lastAt > BACKOFF_RESET_MS ? 1 : this.#backoff.level + 1;
        this.#backoff = { level, lastAt: Date.now() };
        await pause(Math.max(state.atLeastMs, backoffMs(level, this.#services.timing.firstBackoffMs)), signal);
        return state.resume;
      }
    }
  }

  async #list(cause: ListCause, signal: AbortSignal): Promise<string> {
    this.#fanOut.beginList();
    const { metrics, timing } = this.#services;
    const kube = new KubeReader(this.#services.connection, signal);
    const take = (cache: Cache, delta: CacheDelta): void => {
      if (delta.differs && cause === 'resync') metrics.missed.inc({ resource: this.name });
      this.#fanOut.add(cache, delta.requests, 'list');
    };
    const see = async (object: KubeObject): Promise<void> => {
      this.#eachCache((cache) => take(cache, cache.update(object, cause === 'resync')));
      await this.#fanOut.waitForCapacity(signal);
    };

    let resourceVersion = await this.#streamList(kube, see);
    if (resourceVersion === undefined) {
      for (const cache of this.#fanOut.active) cache.beginList();
      resourceVersion = await this.#pageList(kube, see);
    }
    for (const cache of this.#fanOut.active) for (const delta of cache.endList()) take(cache, delta);

    metrics.lists.inc({ resource: this.name, cause });
    // A list after a gap queues only what changed, so it does not count as a resync.
    if (cause === 'start' || cause === 'resync')
      this.#resyncAt = Date.now() + timing.resyncMs * (1 - Math.random() / 10);
    this.hasListed = true;
    this.failure = undefined;
    return resourceVersion;
  }

  /** `undefined` when the server will not stream, or stops short of the bookmark that closes the list. */
  async #streamList(kube: KubeReader, see: (object: KubeObject) => Promise<void>): Promise<string | undefined> {
    const { server, timing } = this.#services;
    if (!server.streamsLists) return undefined;
    try {
      // A large cluster's list takes minutes. A server that never sends the bookmark is known by its silence.
      const options = {
        ...this.#watchOptions(timing.watchSeconds),
        idleMs: Math.min(LIST_IDLE_MS, timing.watchSeconds * 1000),
      };
      for await (const { type, object } of await kube.watch(this.#resource, options)) {
        if (type === 'ADDED') await see(object);
        else if (object.metadata.annotations?.['k8s.io/initial-events-end']) return object.metadata.resourceVersion;
      }
    } catch (error) {
      if (error instanceof UnreachableError || hasStatus(error, 401, 403, 404, 429)) throw error;
      if (hasStatus(error, 400, 422)) server.streamsLists = false;
    }
    return undefined;
  }

  async #pageList(kube: KubeReader, see: (object: KubeObject) => Promise<void>): Promise<string> {
    const objects = kube.list(this.#resource, this.#scope);
    for (let next = await objects.next(); ; next = await objects.next()) {
      if (next.done) return next.value;
      await see(next.value);
    }
  }

  async #watch(from: string, signal: AbortSignal): Promise<ReflectorState> {
    const { connection, metrics, timing } = this.#services;
    // After a timeout, an accepted watch does not prove recovery, because the server may go silent again. An event or an
    // orderly end does. A quiet resource has no events, so that watch is a short one.
    const isTrial = this.failure?.error instanceof TimeoutError;
    const usualSeconds = Math.ceil(timing.watchSeconds * (1 - Math.random() / 5));
    const seconds = isTrial ? Math.min(TRIAL_WATCH_SECONDS, usualSeconds) : usualSeconds;
    const startedAt = Date.now();
    let resourceVersion = from;
    try {
      const options = { ...this.#watchOptions(seconds), resourceVersion };
      const events = await new KubeReader(connection, signal).watch(this.#resource, options);
      if (!isTrial) this.failure = undefined;
      for await (const { type, object } of events) {
        this.failure = undefined;
        if (type !== 'BOOKMARK') {
          metrics.events.inc({ resource: this.name });
          this.#eachCache((cache) => {
            const { requests, isReplica } = type === 'DELETED' ? cache.deleted(object) : cache.update(object);
            this.#fanOut.add(cache, requests, isReplica && cache.subscription.mergesReplicas ? 'replica' : 'watch');
          });
          await this.#fanOut.waitForCapacity(signal);
        }
        resourceVersion = object.metadata.resourceVersion;
      }
    } catch (error) {
      return this.#failed({ phase: 'watch', resourceVersion }, error, signal);
    }
    this.failure = undefined;
    const resume: ReflectorState = { phase: 'watch', resourceVersion };
    const wasEmpty = resourceVersion === from && Date.now() - startedAt < MIN_WATCH_MS;
    return wasEmpty ? { phase: 'backoff', atLeastMs: 0, resume } : resume;
  }

  #watchOptions(timeoutSeconds: number): WatchOptions {
    return { ...this.#scope, timeoutSeconds, idleMs: timeoutSeconds * 1000 + this.#services.timing.idleGraceMs };
  }

  /** An object that one subscription cannot read must not stop the watch, or hide it from the others. */
  #eachCache(act: (cache: Cache) => void): void {
    for (const cache of this.#fanOut.active) {
      try {
        act(cache);
      } catch (error) {
        this.#services.metrics.errors.inc({ resource: this.name, cause: 'subscription' });
        this.#services.log.error('an object could not be read', { resource: this.name, error: messageOf(error) });
      }
    }
  }

  #failed(state: ReflectorState, error: unknown, signal: AbortSignal): ReflectorState {
    if (signal.aborted) return state;
    const { log, metrics } = this.#services;
    const cause =
      error instanceof ApiError ? String(error.status) : error instanceof SyntaxError ? 'malformed' : 'connection';
    metrics.errors.inc({ resource: this.name, cause });
    this.failure = { error, count: (this.failure?.count ?? 0) + 1 };
    // An expired version is routine, and a failure that continues has been logged already.
    const level = isExpired(error) || this.failure.count % 20 !== 1 ? 'debug' : 'warn';
    log[level](`cannot ${state.phase} ${this.name}; will retry`, { error: messageOf(error) });
    return afterFailure(state, error);
  }
}
