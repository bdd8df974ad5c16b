import { TerminalError } from '../errors.ts';
import type { Member } from '../fleet/fleet.ts';
import { Kube } from '../kube/client.ts';
import { type Key, type Route, wake } from '../queue/route.ts';
import type { FeatureSettings, Mode, Section } from '../settings/section.ts';
import { readSettings, type Settings } from '../settings/settings.ts';
import type { Log } from '../telemetry/log.ts';
import type { Runtime } from './runtime.ts';

export interface Deadline {
  /** Aborts shortly before the function's time runs out. */
  readonly signal: AbortSignal;
  /** Until the signal aborts. Long work checks this, and returns a checkpoint in time. */
  timeLeftMs(): number;
}

/** What a feature's reconciler works with. */
export interface Context<S extends FeatureSettings = FeatureSettings> extends Deadline {
  readonly cluster: string;
  /** The feature's section, with `--dry-run` applied to its mode. */
  readonly settings: S;
  /** Writes only if that mode is `enforce`. */
  readonly kube: Kube;
  readonly log: Log;
  readonly runtime: Runtime;
  readonly visit: Visit;
  /** Wakes a function for this cluster. */
  send<K extends Key>(route: Route<K>, keys: readonly K[]): Promise<void>;
}

/** One invocation's dealings with one cluster. */
export class Visit {
  readonly runtime: Runtime;
  readonly member: Member;
  readonly deadline: Deadline;
  readonly log: Log;
  readonly #functionName: string;
  #settings: Promise<Settings> | undefined;

  constructor(runtime: Runtime, member: Member, functionName: string, deadline: Deadline) {
    this.runtime = runtime;
    this.member = member;
    this.deadline = deadline;
    this.log = runtime.log.with({ function: functionName, cluster: member.name });
    this.#functionName = functionName;
  }

  /** Read once a visit, so a change holds from the next invocation on. Throws `InvalidSettingsError`. */
  settings(): Promise<Settings> {
    this.#settings ??= readSettings(this.kube('off'), this.runtime.settingsFile);
    return this.#settings;
  }

  /** The cluster as one feature sees it. */
  async enter<S extends FeatureSettings>(section: Section<S>): Promise<Context<S>> {
    const { runtime, log, deadline, member } = this;
    const configured = (await this.settings()).of(section);
    const settings = { ...configured, mode: this.#effective(configured.mode) };
    return {
      ...deadline,
      cluster: member.name,
      settings,
      kube: this.kube(settings.mode),
      log,
      runtime,
      visit: this,
      send: (route, keys) => runtime.queues.wake(keys.map((key) => wake(route, member.name, key))),
    };
  }

  kube(mode: Mode): Kube {
    const options = {
      mode: this.#effective(mode),
      log: this.log,
      meter: this.runtime.meter,
      signal: this.deadline.signal,
    };
    return new Kube(this.member.connect(this.#functionName), options);
  }

  /** Another cluster of the fleet, such as the hub, within the same deadline. */
  async elsewhere(cluster: string): Promise<Visit> {
    const member = await this.runtime.fleet.member(cluster);
    if (!member) throw new TerminalError('UnknownCluster', `the fleet has no cluster named "${cluster}"`);
    return new Visit(this.runtime, member, this.#functionName, this.deadline);
  }

  #effective(mode: Mode): Mode {
    return this.runtime.dryRun && mode === 'enforce' ? 'observe' : mode;
  }
}
