import { changeTable, RECENT_DAYS, type ShownChange } from '../../history.ts';
import { namesFinding } from '../../hits.ts';
import { matchesImage } from '../../query-image.ts';
import { ifFilled, type Table } from '../../table.ts';
import { type Chart, type ChartPoint, type Tab, tab } from '../model/answer.ts';
import type { Part } from '../model/part.ts';
import type { Search } from '../model/search.ts';

function hasChange(search: Search, row: ShownChange): boolean {
  const { advisory, cluster, namespace, owner, workload, container, image = '', digest = '', severity } = row;
  const { query } = search;
  if (
    search.has(
      [advisory, row.package, cluster, namespace, owner, workload, container],
      [image, row.title, row.change, row.cause],
    )
  )
    return true;
  const finding = {
    vulnerabilityID: advisory,
    pkgName: row.package ?? '',
    installedVersion: row.version ?? '',
    severity,
  };
  return (
    !!query &&
    (namesFinding(query, finding) ||
      (!query.isAdvisory && matchesImage(query, { image, digest, specImages: undefined })))
  );
}

export function changesTab({ fleet, isHere, isSevere, search }: Part, doubt: string | undefined): Tab {
  const rows = fleet.changes.filter((row) => isHere(row) && isSevere(row) && (!search || hasChange(search, row)));
  function described(): Table {
    const counts = Array.from(
      Map.groupBy(rows, ({ change }) => change),
      ([change, { length }]) => `${length.toLocaleString('en')} ${change}`,
    );
    return {
      ...changeTable(rows),
      description: `The last ${RECENT_DAYS} days, newest first${rows.length > 0 ? `: ${counts.join(', ')}` : ''}.`,
    };
  }
  return { title: 'This week', count: rows.length, doubt, table: described };
}

/** The chart's numbers. */
export function overTimeTab({ points, notes }: Chart): Tab {
  const title = 'Over time';
  return tab<ChartPoint>({
    title,
    count: points.length,
    table: () => ({
      title,
      description: ['Open findings, counted in each container.', ...notes].join(' '),
      empty: 'There is no history.',
      rows: points.toReversed(),
      columns: [
        { title: 'Time', value: ({ time }) => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z') },
        { title: 'Critical', value: (point) => point.critical, kind: 'number' },
        ifFilled(points, { title: 'High', value: (point) => point.high, kind: 'number' }),
      ],
    }),
  });
}
