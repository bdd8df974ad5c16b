import { matchesGlob } from '../../../../../base/glob.ts';
import { byExpiry, exceptionTable } from '../../report-tables.ts';
import type { Table } from '../../table.ts';
import type { ExceptionFacts } from '../facts/facts.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Placed } from '../model/filters.ts';
import type { Part } from '../model/part.ts';
import { hasException } from '../model/search.ts';

/** An exception has no owner. It concerns an owner if it lives in, or targets, a namespace where that owner has something. */
export function exceptionsOf({ fleet, filters, search, isHere }: Part): ExceptionFacts[] {
  const owned = Map.groupBy(
    filters.owner ? [...fleet.uses.filter(isHere), ...fleet.groups.filter(isHere)] : [],
    ({ cluster }) => cluster,
  );
  function isConcerned({ cluster, reach }: ExceptionFacts): boolean {
    const reaches = ({ namespace }: Pick<Placed, 'namespace'>): boolean =>
      !!namespace && reach.some((pattern) => matchesGlob(pattern, namespace));
    if (filters.cluster && cluster !== filters.cluster) return false;
    return filters.owner ? (owned.get(cluster) ?? []).some(reaches) : !filters.namespace || reaches(filters);
  }
  return fleet.exceptions.filter((row) => isConcerned(row) && (!search || hasException(search, row))).sort(byExpiry);
}

export function exceptionsTab({ fleet }: Part, rows: readonly ExceptionFacts[], doubt: string | undefined): Tab {
  return tab<ExceptionFacts>({
    title: 'Exceptions',
    count: rows.length,
    doubt,
    keyOf: ({ cluster, kind, namespace, name }) => JSON.stringify([cluster, kind, namespace, name]),
    table: () => ({
      ...(exceptionTable(rows, fleet.now) as Table<ExceptionFacts>),
      details: [{ title: 'Status', columns: ['Kind', 'Message'], rows: ({ kind, message }) => [[kind, message]] }],
    }),
  });
}
