import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pause } from '../../base/backoff.ts';
import { messageOf } from '../../base/errors.ts';
import type { Fleet, Pause } from '../../clients/fleet/fleet.ts';
import { covers, describeScope, PAUSE_CACHE_MS, storedPauses, withPauses } from '../../clients/fleet/pauses.ts';
import type { Connection } from '../../clients/kube/connection.ts';
import { type QueueSpec, requestFor } from '../../clients/queue/queue-spec.ts';
import { deadLetterQueue, TIMER_DEAD_LETTER_QUEUE, TIMER_QUEUE, workQueue } from '../../clients/queue/queues.ts';
import { folderBucket } from '../../clients/store/folder.ts';
import { Store } from '../../clients/store/store.ts';
import { InMemoryMetrics } from '../../clients/telemetry/in-memory-metrics.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import { Trivy } from '../../clients/trivy/trivy.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import { syncIndexQueue } from '../../core/controller/index-queue.ts';
import {
  CLEANUP_PERIOD_SECONDS,
  RETRY_DELAYS_SECONDS,
  type Runtime,
  TIMER_HORIZON_SECONDS,
} from '../../core/controller/runtime.ts';
import type { Timing } from '../../core/informer/timing.ts';
import { scanLaneOf } from '../../features/scans/index.ts';
import { Forwarder } from '../forwarder/forwarder.ts';
import type { Handler } from '../lambda/handler.ts';
import { FEATURES } from '../registry/features.ts';
import { WAKE, WORK_QUEUES } from '../registry/functions.ts';
import { type EmbeddedSqs, startEmbeddedSqs } from './embedded-sqs.ts';
import { EventSourceMapping, invocationOf, type MappingOptions } from './event-source-mapping.ts';
import { followWaivers } from './follow-waivers.ts';
import { followIndexRequests, handOverIndex } from './index-requests.ts';
import { publishQueues } from './queue-depths.ts';
import type { RelayedFleet } from './relayed-fleet.ts';
import { remindRules } from './remind-rules.ts';
import { RecordingQueues } from './stored-dead-letters.ts';

export interface HostOptions {
  readonly fleet: Fleet;
  readonly stateDir: string;
  readonly log: Log;
  /** For Trivy. */
  readonly env: NodeJS.ProcessEnv;
  readonly settingsFile?: string | undefined;
  readonly dryRun?: boolean | undefined;
  /** Retry briefly, and set no timer for expiries or backoff. */
  readonly once?: boolean | undefined;
  /** The functions reach each cluster through a relay. */
  readonly relay?: boolean | undefined;
  readonly timing?: Partial<Timing>;
  readonly runtime?: Partial<Runtime>;
}

const ONCE_RETRY_DELAYS_SECONDS = [1, 1, 2, 4];
const SILENCE_AT_START_MS = 5000;

/** The whole product in one process: the real forwarders and handlers, over an embedded SQS and a folder. */
export class Host {
  readonly runtime: Runtime;
  readonly metrics = new InMemoryMetrics();
  readonly sqs: EmbeddedSqs;
  readonly forwarders = new Map<string, Forwarder>();
  readonly relays: RelayedFleet['relays'];
  readonly #options: HostOptions;
  readonly #stopped = new AbortController();
  readonly #pollers: readonly EventSourceMapping[];
  readonly #polling: Promise<unknown>;
  readonly #mappings: readonly MappingOptions[];
  #schedule: NodeJS.Timeout | undefined;
  #attending: Promise<unknown> | undefined;

  /** Starts the queues and functions. Nothing happens until `watch` or `cleanup`. */
  static async start(options: HostOptions): Promise<Host> {
    const trivy = new Trivy(options.env, join(options.stateDir, 'trivy'));
    const [sqs, mappings] = await Promise.all([
      startEmbeddedSqs(),
      Promise.all([...WORK_QUEUES, WAKE].map((queue) => mappingOf(queue, options.fleet))),
      trivy.removeLeftovers(),
    ]);
    const relayed =
      options.relay && (await (await import('./relayed-fleet.ts')).withRelays(options.fleet, sqs.queues, options.log));
    return new Host({ ...options, ...relayed }, sqs, mappings, trivy);
  }

