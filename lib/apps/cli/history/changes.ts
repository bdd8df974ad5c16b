// `ashore changes`.
import { plural } from '../../../base/text.ts';
import { SEVERITIES, type Severity } from '../../../core/findings/findings.ts';
import type { Change, ChangeKind } from '../../../core/history/tables.ts';
import { levelsFrom, sumOf } from '../report/counts.ts';
import { gapTable, uncoveredFigure } from '../report/coverage-tables.ts';
import type { ViewOptions } from '../report/options.ts';
import { ifFilled, type Table, table, titleCase } from '../report/table.ts';
import { deliver, formatOf } from '../report/view.ts';
import { scopeCondition } from './filters.ts';
import { type InIndex, inIndex } from './in-index.ts';
import { CHANGE_KINDS, MAX_ROWS } from './options.ts';
import { withViews } from './views.ts';

export interface ChangesOptions extends ViewOptions {
  /** Epoch milliseconds. */
  readonly since: number;
  readonly change?: readonly ChangeKind[];
}

interface ShownChange extends Omit<Change, 'time' | 'firstSeen' | 'sequence'> {
  readonly time: string;
  readonly firstSeen: string;
}

const iso = (time: number): string => new Date(time).toISOString();
const quoted = (words: readonly string[]): string => words.map((word) => `'${word}'`).join(', ');

export async function showChanges(options: ChangesOptions): Promise<void> {
  const format = formatOf(options);
  const most = format === 'table' && options.limit > 0 ? options.limit : undefined;
  const data = await inIndex(options, async (found) => {
    const { counts, changes } = await readChanges(found, options, most);
    const minSeverity: Severity = options.severity ?? 'UNKNOWN';
    // Before that, nothing was recorded in some cluster, or it is no longer kept.
    const completeSince = found.index.tables.manifests
      .flatMap(({ startedAt, keptSince }) => [startedAt, keptSince])
      .sort()
      .at(-1);
    const times = { generatedAt: iso(found.scope.now), since: iso(options.since), completeSince };
    return { ...times, minSeverity, worst: undefined, counts, changes, coverage: found.coverage };
  });

  const { counts, changes, since, completeSince = since, coverage } = data;
  const total = sumOf(Object.values(counts));
  const parts = CHANGE_KINDS.filter((kind) => counts[kind] > 0).map(
    (kind) => `${counts[kind].toLocaleString('en')} ${kind}`,
  );
  const summary = [
    total > 0
      ? `${plural(total, 'change')} since ${since}: ${parts.join(', ')}.`
      : `No change was recorded since ${since}.`,
    ...(changes.length < total ? [`These are the newest ${changes.length}; --limit 0 shows them all.`] : []),
    ...(completeSince > since ? [`The history is whole only from ${completeSince}.`] : []),
  ];
  const listed = changeTable(changes);
  const figures = CHANGE_KINDS.map((kind) => ({ label: titleCase(kind), value: counts[kind], detail: 'findings' }));
  const view = {
    ...{ data, title: 'What changed?', summary, figures: [...figures, uncoveredFigure(coverage)], csv: listed },
    pageTables: [listed, gapTable(coverage)],
    tables: total > 0 ? [{ table: listed }] : [],
  };
  await deliver(view, format, options, {});
}

async function readChanges(
  { index, scope }: InIndex,
  { since, severity = 'UNKNOWN', change = CHANGE_KINDS, fixable }: ChangesOptions,
  most: number | undefined,
): Promise<{ counts: Record<ChangeKind, number>; changes: ShownChange[] }> {
  const database = await withViews(index, scope.clusters, ['changes']);
  const condition = scopeCondition(scope);
  const values = { ...condition.values, since: BigInt(since) };
  const wanted = `changes WHERE ${condition.sql} AND time >= epoch_ms($since::BIGINT) AND severity IN (${quoted(levelsFrom(severity))})
    AND change IN (${quoted(change)}) ${fixable ? "AND (type = 'check' OR fixed_version IS NOT NULL)" : ''}`;
  const counts = Object.fromEntries(CHANGE_KINDS.map((kind) => [kind, 0])) as Record<ChangeKind, number>;
  await database.each<{ change: ChangeKind; count: number }>(
    `SELECT change, count(*)::DOUBLE AS count FROM ${wanted} GROUP BY change`,
    values,
    (row) => {
      counts[row.change] = row.count;
    },
  );
  if (Math.min(most ?? Infinity, sumOf(Object.values(counts))) > MAX_ROWS)
    throw new Error(
      `there are more than ${plural(MAX_ROWS, 'change')}; narrow them with --since, --severity, --change or --cluster`,
    );
  const order = `time DESC, list_position([${quoted(SEVERITIES)}], severity) DESC, cluster, namespace, workload, kind, container, advisory, package, change`;
  const rows = await database.all<Change>(
    `FROM ${wanted} ORDER BY ${order} LIMIT ${Math.min(most ?? MAX_ROWS, MAX_ROWS)}`,
    values,
  );
  return { counts, changes: rows.map((row) => ({ ...row, time: iso(row.time), firstSeen: iso(row.firstSeen) })) };
}

function changeTable(changes: readonly ShownChange[]): Table {
  return table<ShownChange>({
    title: 'Changes',
    description: 'One row for each finding in each workload, newest first.',
    empty: 'Nothing changed.',
    rows: changes,
    columns: [
      { title: 'Time', value: ({ time }) => time.replace(/\.\d+Z$/, 'Z') },
      { title: 'Change', value: (row) => row.change },
      { title: 'Cause', value: (row) => row.cause },
      { title: 'Cluster', value: (row) => row.cluster },
      { title: 'Namespace', value: (row) => row.namespace },
      { title: 'Workload', value: (row) => `${row.kind}/${row.workload}`, kind: 'name' },
      { title: 'Container', value: (row) => row.container },
      { title: 'Advisory', value: (row) => row.advisory, kind: 'link' },
      { title: 'Severity', value: (row) => row.severity, kind: 'severity' },
      { title: 'Package', value: (row) => row.package, kind: 'name' },
      { title: 'Version', value: (row) => row.version },
      { title: 'Fixed in', value: (row) => row.fixedVersion },
      { title: 'Image', value: (row) => row.image, only: ['csv'] },
      { title: 'Digest', value: (row) => row.digest, only: ['csv'] },
      { title: 'First seen', value: (row) => row.firstSeen, only: ['csv'] },
      ifFilled(changes, { title: 'Owner', value: (row) => row.owner }),
      ifFilled(changes, { title: 'Waiver', value: (row) => row.waiver, kind: 'reason' }),
    ],
    facets: ({ cluster, severity, url }) => ({ clusters: [cluster], severity, url }),
  });
}
