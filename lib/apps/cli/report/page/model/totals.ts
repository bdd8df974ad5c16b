import { SEVERITIES, type Severity } from '../../../../../core/findings/findings.ts';
import { type Counts, countBy } from '../../counts.ts';
import { acrossPlaces } from '../../judgements.ts';
import { CRITICAL_WEIGHT } from '../../ranking.ts';
import { type Column, titleCase } from '../../table.ts';
import { idsOf } from '../../tally.ts';
import type { Fleet } from './fleet.ts';
import type { Container, Part } from './part.ts';

/** The sums for some containers. An image counts once, however many of them run it. */
export interface Totals {
  /** These three are absent when no image has a result, and `exploited` also without a KEV feed. */
  readonly findings: Counts<Severity> | undefined;
  readonly fixable: Counts<Severity> | undefined;
  readonly exploited: number | undefined;
  readonly images: number;
  readonly uncovered: number;
}

export function totalsOf({ tallyOf, feeds }: Fleet, containers: readonly Container[]): Totals {
  const byImage = Map.groupBy(containers, ({ use }) => use.imageAt);
  const tallies = [...byImage.values()]
    .map((same) => same.flatMap(({ judged }) => judged ?? []))
    .filter(({ length }) => length > 0)
    .map((judgements) => tallyOf(acrossPlaces(judgements).open));
  function summed(field: 'all' | 'fixable'): Counts<Severity> | undefined {
    if (tallies.length <= 1) return tallies[0]?.[field];
    const sums = countBy(SEVERITIES, []);
    for (const tally of tallies) for (const level of SEVERITIES) sums[level] += tally[field][level];
    return sums;
  }
  const isKnown = tallies.length > 0 && feeds.status.kev.fetchedAt;
  return {
    findings: summed('all'),
    fixable: summed('fixable'),
    exploited: isKnown ? idsOf(tallies.flatMap(({ exploited }) => exploited)).length : undefined,
    images: byImage.size,
    uncovered: containers.filter(({ use }) => use.state !== 'scanned').length,
  };
}

/** Exploited first, and then by what can be fixed. */
export function byNeed(a: Totals, b: Totals): number {
  const weight = ({ fixable }: Totals): number => (fixable ? CRITICAL_WEIGHT * fixable.CRITICAL + fixable.HIGH : 0);
  return Number(!!b.exploited) - Number(!!a.exploited) || weight(b) - weight(a) || b.uncovered - a.uncovered;
}

export function totalColumns({ levels, fleet }: Part): Column<Totals>[] {
  const urgent = levels.slice(0, 2);
  const count = (title: string, value: (row: Totals) => number | undefined): Column<Totals> => ({
    title,
    value,
    kind: 'number',
  });
  return [
    ...(fleet.feeds.status.kev.fetchedAt ? [count('Exploited', (row) => row.exploited)] : []),
    ...urgent.map((level) => count(`Fixable ${level.toLowerCase()}`, (row) => row.fixable?.[level])),
    ...urgent.map((level) => count(titleCase(level), (row) => row.findings?.[level])),
  ];
}