  private constructor(
    options: HostOptions & Partial<RelayedFleet>,
    sqs: EmbeddedSqs,
    mappings: readonly MappingOptions[],
    trivy: Trivy,
  ) {
    const { fleet, stateDir, log, settingsFile, dryRun = false, once } = options;
    setMaxListeners(0, this.#stopped.signal);
    this.#options = options;
    this.relays = options.relays ?? new Map();
    this.#mappings = mappings;
    const store = new Store(folderBucket(stateDir));
    this.sqs = { ...sqs, queues: new RecordingQueues(sqs.client, sqs.urlPrefix, store) };
    this.runtime = {
      host: 'local',
      features: FEATURES,
      queues: this.sqs.queues,
      store,
      fleet: withPauses(fleet, storedPauses(store), PAUSE_CACHE_MS.local),
      trivy,
      log,
      metrics: this.metrics,
      now: Date.now,
      shutdown: this.#stopped.signal,
      dryRun,
      settingsFile,
      retryDelaysSeconds: once ? ONCE_RETRY_DELAYS_SECONDS : RETRY_DELAYS_SECONDS,
      timerHorizonSeconds: once ? 0 : TIMER_HORIZON_SECONDS,
      ...options.runtime,
    };
    this.#pollers = mappings.map(
      (mapping) => new EventSourceMapping(metered(mapping, this.metrics), sqs.client, this.runtime),
    );
    this.#polling = Promise.all(this.#pollers.map((poller) => poller.run(this.#stopped.signal)));
  }

