// `ashore sql`.

import { text } from 'node:stream/consumers';
import { plural } from '../../../base/text.ts';
import type { Occurrence } from '../../../core/exports/occurrence.ts';
import { SEVERITIES } from '../../../core/findings/findings.ts';
import { gapTable, uncoveredFigure } from '../report/coverage-tables.ts';
import { Export } from '../report/exports/export.ts';
import type { ViewOptions } from '../report/options.ts';
import { type Cell, table } from '../report/table.ts';
import { deliver, formatOf } from '../report/view.ts';
import { inIndex } from './in-index.ts';
import { MAX_ROWS } from './options.ts';
import { VIEWS, type ViewName, withViews } from './views.ts';

type Row = Readonly<Record<string, unknown>>;

const FINDING_COLUMNS = [
  'cluster',
  'namespace',
  'kind',
  'workload',
  'container',
  'image',
  'package',
  'version',
  'advisory',
  'severity',
];

export async function runSql(typed: string, options: ViewOptions): Promise<void> {
  const format = formatOf(options);
  const query = typed === '-' ? await text(process.stdin) : typed;
  if (!query.trim()) throw new Error('the query is empty');
  const names = Object.keys(VIEWS) as ViewName[];
  const named = names.filter((name) => query.toLowerCase().includes(name));
  const { answer, coverage, now, backend } = await inIndex(options, async ({ index, scope, ...found }) => {
    // A query that names none may be asking which there are.
    const database = await withViews(
      index,
      scope.clusters,
      named.length > 0 || /clusters/i.test(query) ? named : names,
    );
    return { ...found, now: scope.now, answer: await database.select(query, index.tables.folders, MAX_ROWS) };
  });

  const columns = answer.columns.map(({ name }) => name);
  const rows = answer.rows.map((cells): Row => Object.fromEntries(columns.map((name, at) => [name, cells[at]])));
  const exported = format === 'sarif' || format === 'asff' ? new Export(format, options, backend) : undefined;
  const lacking = FINDING_COLUMNS.filter((name) => !columns.includes(name));
  if (exported && lacking.length > 0)
    throw new Error(`the format ${format} needs these columns of findings too: ${lacking.join(', ')}`);
  exported?.add(rows.map(occurrenceOf));

  const listed = table<Row>({
    title: 'Answer',
    description: `${plural(rows.length, 'row')}.`,
    empty: 'The query gave no row.',
    rows,
    columns: answer.columns.map(({ name, isNumber }) => ({
      title: name,
      value: (row) => cellOf(row[name]),
      kind: isNumber ? 'number' : 'name',
    })),
    facets: (row) => ({
      clusters: columns.includes('cluster') ? [String(row.cluster)] : undefined,
      namespace: columns.includes('namespace') ? String(row.namespace ?? '') : undefined,
      owner: columns.includes('owner') ? String(row.owner ?? '') : undefined,
      severity: SEVERITIES.find((level) => level === row.severity),
    }),
  });
  const view = {
    data: {
      generatedAt: new Date(now).toISOString(),
      minSeverity: 'UNKNOWN',
      worst: undefined,
      columns,
      rows,
      coverage,
    },
    title: 'A query of the index',
    summary: [],
    figures: [{ label: 'Rows', value: rows.length, detail: 'in the answer' }, uncoveredFigure(coverage)],
    page: { tables: [listed, gapTable(coverage)] },
    tables: [{ table: listed }],
    csv: listed,
  } as const;
  await deliver(view, format, options, { exported });
}

function cellOf(value: unknown): Cell {
  if (value === null || value === undefined) return undefined;
  return typeof value === 'number' || typeof value === 'string' ? value : JSON.stringify(value);
}

/** With the view's other columns too, a result has the id that `find` and `report` give it. */
function occurrenceOf(row: Row): Occurrence {
  const textIn = (column: string): string | undefined => (row[column] == null ? undefined : String(row[column]));
  const [cluster = '', kind = '', workload = '', id = '', reason] = [
    'cluster',
    'kind',
    'workload',
    'advisory',
    'waiver',
  ].map(textIn);
  const optional = ['namespace', 'owner', 'container', 'image', 'digest', 'package', 'version', 'path', 'title', 'url'];
  return {
    ...{ type: 'vulnerability', id, cluster, kind, workload, namespace: undefined },
    ...Object.fromEntries(optional.map((column) => [column, textIn(column)])),
    severity: SEVERITIES.find((level) => level === row.severity) ?? 'UNKNOWN',
    repository: textIn('image')?.replace(/:[^:/]+$/, ''),
    fixedVersion: textIn('fixed_version'),
    cvss: typeof row.score === 'number' ? row.score : undefined,
    waiver: reason === undefined ? undefined : { reason, source: 'the index' },
  };
}
