import type { Finding } from '../../../../../core/findings/findings.ts';
import type { Judged } from '../../../../../core/waivers/waivers.ts';
import { imageOf, type Use } from '../../images.ts';
import { MAX_FIXES, type RankedImage, rankImage } from '../../ranking.ts';
import { describeFixes, imageTable, systemOf } from '../../report-tables.ts';
import type { Table } from '../../table.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { FleetUse } from '../model/fleet.ts';
import { type Container, imageAt, type Part } from '../model/part.ts';
import { findingDetails, fixesFor, placesDetail } from './details.ts';

export interface ImageRow extends RankedImage {
  readonly containers: readonly Container[];
}

/** Of any severity, and without the upgrades, which take longest. */
export function rankedImages({ fleet, levels, found }: Part): ImageRow[] {
  const ranking = { levels, feeds: fleet.feeds, tallyOf: fleet.tallyOf };
  return found.map((containers) => {
    const uses = containers.map(({ use }) => use);
    const judgements = new Map<Use, Judged<Finding>>();
    for (const { use, judged } of containers) if (judged) judgements.set(use, judged);
    const image = imageOf(uses, imageAt(fleet, uses[0] as FleetUse));
    return Object.assign(rankImage(image, judgements, ranking, false), { containers });
  });
}

export function withFixes(part: Part, row: ImageRow): ImageRow {
  return { ...row, fixFirst: fixesFor(part, row.containers).take(MAX_FIXES).toArray() };
}

export function imagesTab(part: Part, rows: readonly ImageRow[], doubt: string | undefined): Tab {
  function described(): Table<ImageRow> {
    const plain = imageTable(rows, part.levels) as Table<ImageRow>;
    const upgrades = (row: ImageRow): string => describeFixes(withFixes(part, row));
    return {
      ...plain,
      columns: plain.columns.map((column) =>
        column.title === 'Upgrade first' ? { ...column, value: upgrades } : column,
      ),
      details: [
        ...findingDetails<ImageRow>(part, ({ containers }) => containers),
        placesDetail('Where it runs', ({ uses }) => uses),
        {
          title: 'Scan',
          columns: ['Digest', 'Platform', 'OS', 'Scanned at', 'Notes'],
          rows: (row) => [[row.digest || undefined, row.platform, systemOf(row), row.scannedAt, row.reason]],
        },
      ],
    };
  }
  return tab({
    title: 'Images',
    count: rows.length,
    doubt,
    table: described,
    keyOf: ({ containers }) => `${containers[0]?.use.imageAt}`,
  });
}
