import type { Severity } from '../../../core/findings/findings.ts';
import type { Coverage } from './coverage.ts';
import type { Facts } from './page/facts/facts.ts';
import type { Table } from './table.ts';

export interface Figure {
  readonly label: string;
  /** Absent when nothing is known. */
  readonly value: number | undefined;
  readonly detail: string;
}

/** What every format is made from. */
export interface Presentation {
  /** The JSON format. */
  readonly data: {
    readonly generatedAt: string;
    readonly minSeverity: Severity;
    readonly worst: Severity | undefined;
    readonly exploited?: number | undefined;
    readonly coverage: Coverage;
  };
  readonly title: string;
  /** The answer in a sentence or two. */
  readonly summary: readonly string[];
  readonly figures: readonly Figure[];
  /** The page shows these tables, or makes its own from facts. */
  readonly page: { readonly tables: readonly Table[] } | { readonly facts: Facts };
  /** On the terminal, where those with `isWhole` are never cut short. */
  readonly tables: readonly { readonly table: Table; readonly isWhole?: boolean }[];
  /** A CSV file holds one table. */
  readonly csv: Table;
}
