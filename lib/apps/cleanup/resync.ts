import { messageOf } from '../../base/errors.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { Feature, ResyncItem } from '../../core/controller/feature.ts';
import type { InvalidSettingsError } from '../../core/settings/settings.ts';
import { FEATURES } from '../registry/features.ts';

/** The fields are those of `ashore cleanup --json`. */
export interface ResyncReport {
  /** Only the first few thousand, since a function's response is limited in size. */
  readonly chores: readonly string[];
  readonly total: number;
  /** One for each feature whose resync failed, and one for invalid settings. */
  readonly problems: readonly string[];
}

export interface ResyncFailure {
  readonly feature: Feature;
  readonly error: unknown;
}

interface Resync {
  readonly items: readonly ResyncItem[];
  /** How many features listed the cluster without failing. */
  readonly succeeded: number;
  readonly failures: readonly ResyncFailure[];
  readonly settingsProblem: InvalidSettingsError | undefined;
}

const MAX_LISTED = 10_000;

export const describeFailure = ({ feature, error }: ResyncFailure): string =>
  `${feature.section.key}: ${messageOf(error)}`;

/** Runs the resync of each feature that is on and not paused. A failure stops no other. It only reads. */
export async function resyncFeatures(
  clusterContext: ClusterContext,
  features: readonly Feature[],
  occasion = { isScheduled: false },
): Promise<Resync> {
  const found: (readonly ResyncItem[])[] = [];
  const failures: ResyncFailure[] = [];
  let settingsProblem: InvalidSettingsError | undefined;

  async function resync(feature: Feature): Promise<void> {
    const { section } = feature;
    if (await clusterContext.isPaused(section.key)) return;
    const settings = await clusterContext.settings();
    const isStopped = settings.stops(section);
    if (isStopped) settingsProblem = settings.problem;
    const context = await (isStopped ? clusterContext.forStopped(section) : clusterContext.forFeature(section));
    if (context.settings.mode === 'off') return;
    await (isStopped ? feature.resyncWhileStopped?.(context) : feature.resync(context, occasion))?.then(
      (items) => found.push(items),
      (error: unknown) => failures.push({ feature, error }),
    );
  }

  await Promise.all(features.map(resync));
  return { items: found.flat(), succeeded: found.length, failures, settingsProblem };
}

/** Resyncs every feature, queues what they find, and reports it. */
export async function resyncCluster(clusterContext: ClusterContext, { dryRun = false } = {}): Promise<ResyncReport> {
  const { items, failures, settingsProblem } = await resyncFeatures(clusterContext, FEATURES);
  if (!dryRun) await clusterContext.runtime.queues.enqueue(items.map(({ request }) => request));
  const described = items.flatMap(({ description }) => description ?? []);
  const problems = [...(settingsProblem ? [settingsProblem.message] : []), ...failures.map(describeFailure)];
  return { chores: described.slice(0, MAX_LISTED), total: described.length, problems };
}
