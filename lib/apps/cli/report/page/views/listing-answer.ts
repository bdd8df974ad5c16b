// The page of a command that has worked its answer out, such as `find`. The filters only choose among its rows.

import { remember } from '../../../../../base/collections.ts';
import { plural } from '../../../../../base/text.ts';
import { rankOf, type Severity } from '../../../../../core/findings/findings.ts';
import type { Figure } from '../../presentation.ts';
import type { ListedRow, ListedTable, Listing } from '../content.ts';
import { type Answer, choicesAmong, type Model, type Tab, tab, unknownFilters } from '../model/answer.ts';
import { listOf } from '../model/coverage.ts';
import { type Filters, floorOf, isAnySet, ownerKey, wordsOf } from '../model/filters.ts';
import { unpack } from '../packed.ts';

type Facet = 'clusters' | 'namespace' | 'owner';

export function listingModel(listing: Listing, minSeverity: Severity): Model {
  const tables = listing.tables.map((table) => ({ table, rows: unpack(table.rows) }));
  const all = tables.flatMap(({ rows }) => rows);
  const choices = {
    cluster: choicesAmong(listing.clusters.map(({ name }) => name)),
    namespace: choicesAmong(all.map(({ namespace }) => namespace)),
    owner: all.some(({ owner }) => owner) ? choicesAmong(all.map(({ owner }) => ownerKey(owner))) : [],
  };

  function answer(filters: Filters): Answer {
    const unread = listing.clusters.filter(
      ({ name, state }) => state !== 'read' && (!filters.cluster || name === filters.cluster),
    );
    const unknown = unknownFilters({ choices }, filters, minSeverity);
    const doubt =
      unknown[0] ??
      (unread.length > 0 ? `${listOf(unread.map(({ name }) => name))} could not be read whole.` : undefined);
    const floor = floorOf(filters, minSeverity);
    const isKept = rowMatcher(filters, floor === minSeverity ? undefined : floor);
    const tabs = tables.map(({ table, rows }) => tabOf(table, rows.filter(isKept), filters, doubt));
    const isFiltered = isAnySet(filters);
    const counts = tabs.map(
      ({ title, count }, at): Figure => ({
        label: title,
        value: count || (doubt ? undefined : 0),
        detail: `of ${plural(tables[at]?.rows.length ?? 0, 'row')}`,
      }),
    );
    return {
      summary: isFiltered
        ? [
            ...unknown,
            'The filters choose among the rows. The numbers inside a row, and the coverage, are those of the whole answer.',
          ]
        : listing.summary,
      figures: isFiltered ? counts : listing.figures,
      isComplete: listing.isComplete,
      coverage: listing.coverage,
      tabs,
      chart: undefined,
    };
  }
  return { choices, answer };
}

const texts = new WeakMap<ListedRow, string>();

function rowMatcher(
  { cluster, namespace, owner, q }: Filters,
  floor: Severity | undefined,
): (row: ListedRow) => boolean {
  const words = wordsOf(q);
  const textOf = (row: ListedRow): string =>
    remember(texts, row, () => {
      const cells = Object.entries(row).flatMap(([field, cell]) => (/^\d+$/.test(field) ? cell : []));
      const inside = (row.details ?? []).flat(2).map((cell) => (typeof cell === 'object' ? cell?.text : cell));
      return [...cells, ...inside].join(' ').toLowerCase();
    });
  return (row) =>
    (!cluster || !row.clusters || row.clusters.includes(cluster)) &&
    (!namespace || row.namespace === undefined || row.namespace === namespace) &&
    (!owner || row.owner === undefined || ownerKey(row.owner) === owner) &&
    (!floor || !row.severity || (row.severity !== 'NONE' && rankOf(row.severity) >= rankOf(floor))) &&
    words.every((word) => textOf(row).includes(word));
}

function tabOf(
  { rows: packed, columns, details, ...heading }: ListedTable,
  rows: readonly ListedRow[],
  filters: Filters,
  doubt: string | undefined,
): Tab {
  const lacks = (facet: Facet): boolean => packed.length > 0 && !packed.columns[facet]?.values.length;
  const unused = [
    filters.cluster && lacks('clusters') && 'cluster',
    filters.namespace && lacks('namespace') && 'namespace',
    filters.owner && lacks('owner') && 'owner',
  ].filter(Boolean);
  return tab<ListedRow>({
    title: heading.title,
    count: rows.length,
    doubt,
    table: () => ({
      ...heading,
      description:
        heading.description + (unused.length > 0 ? ` These rows have no ${unused.join(' or ')} to filter by.` : ''),
      empty: packed.length > 0 ? 'No row matches the filters.' : heading.empty,
      rows,
      columns: columns.map((column, at) => ({
        ...column,
        value: (row) => row[at],
        url: (row) => row.urls?.[at] ?? undefined,
      })),
      details: details.map((detail, at) => ({ ...detail, rows: (row) => row.details?.[at] ?? [] })),
      facets: (row) => row,
    }),
  });
}
