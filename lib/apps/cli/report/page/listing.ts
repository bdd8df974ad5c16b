import { sumOf } from '../counts.ts';
import { describeCoverage } from '../coverage.ts';
import type { Presentation } from '../presentation.ts';
import type { Table } from '../table.ts';
import type { ListedRow, ListedTable, Listing } from './content.ts';
import { requireRoom } from './limits.ts';
import { pack } from './packed.ts';

export function listingOf(
  { summary, figures, data: { coverage, generatedAt } }: Presentation,
  tables: readonly Table[],
): Listing {
  requireRoom('rows', sumOf(tables.map(({ rows }) => rows.length)), '--cluster, --namespace or --severity');
  const { isComplete, concernsContainers } = coverage;
  return {
    ...{ summary, figures, isComplete, concernsContainers },
    coverage: describeCoverage(coverage, Date.parse(generatedAt)),
    clusters: coverage.clusters.map(({ name, state }) => ({ name, state })),
    tables: tables.map(listed),
  };
}

function listed({ title, description, empty, columns, details = [], facets, rows }: Table): ListedTable {
  const hasLinks = columns.some(({ url }) => url);
  const rowOf = (row: unknown): ListedRow => ({
    ...columns.map(({ value }) => value(row)),
    ...facets?.(row),
    urls: hasLinks ? columns.map(({ url }) => url?.(row)) : undefined,
    details: details.length > 0 ? details.map((detail) => detail.rows(row)) : undefined,
  });
  return {
    ...{ title, description, empty },
    columns: columns.map(({ title, kind, only }) => ({ title, kind, only })),
    details: details.map(({ title, columns }) => ({ title, columns })),
    rows: pack(rows.map(rowOf)),
  };
}