  /**
   * Starts a forwarder for each cluster, and waits for their first lists. Returns the problems of those that have any.
   * `skipSilent` does not wait for a cluster that answers nothing. Its forwarder goes on trying.
   */
  async watch({ skipSilent = false } = {}): Promise<Map<string, readonly string[]>> {
    const { fleet, queues, log, settingsFile } = this.runtime;
    const problems = new Map<string, readonly string[]>();
    const watching = (await fleet.names()).map(async (cluster) => {
      const connection = (await fleet.member(cluster))?.connect('forwarder');
      if (!connection) return;
      const options = { cluster, connection, queues, settingsFile, features: FEATURES, timing: this.#options.timing };
      const forwarder = new Forwarder({ ...options, log: log.with({ cluster }) });
      this.forwarders.set(cluster, forwarder);
      const isSilent = skipSilent && !(await answers(connection));
      const found = isSilent ? ['it does not answer'] : await forwarder.settled();
      if (found.length > 0) problems.set(cluster, found);
    });
    await Promise.all(watching);
    return problems;
  }

  /** Stops the forwarders, once their keys are in the queues. */
  async stopWatching(): Promise<void> {
    await Promise.all(this.forwarders.values().map((forwarder) => forwarder.stop()));
    this.forwarders.clear();
  }

  /** Invokes a function directly, as a schedule or `serverless invoke` does. */
  invoke(name: string, event: object): Promise<unknown> {
    const mapping = this.#mappings.find((each) => each.name === name);
    if (!mapping) throw new Error(`there is no function named ${name}`);
    return (mapping.handler as Handler<object, unknown>)(
      event,
      invocationOf(this.runtime, name, mapping.timeoutSeconds),
    );
  }

  cleanup(): Promise<unknown> {
    return this.invoke(cleanupQueue.name, {});
  }

  scheduleCleanup(): void {
    const run = (): unknown =>
      this.cleanup().catch((error: unknown) => this.runtime.log.error('cleanup failed', { error: messageOf(error) }));
    this.#schedule = setInterval(run, CLEANUP_PERIOD_SECONDS * 1000);
    run();
    const { signal } = this.#stopped;
    this.#attending = Promise.all([
      this.#followPauses(),
      followWaivers(this.runtime, signal),
      this.runtime.fleet
        .names()
        .then((names) => remindRules(this.runtime, names, 'started'))
        .catch((error: unknown) =>
          this.runtime.log.error('cannot start the notifications', { error: messageOf(error) }),
        ),
      followIndexRequests(this.runtime, signal),
      publishQueues(this.sqs, this.runtime, signal),
    ]);
  }

  /** `ashore resume` is another process, and cannot reach our queues. */
  async #followPauses(): Promise<void> {
    const { signal } = this.#stopped;
    const { fleet, log } = this.runtime;
    let known: readonly Pause[] = [];
    let isOwed = false;
    while (!signal.aborted) {
      try {
        // This runs one round after the resume, so that keys which were being parked at that moment have reached the
        // store.
        if (isOwed) await this.cleanup();
        const pauses = (await fleet.pauses?.()) ?? [];
        const lifted = known.filter((old) => !pauses.some((each) => covers(each, old)));
        const added = pauses.filter((each) => !known.some((old) => covers(old, each)));
        for (const each of lifted) log.info(`resumed ${describeScope(each)}`);
        for (const each of added) log.warn(`paused ${describeScope(each)}`);
        [known, isOwed] = [pauses, lifted.length > 0];
      } catch (error) {
        if (!signal.aborted) log.error('cannot follow the pauses', { error: messageOf(error) });
      }
      await pause(PAUSE_CACHE_MS.local, signal);
    }
  }

  /** Messages that are waiting or being worked on. */
  pending({ timers = true } = {}): Promise<number> {
    return this.#depth([...WORK_QUEUES.map(({ name }) => workQueue(name)), ...(timers ? [TIMER_QUEUE] : [])]);
  }

  deadLetters(): Promise<number> {
    return this.#depth([...WORK_QUEUES.map(({ name }) => deadLetterQueue(name)), TIMER_DEAD_LETTER_QUEUE]);
  }

  /**
   * Resolves when the queues are empty. They are read one at a time, so that needs two empty readings with no
   * invocation in between.
   */
  async drained({ timers = true } = {}): Promise<void> {
    const begun = (): number => this.#pollers.reduce((sum, { invocations }) => sum + invocations, 0);
    while (!this.#stopped.signal.aborted) {
      const before = begun();
      if ((await this.pending({ timers })) === 0 && (await this.pending({ timers })) === 0 && begun() === before)
        return;
      await sleep(200);
    }
  }

  /** The last step of a command that ends. It finishes the queued work, updates the index and sends what that brings. */
  async settle(clusters?: readonly string[]): Promise<void> {
    const { fleet, store, queues, dryRun } = this.runtime;
    await this.drained();
    const names = dryRun ? [] : await handOverIndex(store, clusters ?? (await fleet.names()));
    await queues.enqueue(names.map((name) => requestFor(syncIndexQueue, name, { cause: 'drained' })));
    await this.drained();
    await remindRules(this.runtime, names, 'drained');
    await this.drained();
  }

  async stop(): Promise<void> {
    clearInterval(this.#schedule);
    await this.stopWatching();
    this.#stopped.abort(new Error('ashore is stopping'));
    await Promise.all([this.#polling, this.#attending]);
    await Promise.all(this.relays.values().map((relay) => relay.stop()));
    await this.sqs.stop();
  }

  async #depth(queueNames: readonly string[]): Promise<number> {
    return (await Promise.all(queueNames.map((name) => this.sqs.depth(name)))).reduce((sum, depth) => sum + depth, 0);
  }
}

async function answers(connection: Connection): Promise<boolean> {
  const signal = AbortSignal.timeout(SILENCE_AT_START_MS);
  return connection.serverVersion(signal).then(
    () => true,
    () => !signal.aborted,
  );
}

/** Counts what Lambda and SQS would bill. */
function metered(mapping: MappingOptions, metrics: InMemoryMetrics): MappingOptions {
  const handler: Handler = async (event, invocation) => {
    const startedAt = performance.now();
    try {
      return await mapping.handler(event, invocation);
    } finally {
      metrics.count(`${mapping.name} invocations`);
      metrics.count(`${mapping.name} messages`, event.Records.length);
      metrics.count(`${mapping.name} ms`, performance.now() - startedAt);
    }
  };
  return { ...mapping, handler };
}

async function mappingOf(
  { name, timeoutSeconds, batchSize }: Pick<QueueSpec, 'name' | 'timeoutSeconds' | 'batchSize'>,
  fleet: Fleet,
): Promise<MappingOptions> {
  const { handler } = (await import(`../../../functions/${name}.ts`)) as { handler: Handler };
  const queueName = name === WAKE.name ? TIMER_QUEUE : workQueue(name);
  const mapping = { name, queueName, handler, timeoutSeconds, batchSize, concurrency: 16 };
  if (name !== 'scan-image') return mapping;
  // Scans are heavy, so few run at once. Each registry is a lane.
  return { ...mapping, concurrency: 2, lanes: { most: 4, of: (body) => scanLaneOf(fleet, body) } };
}
