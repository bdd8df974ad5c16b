import { setMaxListeners } from 'node:events';
import type { MemberCluster } from '../../clients/fleet/fleet.ts';
import { requireMember } from '../../clients/fleet/fleet.ts';
import { describeScope, findPause } from '../../clients/fleet/pauses.ts';
import { Kube, type WriteOptions } from '../../clients/kube/client.ts';
import type { ApiRequest } from '../../clients/kube/connection.ts';
import { type Key, type QueueSpec, requestFor } from '../../clients/queue/queue-spec.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import type { FeatureSettings, Mode, Section } from '../settings/section.ts';
import { readSettings, type Settings } from '../settings/settings.ts';
import type { Deadline } from './deadline.ts';
import { featureOf } from './feature-spec.ts';
import { type Hold, PausedError } from './parked-keys.ts';
import type { Runtime } from './runtime.ts';
import { BackoffGuard } from './write-guard.ts';

/** What a feature's reconciler works with. */
export interface ReconcileContext<S extends FeatureSettings = FeatureSettings> extends Deadline {
  readonly cluster: string;
  /** The feature's section, with `--dry-run` applied to its mode. A pause makes that `observe` too. */
  readonly settings: S;
  /** Writes only if that mode is `enforce`. */
  readonly kube: Kube;
  readonly log: Log;
  readonly runtime: Runtime;
  readonly clusterContext: ClusterContext;
  /** Queues keys of this cluster for a function. */
  send<K extends Key>(queue: QueueSpec<K>, keys: readonly K[]): Promise<void>;
}

interface ClusterContextOptions {
  /** Aborts the requests to this cluster, but not the invocation. */
  readonly abortRequests?: AbortSignal | undefined;
  readonly holdsMet?: Hold[];
  /** The feature that the work is for, if it is not the function's own. */
  readonly feature?: string | undefined;
}

/** The state of one invocation's work on one cluster. */
export class ClusterContext {
  readonly runtime: Runtime;
  readonly member: MemberCluster;
  readonly deadline: Deadline;
  readonly log: Log;
  /**
   * The pauses and invalid settings that this work has run into, in this cluster or another. Its keys are reconciled
   * again when those end.
   */
  readonly holdsMet: Hold[];
  /** The section key of the feature that this work is for. `cleanup` belongs to none. */
  readonly feature: string | undefined;
  /** Whether this work has changed a result in the cluster, or asked another function for more. */
  hasActed = false;
  readonly #functionName: string;
  readonly #signal: AbortSignal;
  #settings: Promise<Settings> | undefined;

  constructor(
    runtime: Runtime,
    member: MemberCluster,
    functionName: string,
    deadline: Deadline,
    options: ClusterContextOptions = {},
  ) {
    this.runtime = runtime;
    this.member = member;
    this.deadline = deadline;
    this.log = runtime.log.with({ function: functionName, cluster: member.name });
    this.holdsMet = options.holdsMet ?? [];
    this.feature = options.feature ?? featureOf(runtime.features, functionName);
    this.#functionName = functionName;
    this.#signal = options.abortRequests ? AbortSignal.any([deadline.signal, options.abortRequests]) : deadline.signal;
    setMaxListeners(0, this.#signal);
  }

  /** Whether a feature, by default this function's, is paused here. A dry run writes nothing, so it goes on. */
  async isPaused(feature: string | undefined = this.feature): Promise<boolean> {
    const cluster = this.member.name;
    if (this.runtime.dryRun || !(await findPause(this.runtime.fleet, { cluster, feature }))) return false;
    if (feature !== undefined) this.holdsMet.push({ cluster, feature, cause: 'pause' });
    return true;
  }

  /** Whether invalid settings stop a feature here. */
  async isStopped(section: Section): Promise<boolean> {
    if (!(await this.settings()).stops(section)) return false;
    this.holdsMet.push({ cluster: this.member.name, feature: section.key, cause: 'settings' });
    return true;
  }

  /** The settings are read once per invocation, so a change takes effect in the next one. */
  settings(): Promise<Settings> {
    this.#settings ??= readSettings(this.kube('off'), this.runtime);
    return this.#settings;
  }

  /** The cluster as one feature sees it. Throws `InvalidSettingsError` if the feature is stopped. */
  async forFeature<S extends FeatureSettings>(section: Section<S>): Promise<ReconcileContext<S>> {
    await this.isStopped(section);
    return this.#under(section, (await this.settings()).of(section));
  }

  /** `undefined` unless the feature may write. */
  async ifEnforcing<S extends FeatureSettings>(section: Section<S>): Promise<ReconcileContext<S> | undefined> {
    if ((await this.settings()).stops(section)) return undefined;
    const context = await this.forFeature(section);
    return context.settings.mode === 'enforce' ? context : undefined;
  }

  /** For the little that a stopped feature still does. It has only its mode, or the default if that is unreadable. */
  async forStopped(section: Section): Promise<ReconcileContext> {
    return this.#under(section, { mode: (await this.settings()).modeOf(section) ?? 'enforce' });
  }

  async #under<S extends FeatureSettings>(section: Section, configured: S): Promise<ReconcileContext<S>> {
    const { runtime, log, deadline, member } = this;
    // A pause means `observe` and not `off`, because a feature that is off may remove what it made.
    const isPaused = configured.mode === 'enforce' && (await this.isPaused(section.key));
    const settings = { ...configured, mode: isPaused ? 'observe' : this.#effective(configured.mode) };
    return {
      ...deadline,
      cluster: member.name,
      settings,
      kube: this.kube(settings.mode, section.key),
      log,
      runtime,
      clusterContext: this,
      send: (queue, keys) => {
        this.hasActed ||= keys.length > 0;
        return runtime.queues.enqueue(keys.map((key) => requestFor(queue, member.name, key)));
      },
    };
  }

  /**
   * The client checks for a pause before each write. Writes must stop within a minute of a pause, and an invocation can
   * run longer.
   */
  kube(mode: Mode, feature: string | undefined = this.feature): Kube {
    const options = {
      readOnly: this.#effective(mode) !== 'enforce',
      log: this.log,
      metrics: this.runtime.metrics,
      signal: this.#signal,
      guard: new BackoffGuard(this.runtime, this.member.name, this.log),
      onWrite: ({ isMinor }: WriteOptions): void => {
        this.hasActed ||= !isMinor;
      },
    };
    return new GuardedKube(this.member.connect(this.#functionName), options, async () => {
      if (!(await this.isPaused(feature))) return;
      throw new PausedError(
        `${describeScope({ cluster: this.member.name, feature })} is paused; see \`ashore resume\``,
      );
    });
  }

  /** Another cluster of the fleet, such as the hub, within the same deadline. */
  async forCluster(cluster: string): Promise<ClusterContext> {
    const member = await requireMember(this.runtime.fleet, cluster);
    return new ClusterContext(this.runtime, member, this.#functionName, this.deadline, { holdsMet: this.holdsMet });
  }

  #effective(mode: Mode): Mode {
    return this.runtime.dryRun && mode === 'enforce' ? 'observe' : mode;
  }
}

type KubeArguments = ConstructorParameters<typeof Kube>;

class GuardedKube extends Kube {
  readonly #beforeWrite: () => Promise<void>;

  constructor(connection: KubeArguments[0], options: KubeArguments[1], beforeWrite: () => Promise<void>) {
    super(connection, options);
    this.#beforeWrite = beforeWrite;
  }

  protected override async request<T>(request: ApiRequest): Promise<T> {
    if (request.method !== 'GET') await this.#beforeWrite();
    return super.request(request);
  }
}
