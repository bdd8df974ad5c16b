import { compareText, remember } from '../../../base/collections.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import { type Counts, sumOf, WORST_FIRST } from './counts.ts';
import { type Fix, fixesOf } from './fixes.ts';
import { type Image, type Judgements, reachOf, workloadKey } from './images.ts';
import { acrossPlaces } from './judgements.ts';
import { atLevels, idsOf, type TallyOf } from './tally.ts';

/**
 * The counts are absent, and not zero, when the store has no result. A finding is in `waived` if it is waived wherever
 * the image runs, and otherwise in `findings`.
 */
export interface RankedImage extends Image {
  readonly priority: number | undefined;
  readonly worst: Severity | undefined;
  readonly findings: Partial<Counts<Severity>> | undefined;
  readonly fixable: Partial<Counts<Severity>> | undefined;
  readonly waived: Partial<Counts<Severity>> | undefined;
  /** Its advisories that are known to be exploited, at any severity. Absent when there is no KEV feed. */
  readonly exploited: readonly string[] | undefined;
  /** The highest EPSS score among its findings. Absent when none has one. */
  readonly epss: number | undefined;
  readonly owners: readonly string[];
  readonly clusters: number;
  readonly workloads: number;
  readonly pods: number;
  /** The few packages to upgrade first. */
  readonly fixFirst: readonly Fix[];
}

/** How many high findings one critical is worth. */
export const CRITICAL_WEIGHT = 10;
export const MAX_FIXES = 5;

export interface Ranking {
  readonly levels: readonly Severity[];
  readonly feeds: Feeds;
  readonly tallyOf: TallyOf;
}

/** `fixFirst` is left empty unless `withFixes`, since it takes longest. */
export function rankImage(image: Image, judged: Judgements, ranking: Ranking, withFixes = true): RankedImage {
  const { levels, feeds, tallyOf } = ranking;
  const { open, waived } = acrossPlaces(judged.values());
  const { all, fixable, exploited, epss } = tallyOf(open);
  const ifKnown = <T>(value: T): T | undefined => (judged.size > 0 ? value : undefined);
  const { digest, platform, state, reason, scannedAt, databaseBuiltAt, os, caveats, uses } = image;
  const { clusters, workloads } = reachOf(uses);
  const owners = new Set<string>();
  for (const { owner } of uses) if (owner) owners.add(owner);
  return {
    image: image.image,
    digest,
    platform,
    state,
    reason,
    scannedAt,
    databaseBuiltAt,
    os,
    caveats,
    priority: ifKnown(priorityOf(judged, ranking)),
    worst: WORST_FIRST.find((level) => all[level] > 0),
    findings: ifKnown(atLevels(all, levels)),
    fixable: ifKnown(atLevels(fixable, levels)),
    waived: ifKnown(atLevels(tallyOf(waived).all, levels)),
    exploited: feeds.status.kev.fetchedAt ? ifKnown(idsOf(exploited)) : undefined,
    epss,
    owners: [...owners].sort(),
    clusters,
    workloads,
    pods: sumOf(uses.map(({ pods }) => pods)),
    fixFirst: withFixes ? fixesOf(open, exploited, levels, feeds).take(MAX_FIXES).toArray() : [],
    uses,
  };
}

/** Each workload adds the findings that are open in it. */
function priorityOf(judged: Judgements, { levels, tallyOf }: Ranking): number {
  const highWeight = Number(levels.includes('HIGH'));
  const byWorkload = new Map<string, number>();
  for (const [use, { open }] of judged) {
    const { CRITICAL, HIGH } = tallyOf(open).fixable;
    const key = workloadKey(use);
    byWorkload.set(key, Math.max(CRITICAL_WEIGHT * CRITICAL + highWeight * HIGH, byWorkload.get(key) ?? 0));
  }
  return sumOf([...byWorkload.values()]);
}

/**
 * Images with an exploited advisory come first. Ties go to images with unfixed findings, then to images whose state is
 * unknown, so that those never rank below clean ones, and then to the higher EPSS score.
 */
export function byPriority(a: RankedImage, b: RankedImage): number {
  const total = ({ findings }: RankedImage): number =>
    WORST_FIRST.reduce((sum, level) => sum + (findings?.[level] ?? 0), 0);
  return (
    Number(!!b.exploited?.length) - Number(!!a.exploited?.length) ||
    (b.priority ?? 0) - (a.priority ?? 0) ||
    (b.findings?.CRITICAL ?? 0) - (a.findings?.CRITICAL ?? 0) ||
    (b.findings?.HIGH ?? 0) - (a.findings?.HIGH ?? 0) ||
    Number(b.state !== 'scanned') - Number(a.state !== 'scanned') ||
    (b.epss ?? -1) - (a.epss ?? -1) ||
    total(b) - total(a) ||
    b.workloads - a.workloads ||
    compareText(a.image, b.image) ||
    compareText(a.digest + a.platform, b.digest + b.platform)
  );
}

/** An image that may hide something is never filtered away. */
export function hasAnyToShow({ state, findings, waived }: RankedImage): boolean {
  return state !== 'scanned' || [findings, waived].some((counts = {}) => Object.values(counts).some(Boolean));
}

export type Totals = Readonly<Record<'findings' | 'waived', Partial<Counts<Severity>>>>;

/** Adds an image's findings to each cluster that runs it, once however many pods do. */
export function addToClusters(totals: Map<string, Totals>, judged: Judgements, { levels, tallyOf }: Ranking): void {
  for (const [cluster, places] of Map.groupBy(judged, ([use]) => use.cluster)) {
    const { open, waived } = acrossPlaces(places.map(([, judgement]) => judgement));
    const sums = remember(totals, cluster, (): Totals => ({ findings: {}, waived: {} }));
    const [ofOpen, ofWaived] = [tallyOf(open).all, tallyOf(waived).all];
    for (const level of levels) {
      sums.findings[level] = (sums.findings[level] ?? 0) + ofOpen[level];
      sums.waived[level] = (sums.waived[level] ?? 0) + ofWaived[level];
    }
  }
}
