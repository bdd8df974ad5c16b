import { type Tab, tab } from '../model/answer.ts';
import type { Doubts } from '../model/coverage.ts';
import { NOBODY, ownerKey } from '../model/filters.ts';
import type { Container, Part } from '../model/part.ts';
import { byNeed, type Totals, totalColumns, totalsOf } from '../model/totals.ts';

interface OwnerRow extends Totals {
  readonly owner: string;
  readonly workloads: number;
  readonly failures: number | undefined;
}

export function ownersTab(part: Part, containers: readonly Container[], doubts: Doubts): Tab {
  const byOwner = Map.groupBy(containers, ({ use }) => ownerKey(use.owner));
  const failures = Map.groupBy(
    part.failures.filter((row) => !row.waiver && !row.isDefaultRole && part.isSevere(row)),
    ({ owner }) => ownerKey(owner),
  );
  const owners = [...new Set([...byOwner.keys(), ...failures.keys()])].sort();
  const isAudited = part.fleet.sections.includes('checks') && !doubts.checks;
  const rowOf = (owner: string): OwnerRow => ({
    ...totalsOf(part.fleet, byOwner.get(owner) ?? []),
    owner,
    workloads: new Set(byOwner.get(owner)?.map(({ use }) => use.workloadAt)).size,
    failures: failures.get(owner)?.length ?? (isAudited ? 0 : undefined),
  });
  return tab<OwnerRow>({
    title: 'Owners',
    count: owners.length,
    doubt: doubts.containers,
    narrowTo: ({ owner }) => ({ owner }),
    table: () => ({
      title: 'Owners',
      description: 'What each owner has. An image counts once for each owner that runs it.',
      empty: 'No owner to show.',
      rows: owners.map(rowOf).sort(byNeed),
      columns: [
        { title: 'Owner', value: ({ owner }) => (owner === NOBODY ? '(no owner)' : owner), kind: 'name' },
        { title: 'Workloads', value: (row) => row.workloads, kind: 'number' },
        { title: 'Images', value: (row) => row.images, kind: 'number' },
        ...totalColumns(part),
        { title: 'Failed checks', value: (row) => row.failures, kind: 'number' },
        { title: 'Not covered', value: (row) => row.uncovered, kind: 'number' },
      ],
    }),
  });
}
