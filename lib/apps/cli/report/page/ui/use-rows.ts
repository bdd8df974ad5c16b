// One view's sorting, paging and open rows. TanStack Table gets only the rows of one page, since a view may have 250,000.

import {
  type ExpandedState,
  functionalUpdate,
  type PreactTable,
  rowExpandingFeature,
  rowPaginationFeature,
  rowSortingFeature,
  tableFeatures,
  useTable,
} from '@tanstack/preact-table';
import { useMemo } from 'preact/hooks';
import { remember } from '../../../../../base/collections.ts';
import { type Column, columnsFor, type Table } from '../../table.ts';
import type { Address, SortKey } from '../model/address.ts';
import type { Tab } from '../model/answer.ts';
import { sortedRows, withKey } from '../model/sort.ts';
import type { Go } from './use-address.ts';

const features = tableFeatures({ rowSortingFeature, rowPaginationFeature, rowExpandingFeature });

interface Line {
  readonly row: unknown;
  readonly key: string;
}

export type Grid = PreactTable<typeof features, Line>;

export interface RowsState {
  readonly tab: Tab;
  readonly address: Address;
  readonly go: Go;
  readonly expanded: ExpandedState;
  readonly setExpanded: (expanded: ExpandedState) => void;
}

export interface Rows {
  readonly table: Table;
  readonly columns: readonly Column<unknown>[];
  /** Of every page. */
  readonly sorted: readonly unknown[];
  readonly grid: Grid;
}

export function useRows({ tab, address, go, expanded, setExpanded }: RowsState): Rows {
  const table = useMemo(() => tab.table(), [tab]);
  const columns = useMemo(() => columnsFor(table, 'html'), [table]);
  const order = JSON.stringify(address.sort);
  const sorting: SortKey[] = useMemo(() => JSON.parse(order), [order]);
  const sorted = useMemo(() => sortedRows(table, sorting), [table, sorting]);
  const pageSize = address.size;
  const pageIndex = Math.max(0, Math.min(address.page, Math.ceil(sorted.length / pageSize)) - 1);
  const pagination = useMemo(() => ({ pageIndex, pageSize }), [pageIndex, pageSize]);
  const data = useMemo(
    () =>
      sorted
        .slice(pageIndex * pageSize, (pageIndex + 1) * pageSize)
        .map((row) => ({ row, key: tab.keyOf ? `key ${tab.keyOf(row)}` : identityOf(row) })),
    [tab, sorted, pageIndex, pageSize],
  );
  const definitions = useMemo(
    () =>
      columns.map(({ title, kind, value }) => ({
        id: title,
        accessorFn: ({ row }: Line) => value(row),
        sortDescFirst: kind === 'number' || kind === 'severity' || kind === 'bar',
      })),
    [columns],
  );
  const grid = useTable({
    ...{ features, data, columns: definitions, rowCount: sorted.length },
    ...{
      manualSorting: true,
      manualPagination: true,
      manualExpanding: true,
      enableSortingRemoval: false,
      autoResetAll: false,
    },
    state: { sorting, pagination, expanded },
    getRowId: ({ key }) => key,
    getRowCanExpand: () => !!table.details?.length,
    onExpandedChange: (update) => setExpanded(functionalUpdate(update, expanded)),
    onSortingChange: (update) => go({ sort: functionalUpdate(update, sorting).reduce(withKey, sorting) }),
    onPaginationChange(update) {
      const next = functionalUpdate(update, pagination);
      go({ page: next.pageIndex + 1, size: next.pageSize });
    },
  });
  return { table, columns, sorted, grid };
}

const identities = new WeakMap<object, string>();
let counter = 0;

/** For rows that are the same objects under any filters. */
const identityOf = (row: unknown): string => remember(identities, row as object, () => String(++counter));
