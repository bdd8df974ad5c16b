import type { Key, QueueSpec } from '../../clients/queue/queue-spec.ts';
import type { FeatureSettings, Section } from '../settings/section.ts';
import type { ClusterContext, ReconcileContext } from './cluster-context.ts';
import { done, type Result } from './result.ts';

/** Reconciles one key. It returns a result, throws to be retried, or throws a `TerminalError`. */
export type Reconcile<K extends Key> = (key: K) => Promise<Result<K>>;

export interface Controller<K extends Key> {
  readonly queue: QueueSpec<K>;
  /** How many of one cluster's keys are worked on at once. One when absent. */
  readonly concurrency?: number;
  /** The section whose mode decides whether a terminal error may be posted as an Event. */
  readonly section?: Section;
  /** Such a key makes the fleet's index read the cluster again only if its work changes something. */
  isRoutine?(key: K): boolean;
  /** For a function that serves several features: the one whose pause holds up this key. `prepare` gets one's keys. */
  featureOf?(key: K): string;
  /**
   * Receives all of one cluster's distinct keys in the invocation, so that they can share reads. If it throws, they all
   * fail.
   */
  prepare(keys: readonly K[], clusterContext: ClusterContext): Reconcile<K> | Promise<Reconcile<K>>;
}

interface FeatureControllerSpec<K extends Key, S extends FeatureSettings>
  extends Pick<Controller<K>, 'queue' | 'concurrency' | 'isRoutine'> {
  readonly section: Section<S>;
  prepare(keys: readonly K[], context: ReconcileContext<S>): Reconcile<K> | Promise<Reconcile<K>>;
  /** The work that cannot wait for invalid settings to be fixed. The keys are parked all the same. */
  prepareWhileStopped?(context: ReconcileContext): Reconcile<K>;
}

/** Makes a controller that runs under its feature's settings, and does nothing when the feature is off. */
export function featureController<K extends Key, S extends FeatureSettings>(
  definition: FeatureControllerSpec<K, S>,
): Controller<K> {
  return {
    ...definition,
    async prepare(keys, clusterContext) {
      if (definition.prepareWhileStopped && (await clusterContext.isStopped(definition.section))) {
        const context = await clusterContext.forStopped(definition.section);
        return context.settings.mode === 'off' ? async () => done : definition.prepareWhileStopped(context);
      }
      const context = await clusterContext.forFeature(definition.section);
      return context.settings.mode === 'off' ? async () => done : definition.prepare(keys, context);
    },
  };
}
