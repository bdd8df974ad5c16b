// What a command puts into its page.
import type { Severity } from '../../../../core/findings/findings.ts';
import type { ClusterCoverage } from '../coverage.ts';
import type { Figure } from '../presentation.ts';
import type { Cell, Column, Detail, DetailCell, Facets, Table } from '../table.ts';
import type { Facts } from './facts/facts.ts';
import type { Packed } from './packed.ts';

export interface ListedRow extends Facets {
  readonly urls?: readonly (string | undefined)[] | undefined;
  readonly details?: readonly (readonly (readonly DetailCell[])[])[] | undefined;
  /** The cells, by their column's place. */
  readonly [at: number]: Cell;
}

export interface ListedTable extends Pick<Table, 'title' | 'description' | 'empty'> {
  readonly columns: readonly Pick<Column<never>, 'title' | 'kind' | 'only'>[];
  readonly details: readonly Omit<Detail<never>, 'rows'>[];
  readonly rows: Packed<ListedRow>;
}

/** An answer that the command has worked out. The page only filters its rows. */
export interface Listing {
  readonly summary: readonly string[];
  readonly figures: readonly Figure[];
  readonly isComplete: boolean;
  readonly concernsContainers: boolean;
  readonly coverage: readonly string[];
  readonly clusters: readonly Pick<ClusterCoverage, 'name' | 'state'>[];
  readonly tables: readonly ListedTable[];
}

export type Content = {
  readonly title: string;
  /** The version, the time and the command's own filters. */
  readonly circumstances: string;
  readonly generatedAt: string;
  readonly minSeverity: Severity;
} & ({ readonly facts: Facts } | { readonly listing: Listing });
