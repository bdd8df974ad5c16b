import { remember } from '../../../base/collections.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import { type Finding, SEVERITIES, type Severity } from '../../../core/findings/findings.ts';
import { type Counts, countBy } from './counts.ts';

/** All that is counted in one list of findings. */
export interface Tally {
  readonly all: Counts<Severity>;
  readonly fixable: Counts<Severity>;
  /** Those that are known to be exploited. */
  readonly exploited: readonly Finding[];
  /** The highest score. Absent when none has one. */
  readonly epss: number | undefined;
}

export type TallyOf = (findings: readonly Finding[]) => Tally;

/** A large fleet has millions of findings, so each list is read once, however many places share it. */
export function tallier(feeds: Pick<Feeds, 'of'>): TallyOf {
  const known = new WeakMap<readonly Finding[], Tally>();
  const none = count([], feeds);
  return (findings) => (findings.length > 0 ? remember(known, findings, () => count(findings, feeds)) : none);
}

function count(findings: readonly Finding[], feeds: Pick<Feeds, 'of'>): Tally {
  const [all, fixable] = [countBy(SEVERITIES, []), countBy(SEVERITIES, [])];
  const exploited: Finding[] = [];
  let epss: number | undefined;
  for (const finding of findings) {
    all[finding.severity]++;
    if (finding.fixedVersion) fixable[finding.severity]++;
    const known = feeds.of(finding);
    if (known.exploited) exploited.push(finding);
    if (known.epss !== undefined) epss = Math.max(epss ?? 0, known.epss);
  }
  return { all, fixable, exploited, epss };
}

export function atLevels(counts: Counts<Severity>, levels: readonly Severity[]): Partial<Counts<Severity>> {
  const shown: Partial<Counts<Severity>> = {};
  for (const level of levels) shown[level] = counts[level];
  return shown;
}

export function idsOf(findings: readonly Finding[]): string[] {
  return [...new Set(findings.map(({ vulnerabilityID }) => vulnerabilityID))].sort();
}
