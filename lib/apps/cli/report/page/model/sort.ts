import { rankOf, type Severity } from '../../../../../core/findings/findings.ts';
import { type Cell, type Column, columnsFor, type Table } from '../../table.ts';
import type { SortKey } from './address.ts';

export const naturally: (a: string, b: string) => number = new Intl.Collator('en', { numeric: true }).compare;

/** Enough to order a table, and few enough to keep its address short. */
const MAX_KEYS = 3;

/** The chosen column decides, and the earlier ones break its ties. */
export function withKey(earlier: readonly SortKey[], key: SortKey): SortKey[] {
  return [key, ...earlier.filter(({ id }) => id !== key.id)].slice(0, MAX_KEYS);
}

/** Unknown values go last, whichever way a column is sorted. */
export function sortedRows(table: Table, keys: readonly SortKey[]): readonly unknown[] {
  const columns = columnsFor(table, 'html');
  const ranks = keys.flatMap(({ id, desc }) => {
    const column = columns.find(({ title }) => title === id);
    return column ? [ranksOf(table.rows.map(column.value), column, desc)] : [];
  });
  if (ranks.length === 0) return table.rows;
  function order(a: number, b: number): number {
    for (const rank of ranks) if (rank[a] !== rank[b]) return (rank[a] as number) - (rank[b] as number);
    return 0;
  }
  return [...table.rows.keys()].sort(order).map((at) => table.rows[at]);
}

/** Columns repeat their values, so only the distinct ones are compared as text. */
function ranksOf(cells: readonly Cell[], { kind }: Column<unknown>, desc: boolean): number[] {
  const order = (a: string | number, b: string | number): number => {
    if (kind === 'severity') return rankOf(a as Severity) - rankOf(b as Severity);
    return typeof a === 'number' && typeof b === 'number' ? a - b : naturally(String(a), String(b));
  };
  const distinct = [...new Set(cells)].filter((cell) => cell !== undefined).sort(order);
  const places = new Map<Cell, number>((desc ? distinct.reverse() : distinct).map((cell, at) => [cell, at]));
  return cells.map((cell) => places.get(cell) ?? distinct.length);
}
