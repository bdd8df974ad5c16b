// What the index remembers, as the commands show it.

import type { Change } from '../../../core/history/tables.ts';
import { linkOf } from './hits.ts';
import { ifFilled, placeFacets, type Table, table } from './table.ts';

export interface ShownChange extends Omit<Change, 'time' | 'firstSeen' | 'sequence'> {
  readonly time: string;
  readonly firstSeen: string;
}

/** At step 0, the findings that are open now. At a later one, how many more were open that many steps ago than one step later. */
export interface TrendRow {
  readonly cluster: string;
  readonly namespace: string | undefined;
  readonly owner: string | undefined;
  readonly step: number;
  readonly critical: number;
  readonly high: number;
}

export interface Trend {
  readonly steps: number;
  readonly stepMs: number;
  /** Each cluster that has a history, with the time from which it is whole. */
  readonly since: readonly (readonly [cluster: string, time: string])[];
  readonly rows: readonly TrendRow[];
}

export const RECENT_DAYS = 7;

export interface History {
  /** Those of the recent days, newest first. What a cluster had when it joined is left out. */
  readonly changes: readonly ShownChange[];
  readonly trend: Trend;
}

export function changeTable(changes: readonly ShownChange[]): Table {
  return table<ShownChange>({
    title: 'Changes',
    description: 'One row for each finding in each workload, newest first.',
    empty: 'Nothing changed.',
    rows: changes,
    columns: [
      { title: 'Time', value: ({ time }) => time.replace(/\.\d+Z$/, 'Z') },
      { title: 'Change', value: (row) => row.change },
      { title: 'Cause', value: (row) => row.cause },
      { title: 'Cluster', value: (row) => row.cluster },
      { title: 'Namespace', value: (row) => row.namespace },
      { title: 'Workload', value: (row) => `${row.kind}/${row.workload}`, kind: 'name' },
      { title: 'Container', value: (row) => row.container },
      {
        title: 'Advisory',
        value: (row) => row.advisory,
        kind: 'link',
        url: ({ advisory, url }) => linkOf({ id: advisory, url }).url,
      },
      { title: 'Severity', value: (row) => row.severity, kind: 'severity' },
      { title: 'Package', value: (row) => row.package, kind: 'name' },
      { title: 'Version', value: (row) => row.version },
      { title: 'Fixed in', value: (row) => row.fixedVersion },
      { title: 'Image', value: (row) => row.image, only: ['csv'] },
      { title: 'Digest', value: (row) => row.digest, only: ['csv'] },
      { title: 'First seen', value: (row) => row.firstSeen, only: ['csv'] },
      ifFilled(changes, { title: 'Owner', value: (row) => row.owner }),
      ifFilled(changes, { title: 'Waiver', value: (row) => row.waiver, kind: 'reason' }),
    ],
    facets: placeFacets,
  });
}
