import type { KubeObject, Resource } from '../../clients/kube/objects.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import type { FeatureSettings } from '../settings/section.ts';
import type { Settings } from '../settings/settings.ts';
import type { ReconcileContext } from './cluster-context.ts';
import type { FeatureSpec } from './feature-spec.ts';
import type { HealthCheck } from './health.ts';
import { holds, type PolicyRule, type SettingCondition } from './rbac.ts';

/** Work that a resync found. `cleanup` only queues it, and the feature's own function does it. */
export interface ResyncItem {
  readonly request: ReconcileRequest;
  /** What a dry run prints. Absent for a routine check. */
  readonly description?: string;
}

/** Picks out the objects that Ashore wrote. The replaced tools use the same kinds and labels, and theirs must stay. */
export interface ObjectSelector {
  readonly kinds: readonly Pick<Resource, 'group' | 'kind'>[];
  readonly namespace?: string;
  readonly labelSelector?: string;
  isOurs?(object: KubeObject): boolean;
}

export interface OwnedKinds extends ObjectSelector {
  /** `ashore cluster remove` always deletes `state`. It deletes the others with `--delete-reports` and `--delete-exceptions`. */
  readonly category: 'state' | 'reports' | 'exceptions';
}

/** A replaced controller that writes the same objects as the feature. `ashore doctor` looks for it. */
export interface ConflictingController {
  /** The last part of its image's name, which a mirror keeps. */
  readonly name: string;
  /** It leaves our objects alone if at least one of these environment variables is false, and none is true. */
  readonly switches?: readonly string[];
  /** For one that also does other work, and does not show whether this part is off: what the user should check. */
  readonly advice?: string;
}

/**
 * A feature's descriptor: all that the rest of Ashore knows about it. The forwarder and every function load every
 * descriptor, so code that only one of them runs belongs behind an `import()`.
 */
export interface Feature<S extends FeatureSettings = FeatureSettings> extends FeatureSpec<S> {
  /** What its functions and the pods may do in a cluster, besides `functionRules`. */
  readonly rbac: readonly PolicyRule[];
  /** When the chart must make room for the webhook server, while the feature is on. */
  readonly needsWebhookServer?: SettingCondition;
  /** By folder of the store: how many days a document is kept after its last write. Other folders never expire. */
  readonly storeLifetimeDays?: Readonly<Record<string, number>>;
  readonly ownedKinds?: readonly OwnedKinds[];
  readonly conflictingControllers?: readonly ConflictingController[];
  /** Finds work that no watch event announces, such as a scan that is due. It only reads. */
  resync(context: ReconcileContext<S>, occasion: { readonly isScheduled: boolean }): Promise<readonly ResyncItem[]>;
  /** Called in place of `resync` while invalid settings stop the feature. It finds the work that cannot wait. */
  resyncWhileStopped?(context: ReconcileContext): Promise<readonly ResyncItem[]>;
  /** What `ashore status` shows of the feature's results. */
  readonly health?: HealthCheck;
}

/** Whether the feature uses the webhook server under these settings. */
export function needsWebhookServer(feature: Feature, settings: Settings): boolean {
  const condition = feature.needsWebhookServer;
  return condition !== undefined && settings.of(feature.section).mode !== 'off' && holds(condition, settings);
}
