import type { Severity } from '../../../core/findings/findings.ts';

export type Medium = 'table' | 'csv' | 'html';

/** An unknown number is `undefined`, never zero. */
export type Cell = string | number | undefined;

export interface Column<Row> {
  readonly title: string;
  readonly value: (row: Row) => Cell;
  /** Plain text when absent. On the page, a `bar` charts the row's `counts`, a `link` leads to `url`, and a
   * `list` gets commas for its spaces. */
  readonly kind?: 'number' | 'severity' | 'state' | 'name' | 'digest' | 'bar' | 'link' | 'reason' | 'list';
  readonly url?: ((row: Row) => string | undefined) | undefined;
  /** Where it appears. Everywhere when absent. */
  readonly only?: readonly Medium[] | undefined;
}

/** What the page filters a row by. A filter does not apply to a table whose rows lack its field. */
export interface Facets {
  readonly clusters?: readonly string[] | undefined;
  /** Empty at cluster scope. */
  readonly namespace?: string | undefined;
  /** Empty for none. */
  readonly owner?: string | undefined;
  /** Absent on a row that no severity filter may hide. */
  readonly severity?: Severity | 'NONE' | undefined;
  readonly counts?: Readonly<Partial<Record<Severity, number>>> | undefined;
}

interface Placed extends Pick<Facets, 'namespace' | 'owner' | 'severity'> {
  readonly cluster: string;
}

export function placeFacets({ cluster, namespace = '', owner = '', severity }: Placed): Facets {
  return { clusters: [cluster], namespace, owner, severity };
}

/** One table, described once for the terminal, CSV and the page. */
export interface Table<Row = unknown> {
  readonly title: string;
  readonly description: string;
  /** What to say when there are no rows. */
  readonly empty: string;
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  readonly facets?: (row: Row) => Facets;
  /** The tables that open under a row on the page. */
  readonly details?: readonly Detail<Row>[];
}

export type DetailCell = Cell | { readonly text: string; readonly url: string | undefined };

export interface Detail<Row> {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: (row: Row) => readonly (readonly DetailCell[])[];
}

/** Checks that a table's parts agree on the row type, and then erases that type so that tables can share a list. */
export function table<Row>(described: Table<Row>): Table {
  return described as Table;
}

/** Adds rows of another sort to a table. Each gives its cells by the titles of the columns. */
export function withRows(table: Table, added: readonly Readonly<Record<string, Cell>>[]): Table {
  const own = new Map<unknown, Readonly<Record<string, Cell>>>(added.map((row) => [row, row]));
  return {
    ...table,
    rows: [...table.rows, ...added],
    columns: table.columns.map((column) => ({
      ...column,
      value: (row) => (own.has(row) ? own.get(row)?.[column.title] : column.value(row)),
    })),
  };
}

/**
 * A column for what only some fleets have. A CSV file always has it, and other media only where a row fills it. Put it
 * after the others, so that programs which read a CSV file by position keep working.
 */
export function ifFilled<Row>(rows: readonly Row[], column: Column<Row>): Column<Row> {
  return { ...column, only: rows.some((row) => column.value(row)) ? undefined : ['csv'] };
}

export function columnsFor({ columns }: Table, medium: Medium): readonly Column<unknown>[] {
  return columns.filter(({ only }) => !only || only.includes(medium));
}

export function titleCase(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).toLowerCase();
}

export const andAbove = (level: Severity): string => `${titleCase(level)}${level === 'CRITICAL' ? '' : ' and above'}`;

/** Enough to tell images apart, and for `ashore sbom`. */
export function shortDigest(digest: string): string {
  return digest.slice(0, 'sha256:'.length + 12);
}
