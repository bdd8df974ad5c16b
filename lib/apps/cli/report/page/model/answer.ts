// What the page draws for one choice of filters.

import type { Severity } from '../../../../../core/findings/findings.ts';
import { levelsFrom } from '../../counts.ts';
import type { Figure } from '../../presentation.ts';
import type { Table } from '../../table.ts';
import type { Filters } from './filters.ts';
import { naturally } from './sort.ts';

/** One table of the page. It is only made when it is shown. */
export interface Tab<Row = unknown> {
  readonly title: string;
  readonly count: number;
  /** Why it may lack rows. With this, no rows means unknown and not none. */
  readonly doubt?: string | undefined;
  readonly table: () => Table<Row>;
  /** The same for a row under any filters, so that it stays open. */
  readonly keyOf?: (row: Row) => string;
  /** The filters to which a row's first cell leads. */
  readonly narrowTo?: (row: Row) => Partial<Filters>;
}

/** As `table` does for a table. */
export function tab<Row>(described: Tab<Row>): Tab {
  return described as Tab;
}

export const idOf = ({ title }: Pick<Tab, 'title'>): string => title.toLowerCase().replaceAll(' ', '-');

export interface ChartPoint {
  readonly time: number;
  readonly critical: number;
  /** Absent when the severity filter hides it. */
  readonly high: number | undefined;
}

export interface Chart {
  /** Oldest first. Empty when nothing is known. */
  readonly points: readonly ChartPoint[];
  readonly notes: readonly string[];
}

export interface Answer {
  readonly summary: readonly string[];
  readonly figures: readonly Figure[];
  readonly isComplete: boolean;
  readonly coverage: readonly string[];
  readonly tabs: readonly Tab[];
  readonly chart: Chart | undefined;
}

export interface Model {
  /** The values that each menu offers. */
  readonly choices: Readonly<Record<'cluster' | 'namespace' | 'owner', readonly string[]>>;
  readonly answer: (filters: Filters) => Answer;
}

export function choicesAmong(values: Iterable<string | undefined>): string[] {
  return [...new Set(values)].filter((value): value is string => !!value).sort(naturally);
}

/** A filter that matches nothing is more often a slip than good news. */
export function unknownFilters({ choices }: Pick<Model, 'choices'>, filters: Filters, minSeverity: Severity): string[] {
  const known = { ...choices, severity: levelsFrom(minSeverity).map((level) => level.toLowerCase()) };
  return (['cluster', 'namespace', 'owner', 'severity'] as const)
    .filter((name) => filters[name] && !known[name].includes(filters[name]))
    .map((name) => `This page has no ${name} "${filters[name]}".`);
}

/** The tab that is asked for, or else the first with something in it. */
export function shownTab(tabs: readonly Tab[], view: string): Tab | undefined {
  return tabs.find((each) => idOf(each) === view) ?? tabs.find(({ count }) => count > 0) ?? tabs[0];
}
