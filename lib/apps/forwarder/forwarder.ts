import { setMaxListeners } from 'node:events';
import { pause } from '../../base/backoff.ts';
import { messageOf } from '../../base/errors.ts';
import { VERSION } from '../../base/version.ts';
import type { Connection } from '../../clients/kube/connection.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import type { Queues } from '../../clients/queue/queues.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { ForwarderReport } from '../../core/controller/heartbeat.ts';
import { type PlanInputs, reportOf } from '../../core/controller/watch-plan.ts';
import { type ForwarderMetrics, forwarderMetrics } from '../../core/informer/metrics.ts';
import type { Note } from '../../core/informer/notes.ts';
import { isDenied, ReflectorSet } from '../../core/informer/reflector-set.ts';
import { SendBuffer } from '../../core/informer/send-buffer.ts';
import { TIMING, type Timing } from '../../core/informer/timing.ts';
import { WatchManager } from './watch-manager.ts';

export interface ForwarderOptions extends PlanInputs {
  readonly connection: Connection;
  readonly queues: Pick<Queues, 'send'>;
  readonly log: Log;
  readonly timing?: Partial<Timing>;
  /** How much memory the fingerprints may take. No limit when absent. */
  readonly maxCacheBytes?: number | undefined;
}

/** For each queue. While they are being sent, these take about 3 MB. */
const SEND_BUFFER_CAPACITY = 2000;
const FAILURES_BEFORE_GIVING_UP = 3;
/** Well inside a pod's default grace period of 30 s. */
const FLUSH_MS = 10_000;

const OUT_OF_ROOM: Note = {
  reason: 'Degraded',
  message:
    "the forwarder has no memory for more objects, so it sends every event of those and may miss their deletion; raise the chart's forwarder.resources.limits.memory",
};

/** Turns one cluster's changes into keys on the queues. It starts at once, and only ever reads the cluster. */
export class Forwarder {
  readonly metrics: ForwarderMetrics;
  readonly #options: ForwarderOptions;
  readonly #timing: Timing;
  readonly #sendBuffer: SendBuffer;
  readonly #watches: ReflectorSet;
  readonly #watchManager: WatchManager;
  readonly #stopped = new AbortController();
  readonly #planning: Promise<void>;
  readonly #ticker: NodeJS.Timeout;
  #told = new Set<string>();
  #lastHeartbeat = { at: 0, news: '' };

  constructor(options: ForwarderOptions) {
    const { connection, queues, log } = options;
    const timing = { ...TIMING, ...options.timing };
    const metrics = forwarderMetrics({
      pendingKeys: () => this.#sendBuffer.size,
      watches: () => this.#watches.all.length,
      unhealthyWatches: () => this.#watches.unhealthy.length,
      trackedObjects: () => this.#watches.caches.reduce((sum, { size }) => sum + size, 0),
    });
    const sendBuffer = new SendBuffer({ ...timing, queues, log, metrics, capacity: SEND_BUFFER_CAPACITY });
    const services = { connection, sendBuffer, metrics, log, timing, server: { streamsLists: true } };
    setMaxListeners(0, this.#stopped.signal);
    this.metrics = metrics;
    this.#options = options;
    this.#timing = timing;
    this.#sendBuffer = sendBuffer;
    this.#watches = new ReflectorSet(services, options.maxCacheBytes);
    this.#watchManager = new WatchManager(options, services, this.#watches);
    this.#planning = this.#watchManager.run(this.#stopped.signal);
    this.#ticker = setInterval(() => this.#tick(), Math.min(1000, timing.heartbeatMs));
  }

  /** Why changes are not getting through. Empty when all is well. */
  problems(): string[] {
    const { plan, failure } = this.#watchManager;
    return [
      ...(failure ? [messageOf(failure.error)] : plan ? [] : ['starting']),
      ...this.#watches.unhealthy.map(
        ({ name, failure }) => `${name}: ${failure ? messageOf(failure.error) : 'listing'}`,
      ),
      ...this.#sendBuffer.failingQueues.map((queue) => `SQS is not accepting messages for ${queue}`),
    ];
  }

