import { plural } from '../../../base/text.ts';
import { SEVERITIES, type Severity } from '../../../core/findings/findings.ts';
import type { Change, ChangeKind } from '../../../core/history/tables.ts';
import type { Scope } from '../report/clusters.ts';
import { countBy, levelsFrom, sumOf } from '../report/counts.ts';
import type { ShownChange } from '../report/history.ts';
import { scopeCondition } from './filters.ts';
import { CHANGE_KINDS, MAX_ROWS } from './options.ts';
import { type Source, withViews } from './views.ts';

export interface WantedChanges {
  /** Epoch milliseconds. */
  readonly since: number;
  readonly severity?: Severity | undefined;
  readonly change?: readonly ChangeKind[] | undefined;
  readonly withoutFirstSync?: boolean;
  /** Only this many of the newest are listed. All are counted. */
  readonly most?: number | undefined;
  /** The flags to name if there are too many. */
  readonly narrowers: string;
}

const iso = (time: number): string => new Date(time).toISOString();
const quoted = (words: readonly string[]): string => words.map((word) => `'${word}'`).join(', ');

export async function readChanges(
  index: Source,
  scope: Scope,
  { since, severity = 'UNKNOWN', change = CHANGE_KINDS, withoutFirstSync, most = Infinity, narrowers }: WantedChanges,
): Promise<{ counts: Record<ChangeKind, number>; changes: ShownChange[] }> {
  const database = await withViews(index, scope.clusters, ['changes']);
  const condition = scopeCondition(scope);
  const values = { ...condition.values, since: BigInt(since) };
  const wanted = `changes WHERE ${condition.sql} AND time >= epoch_ms($since::BIGINT) AND severity IN (${quoted(levelsFrom(severity))})
    AND change IN (${quoted(change)}) ${scope.onlyFixable ? "AND (type = 'check' OR fixed_version IS NOT NULL)" : ''}
    ${withoutFirstSync ? "AND cause <> 'first sync'" : ''}`;
  const counts = countBy(CHANGE_KINDS, []);
  await database.each<{ change: ChangeKind; count: number }>(
    `SELECT change, count(*)::DOUBLE AS count FROM ${wanted} GROUP BY change`,
    values,
    (row) => {
      counts[row.change] = row.count;
    },
  );
  if (Math.min(most, sumOf(Object.values(counts))) > MAX_ROWS)
    throw new Error(`there are more than ${plural(MAX_ROWS, 'change')}; narrow them with ${narrowers}`);
  const order = `time DESC, list_position([${quoted(SEVERITIES)}], severity) DESC, cluster, namespace, workload, kind, container, advisory, package, change`;
  const rows = await database.all<Change>(`FROM ${wanted} ORDER BY ${order} LIMIT ${Math.min(most, MAX_ROWS)}`, values);
  return { counts, changes: rows.map((row) => ({ ...row, time: iso(row.time), firstSeen: iso(row.firstSeen) })) };
}
