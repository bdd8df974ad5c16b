import { ago } from '../../../base/duration.ts';
import type { Store } from '../../../clients/store/store.ts';
import { readHealth } from '../../../core/controller/health.ts';
import { RELAY_HEALTH } from '../../../core/controller/relay-health.ts';
import { CLEANUP_PERIOD_SECONDS } from '../../../core/controller/runtime.ts';
import { FEATURES } from '../../registry/features.ts';

/** What `cleanup` last saw of a cluster's scans, audits, reports and exceptions. */
export interface ClusterHealth {
  /** The time of the oldest of its checks. */
  readonly checkedAt: string | null;
  readonly problems: readonly string[];
  readonly notes: readonly string[];
  /** Whether its reports rest on the advisory database. Absent when it has no kind of report on, or was not checked. */
  readonly usesDatabase?: boolean | undefined;
}

/** Two missed cleanups. */
const OLD_AFTER_MS = 3 * CLEANUP_PERIOD_SECONDS * 1000;

export async function readClusterHealth(store: Store, cluster: string, now: number): Promise<ClusterHealth> {
  const read = FEATURES.map(async ({ section: { key } }) => {
    const health = await readHealth(store, cluster, key);
    return health ? { key, ...health } : [];
  });
  const records = (await Promise.all(read)).flat();
  const relay = { key: RELAY_HEALTH, problems: (await readHealth(store, cluster, RELAY_HEALTH))?.problems ?? [] };
  const due = [relay, ...records].flatMap(({ key, problems }) =>
    problems
      .filter(({ from }) => !from || Date.parse(from) <= now)
      .map(({ message, isWarning }) => ({ line: `${key}: ${message}`, isWarning })),
  );
  const [checkedAt] = records.map((record) => record.checkedAt).sort();
  const notes = [
    ...due.map(({ line, isWarning }) => isWarning === true && line),
    ...records.map(({ key, error }) => error !== undefined && `${key}: its results could not be checked: ${error}`),
    !checkedAt && 'its scans, policies and exceptions have not been checked yet; `ashore cleanup` does that now',
    !!checkedAt &&
      now - Date.parse(checkedAt) > OLD_AFTER_MS &&
      `some results were last checked ${ago(checkedAt, now)}`,
  ];
  return {
    checkedAt: checkedAt ?? null,
    problems: due.flatMap(({ line, isWarning }) => (isWarning ? [] : line)),
    notes: notes.filter((note) => note !== false),
    usesDatabase: records.find(({ usesDatabase }) => usesDatabase !== undefined)?.usesDatabase,
  };
}
