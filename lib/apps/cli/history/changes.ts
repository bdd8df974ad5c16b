// `ashore changes`.
import { plural } from '../../../base/text.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import type { ChangeKind } from '../../../core/history/tables.ts';
import { sumOf } from '../report/counts.ts';
import { gapTable, uncoveredFigure } from '../report/coverage-tables.ts';
import { changeTable } from '../report/history.ts';
import type { ViewOptions } from '../report/options.ts';
import { titleCase } from '../report/table.ts';
import { deliver, formatOf } from '../report/view.ts';
import { inIndex } from './in-index.ts';
import { CHANGE_KINDS } from './options.ts';
import { readChanges } from './read-changes.ts';

export interface ChangesOptions extends ViewOptions {
  /** Epoch milliseconds. */
  readonly since: number;
  readonly change?: readonly ChangeKind[];
}

const iso = (time: number): string => new Date(time).toISOString();

export async function showChanges(options: ChangesOptions): Promise<void> {
  const format = formatOf(options);
  const most = format === 'table' && options.limit > 0 ? options.limit : undefined;
  const data = await inIndex(options, async (found) => {
    const { counts, changes } = await readChanges(found.index, found.scope, {
      ...options,
      most,
      narrowers: '--since, --severity, --change or --cluster',
    });
    const minSeverity: Severity = options.severity ?? 'UNKNOWN';
    // Before that, nothing was recorded in some cluster, or it is no longer kept.
    const completeSince = found.index.tables.manifests
      .flatMap(({ startedAt, keptSince }) => [startedAt, keptSince])
      .sort()
      .at(-1);
    const times = { generatedAt: iso(found.scope.now), since: iso(options.since), completeSince };
    return { ...times, minSeverity, worst: undefined, counts, changes, coverage: found.coverage };
  });

  const { counts, changes, since, completeSince = since, coverage } = data;
  const total = sumOf(Object.values(counts));
  const parts = CHANGE_KINDS.filter((kind) => counts[kind] > 0).map(
    (kind) => `${counts[kind].toLocaleString('en')} ${kind}`,
  );
  const summary = [
    total > 0
      ? `${plural(total, 'change')} since ${since}: ${parts.join(', ')}.`
      : `No change was recorded since ${since}.`,
    ...(changes.length < total ? [`These are the newest ${changes.length}; --limit 0 shows them all.`] : []),
    ...(completeSince > since ? [`The history is whole only from ${completeSince}.`] : []),
  ];
  const listed = changeTable(changes);
  const figures = CHANGE_KINDS.map((kind) => ({ label: titleCase(kind), value: counts[kind], detail: 'findings' }));
  const view = {
    ...{ data, title: 'What changed?', summary, figures: [...figures, uncoveredFigure(coverage)], csv: listed },
    page: { tables: [listed, gapTable(coverage)] },
    tables: total > 0 ? [{ table: listed }] : [],
  };
  await deliver(view, format, options, {});
}
