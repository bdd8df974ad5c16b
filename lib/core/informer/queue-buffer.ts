import { setImmediate } from 'node:timers/promises';
import { backoffMs, pause } from '../../base/backoff.ts';
import { messageOf } from '../../base/errors.ts';
import { laterVersion } from '../../clients/kube/objects.ts';
import { batchKeys, MAX_KEYS } from '../../clients/queue/message.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import { type Queues, withDeduplicationId } from '../../clients/queue/queues.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import type { ForwarderMetrics } from './metrics.ts';

export interface BufferOptions {
  readonly queues: Pick<Queues, 'send'>;
  readonly log: Log;
  readonly metrics: Pick<ForwarderMetrics, 'messages' | 'keys' | 'sendFailures'>;
  /** How long keys are collected, so that duplicates merge and messages fill. A quiet key does not wait. */
  readonly windowMs: number;
  /** How long a replica's key waits, unless other keys go sooner. */
  readonly replicaWindowMs: number;
  readonly firstBackoffMs: number;
  /** A queue's buffer is full when this many keys are waiting for it. */
  readonly capacity: number;
}

/** `replica`: a watch's event of an object whose keys others share. */
export type KeySource = 'watch' | 'list' | 'replica';

const MAX_WINDOWS = 10;
/** The keys of one invocation. */
const FULL_BATCH = 10 * MAX_KEYS;

/** Merges one queue's keys and sends them, until SQS has accepted them. */
export class QueueBuffer {
  readonly queue: string;
  readonly #options: BufferOptions;
  readonly #closed: AbortSignal;
  readonly #onAttempt: () => void;
  /** Each request as JSON, mapped to its latest `after`. */
  readonly #waiting = new Map<string, string | undefined>();
  #sending = 0;
  /** The last round. Its keys are forgotten if they were many, and none is quiet then. */
  #last: { readonly at: number; readonly keys?: ReadonlySet<string> | undefined } = { at: Number.NEGATIVE_INFINITY };
  #hasListKeys = false;
  #listsEnded: PromiseWithResolvers<true> | undefined;
  #running = false;
  /** Whether any of the waiting keys may wait no longer. */
  #isDue = false;
  #replicaTimer: NodeJS.Timeout | undefined;
  #failures = 0;
  /** Rounds of sending that have begun, and that SQS has accepted in full. */
  #begun = 0;
  #accepted = 0;

  /** `onAttempt` is called after each attempt to send, whatever its result. */
  constructor(queue: string, options: BufferOptions, closed: AbortSignal, onAttempt: () => void) {
    this.queue = queue;
    this.#options = options;
    this.#closed = closed;
    this.#onAttempt = onAttempt;
  }

  get size(): number {
    return this.#waiting.size + this.#sending;
  }

  get isFull(): boolean {
    return this.size >= this.#options.capacity;
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  add({ after, ...request }: ReconcileRequest, source?: KeySource): void {
    this.#hasListKeys ||= source === 'list';
    const json = JSON.stringify(request);
    this.#waiting.set(json, this.#waiting.has(json) ? laterVersion(this.#waiting.get(json), after) : after);
    if (source !== 'replica' || this.isFull) this.#sendSoon(source === 'watch' && this.#isQuiet(json));
    else this.#replicaTimer ??= setTimeout(() => this.#sendSoon(true), this.#options.replicaWindowMs).unref();
  }

  #sendSoon(isQuiet: boolean): void {
    this.#isDue = true;
    if (!this.#running) void this.#run(isQuiet);
  }

  /** However keys arrive, a queue gets about two rounds in a window at most. */
  #isQuiet(json: string): boolean {
    const [{ at, keys }, { windowMs }] = [this.#last, this.#options];
    const sinceMs = performance.now() - at;
    return sinceMs >= windowMs || (sinceMs >= windowMs / 2 && keys?.has(json) === false);
  }

  /** Ends the replicas' wait. Returns a test of whether SQS has accepted every key added before this call. */
  flush(): () => boolean {
    if (this.#waiting.size > 0) this.#sendSoon(true);
    const round = this.#begun + (this.#waiting.size > 0 ? 1 : 0);
    return () => this.#accepted >= round;
  }

  async #run(isQuiet: boolean): Promise<void> {
    this.#running = true;
    // Events that came in the same chunk go with the first.
    if (isQuiet) await setImmediate().then(() => this.#sendRound());
    while (this.#isDue && !this.#closed.aborted) {
      await this.#collect();
      await this.#sendRound();
    }
    this.#running = false;
  }

  /** No list will bring more keys, so those that are being collected go now. */
  endLists(): void {
    this.#listsEnded?.resolve(true);
  }

  /** While lists bring more keys it waits a few windows more, since each invocation has a start to pay. */
  async #collect(): Promise<void> {
    this.#listsEnded = Promise.withResolvers();
    for (let windows = 0; windows < MAX_WINDOWS; windows++) {
      this.#hasListKeys = false;
      if (await Promise.race([pause(this.#options.windowMs, this.#closed), this.#listsEnded.promise])) return;
      if (!this.#hasListKeys || this.size >= Math.min(FULL_BATCH, this.#options.capacity)) return;
    }
  }

  async #sendRound(): Promise<void> {
    const { queues, log, metrics, firstBackoffMs } = this.#options;
    // Deduplication ids are chosen once per round. If SQS accepted a message before the round failed, it drops the
    // retry.
    const envelopes = batchKeys(this.#waiting.entries().map(unpack)).map(withDeduplicationId);
    this.#sending = this.#waiting.size;
    this.#last = { at: performance.now(), keys: this.#sending <= MAX_KEYS ? new Set(this.#waiting.keys()) : undefined };
    this.#waiting.clear();
    this.#isDue = false;
    clearTimeout(this.#replicaTimer);
    this.#replicaTimer = undefined;
    this.#begun++;

    while (!this.#closed.aborted) {
      try {
        await queues.send(envelopes);
        metrics.messages.inc(envelopes.length);
        metrics.keys.inc(this.#sending);
        this.#sending = 0;
        this.#failures = 0;
        this.#accepted++;
        return this.#onAttempt();
      } catch (error) {
        metrics.sendFailures.inc();
        const fields = { queue: this.queue, error: messageOf(error), keys: this.size };
        log.warn('SQS did not take our messages; will retry', fields);
        this.#failures++;
        this.#onAttempt();
        await pause(backoffMs(this.#failures, firstBackoffMs), this.#closed);
      }
    }
  }
}

function unpack([json, after]: [string, string | undefined]): ReconcileRequest {
  const request: ReconcileRequest = JSON.parse(json);
  return after === undefined ? request : { ...request, key: { ...request.key, after } };
}
