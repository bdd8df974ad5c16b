import { plural } from '../../../base/text.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import type { AuditCoverage } from './audit-coverage.ts';
import { type Counts, sumOf } from './counts.ts';
import { type ClusterCoverage, type Coverage, describeGaps, totalOf } from './coverage.ts';
import type { Use } from './images.ts';
import type { Figure } from './presentation.ts';
import { type Cell, type Column, ifFilled, placeFacets, type Table, table, titleCase } from './table.ts';

export const PLACE_COLUMNS: readonly Column<Use>[] = [
  { title: 'Cluster', value: (use) => use.cluster },
  { title: 'Namespace', value: (use) => use.namespace },
  { title: 'Workload', value: (use) => `${use.kind}/${use.workload}`, kind: 'name' },
  { title: 'Container', value: (use) => use.container },
  { title: 'Image', value: (use) => use.image, kind: 'name' },
];

export function gapTable({ gaps }: Coverage): Table {
  return table<Use>({
    title: 'Not covered',
    description: 'Containers with no current and complete scan. They may hold flaws that are not shown.',
    empty: 'Every container that was seen has a current scan.',
    rows: gaps,
    columns: [
      ...PLACE_COLUMNS,
      { title: 'Digest', value: (use) => use.digest, only: ['csv'] },
      { title: 'State', value: (use) => use.state, kind: 'state' },
      { title: 'Why', value: (use) => use.reason, kind: 'reason' },
    ],
    facets: placeFacets,
  });
}

export function auditGapTable({ objects, current, gaps }: AuditCoverage): Table {
  const unlisted = objects - current - gaps.length;
  const more = unlisted > 0 ? ` This list leaves out ${plural(unlisted, 'more', 'more')}.` : '';
  return table<AuditCoverage['gaps'][number]>({
    title: 'Not audited',
    description: `Objects with no current audit. They may fail checks that are not shown.${more}`,
    empty: 'Every object that was seen has a current audit.',
    rows: gaps,
    columns: [
      { title: 'Cluster', value: (gap) => gap.cluster },
      { title: 'Namespace', value: (gap) => gap.namespace },
      { title: 'Object', value: (gap) => `${gap.kind}/${gap.name}`, kind: 'name' },
      { title: 'Why', value: (gap) => gap.reason, kind: 'reason' },
    ],
    facets: ({ cluster, namespace = '' }) => ({ clusters: [cluster], namespace }),
  });
}

/** For a CSV file: a row for each cluster that was not read. */
export function unreadRows({ clusters }: Coverage): Record<string, Cell>[] {
  return clusters
    .filter(({ state }) => state !== 'read')
    .map(({ name, state, problems }) => ({
      Cluster: name,
      'In clusters': name,
      State: state,
      Why: problems.join('; '),
    }));
}

export function uncoveredFigure({ clusters, containers, gaps, audits, concernsContainers }: Coverage): Figure {
  const unread = clusters.filter(({ state }) => state !== 'read').length;
  const objects = audits ? audits.objects - audits.current : 0;
  const more = [
    concernsContainers && objects > 0 && plural(objects, 'object'),
    unread > 0 && plural(unread, 'cluster'),
  ];
  const value = concernsContainers ? gaps.length : objects;
  const noun = `${concernsContainers ? 'container' : 'object'}${value === 1 ? '' : 's'}`;
  const sawAny = (concernsContainers ? totalOf(containers) : audits?.objects) || unread === 0;
  return {
    label: 'Not covered',
    value: sawAny ? value : undefined,
    detail: [noun, ...more].filter(Boolean).join(', and '),
  };
}

/** What a command adds to a cluster's coverage. */
export interface ClusterFigures {
  readonly counts: Partial<Counts<Severity>> | undefined;
}

type ClusterRow = ClusterCoverage & ClusterFigures;

/** Clusters that could not be read come first, and then the worst. */
export function clusterTable(
  coverage: Coverage,
  { description, levels }: { readonly description: string; readonly levels: readonly Severity[] },
  figuresOf: (cluster: ClusterCoverage) => ClusterFigures,
): Table {
  const rows = coverage.clusters.map((cluster): ClusterRow => ({ ...cluster, ...figuresOf(cluster) }));
  const order = (a: ClusterRow, b: ClusterRow): number =>
    Number(a.state === 'read') - Number(b.state === 'read') ||
    (levels.map((level) => (b.counts?.[level] ?? 0) - (a.counts?.[level] ?? 0)).find((each) => each !== 0) ?? 0);
  const ifKnown = (value: (row: ClusterRow) => number) => (row: ClusterRow) =>
    !coverage.concernsContainers || (row.state !== 'read' && totalOf(row.containers) === 0) ? undefined : value(row);
  const audits = new Map(coverage.audits?.clusters.map((cluster) => [cluster.name, cluster]));
  function notes({ name, problems, containers }: ClusterRow): string {
    const { objects = 0, current = 0, note, problems: ofPolicies = [] } = audits.get(name) ?? {};
    const unaudited = current < objects && `${plural(objects - current, 'object')} with no current audit`;
    const all = [...problems, describeGaps(containers), note && `not audited: ${note}`, unaudited, ...ofPolicies];
    return all.filter(Boolean).join('; ');
  }

  return table<ClusterRow>({
    title: 'Clusters',
    description,
    empty: 'The fleet has no clusters.',
    rows: rows.sort(order),
    columns: [
      { title: 'Cluster', value: (row) => row.name },
      { title: 'State', value: (row) => row.state, kind: 'state' },
      {
        title: 'By severity',
        value: ({ counts }) => counts && sumOf(Object.values(counts)),
        kind: 'bar',
        only: ['html'],
      },
      ...levels.map(
        (level): Column<ClusterRow> => ({
          title: titleCase(level),
          value: (row) => row.counts?.[level],
          kind: 'number',
        }),
      ),
      { title: 'Containers', value: ifKnown((row) => totalOf(row.containers)), kind: 'number' },
      { title: 'Scanned', value: ifKnown((row) => row.containers.scanned), kind: 'number' },
      { title: 'Notes', value: notes },
      ifFilled(rows, { title: 'As of', value: ({ asOf }) => asOf?.replace(/\.\d+Z$/, 'Z') }),
    ],
    facets: ({ name, counts }) => ({ clusters: [name], counts }),
  });
}