  report(): ForwarderReport | undefined {
    const denied = (key: string): Note[] =>
      this.#watches.all
        .filter(
          (watch) => isDenied(watch) && watch.caches.some(({ subscription }) => subscription.id.startsWith(`${key}/`)),
        )
        .map(({ name }) => ({ reason: 'NotGranted', message: `watching ${name} is not granted` }));
    const full = (key: string): Note[] =>
      this.#watches.caches.some(
        ({ subscription, hasOverflowed }) => hasOverflowed && subscription.id.startsWith(`${key}/`),
      )
        ? [OUT_OF_ROOM]
        : [];
    return this.#watchManager.plan && reportOf(this.#watchManager.plan, (key) => [...full(key), ...denied(key)]);
  }

  /** Waits until everything has listed or keeps failing, and returns the problems that remain. It goes on trying. */
  async settled(): Promise<string[]> {
    const { signal } = this.#stopped;
    const isTrying = ({ failure }: Pick<WatchManager, 'failure'>): boolean =>
      (failure?.count ?? 0) < FAILURES_BEFORE_GIVING_UP;
    const isPlanning = (): boolean =>
      (!this.#watchManager.plan || !!this.#watchManager.failure) && isTrying(this.#watchManager);
    while (!signal.aborted && (isPlanning() || this.#watches.unhealthy.some(isTrying))) await pause(25, signal);
    this.#tick();
    return this.problems();
  }

  /** Waits until there are no problems. False if it was stopped first. */
  async healthy(): Promise<boolean> {
    const { signal } = this.#stopped;
    while (!signal.aborted && this.problems().length > 0) await pause(100, signal);
    return !signal.aborted;
  }

  /** Ends the watches, and sends what is waiting. */
  async stop(): Promise<void> {
    clearInterval(this.#ticker);
    this.#stopped.abort();
    await this.#planning;
    await this.#sendBuffer.flushed(AbortSignal.timeout(FLUSH_MS)).catch(() => {
      this.#options.log.warn('stopped with unsent keys; the next start lists them again', {
        keys: this.#sendBuffer.size,
      });
    });
    this.#sendBuffer.close();
  }

  #tick(): void {
    const report = this.report();
    if (!report || this.#stopped.signal.aborted) return;
    this.#tell(report);
    // An unhealthy forwarder sends no heartbeat, so that the missing heartbeat raises the alarm.
    if (this.problems().length > 0) return;
    const json = JSON.stringify(report);
    // Every edit of the settings is news, even one that the report does not show. It may release parked keys.
    const news = `${this.#watchManager.plan?.settingsRevision} ${json}`;
    if (news === this.#lastHeartbeat.news && Date.now() - this.#lastHeartbeat.at < this.#timing.heartbeatMs) return;
    this.#lastHeartbeat = { at: Date.now(), news };
    const key = {
      type: 'heartbeat',
      sentAt: new Date().toISOString(),
      forwarderVersion: VERSION,
      report: json,
    } as const;
    this.#sendBuffer.add([requestFor(cleanupQueue, this.#options.cluster, key)]);
  }

  #tell({ settingsProblem, features }: ForwarderReport): void {
    const { log } = this.#options;
    const notes = Object.entries(features).flatMap(([key, { notes }]) => notes.map((note) => `${key}: ${note}`));
    for (const note of notes)
      if (!this.#told.has(note)) log[note.endsWith(OUT_OF_ROOM.message) ? 'error' : 'info'](note);
    if (settingsProblem && !this.#told.has(settingsProblem)) log.error(settingsProblem);
    this.#told = new Set(settingsProblem ? [settingsProblem, ...notes] : notes);
  }
}
