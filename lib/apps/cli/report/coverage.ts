import { compareText } from '../../../base/collections.ts';
import { ago } from '../../../base/duration.ts';
import type { NamespaceFilter } from '../../../base/namespace-filter.ts';
import { plural } from '../../../base/text.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import { CAVEAT_REASONS, type Caveat } from '../../../core/findings/caveats.ts';
import { STATES, type State } from '../../../core/images/coverage.ts';
import { type AuditCoverage, describeAudits, hasAuditGaps } from './audit-coverage.ts';
import type { ClusterReader, Scope } from './clusters.ts';
import { type Counts, countBy, sumOf } from './counts.ts';
import { describeFeeds } from './feeds.ts';
import { byPlace, type Image, type Use } from './images.ts';
import type { Unlisted } from './selection.ts';

export interface ClusterCoverage {
  readonly name: string;
  readonly state: 'read' | 'partly read' | 'unreachable';
  readonly problems: readonly string[];
  readonly source: 'index' | 'live';
  /** When the index last read it whole. An `unreachable` one is shown as it was then. */
  readonly asOf: string | undefined;
  readonly containers: Counts<State>;
}

/** How much of the fleet an answer rests on. */
export interface Coverage {
  readonly isComplete: boolean;
  readonly namespaces: NamespaceFilter;
  readonly clusters: readonly ClusterCoverage[];
  readonly images: Counts<State>;
  readonly containers: Counts<State>;
  /** When the advisory databases behind the results were built. Absent when there is no result. */
  readonly database: { readonly oldest: string; readonly newest: string } | undefined;
  /** Every container that is not `scanned`. */
  readonly gaps: readonly Use[];
  /** How many images have each caveat. */
  readonly caveats: Counts<Caveat['reason']>;
  /** False when only a check was searched for. No container is counted then. */
  readonly concernsContainers: boolean;
  /** Absent when the answer does not concern checks. */
  readonly audits: AuditCoverage | undefined;
  /** Absent when the answer does not concern advisories. */
  readonly feeds: Feeds['status'] | undefined;
  /** Why the fleet's waivers hide nothing, if they are damaged. */
  readonly waiverProblem: string | undefined;
}

interface Read extends Pick<ClusterReader, 'name' | 'isReachable'> {
  readonly problems: readonly string[];
  readonly indexed: { readonly asOf: string } | undefined;
}

export function coverageOf(
  { namespaces, fleetSet }: Pick<Scope, 'namespaces'> & { readonly fleetSet: Pick<Scope['fleetSet'], 'problem'> },
  readers: readonly Read[],
  read: {
    readonly images?: readonly Image[] | undefined;
    readonly unlisted?: Unlisted | undefined;
    readonly audits?: AuditCoverage | undefined;
    readonly feeds?: Feeds | undefined;
  },
): Coverage {
  const { images = [], audits, unlisted } = read;
  function states(some: readonly { state: State }[] = [], alsoScanned = 0): Counts<State> {
    const counts = countBy(
      STATES,
      some.map(({ state }) => state),
    );
    return { ...counts, scanned: counts.scanned + alsoScanned };
  }
  const others = sumOf([...(unlisted?.containers.values() ?? [])]);
  const uses = images.flatMap((image) => image.uses);
  const byCluster = Map.groupBy(uses, ({ cluster }) => cluster);
  const clusters = readers.map(({ name, isReachable, problems, indexed }): ClusterCoverage => {
    const state = !isReachable ? 'unreachable' : problems.length > 0 ? 'partly read' : 'read';
    const containers = states(byCluster.get(name), unlisted?.containers.get(name));
    return { name, state, problems, source: indexed ? 'index' : 'live', asOf: indexed?.asOf, containers };
  });
  const gaps = uses.filter(({ state }) => state !== 'scanned').sort(byPlace);
  const builds = [
    ...images.flatMap(({ databaseBuiltAt }) => databaseBuiltAt ?? []),
    ...(unlisted?.databaseBuilds ?? []),
  ].sort();
  const [oldest, newest] = [builds[0], builds.at(-1)];
  // Seeing nothing at all is more often a mistyped namespace than good news.
  const sawSomething = read.images ? uses.length + others > 0 : !!audits?.objects;
  const hasGaps = gaps.length > 0 || (audits !== undefined && hasAuditGaps(audits));
  return {
    isComplete: sawSomething && !hasGaps && clusters.every(({ state }) => state === 'read'),
    namespaces,
    clusters,
    images: states(images, unlisted?.images),
    containers: states(uses, others),
    database: oldest && newest ? { oldest, newest } : undefined,
    gaps,
    caveats: countBy(
      CAVEAT_REASONS,
      images.flatMap(({ caveats }) => caveats.map(({ reason }) => reason)),
    ),
    concernsContainers: read.images !== undefined,
    audits,
    feeds: read.feeds?.status,
    waiverProblem: fleetSet.problem,
  };
}

export const totalOf = (counts: Counts<string>): number => sumOf(Object.values(counts));

export function ageOf(time: string, now: number): string {
  const minutes = Math.max(0, Math.floor((now - Date.parse(time)) / 60_000));
  if (minutes < 120) return plural(minutes, 'minute');
  return minutes < 48 * 60 ? plural(Math.floor(minutes / 60), 'hour') : plural(Math.floor(minutes / 1440), 'day');
}

/** Such as "2 failed, 1 unscanned". */
export function describeGaps(counts: Counts<State>): string {
  const gaps = STATES.filter((state) => state !== 'scanned' && counts[state] > 0);
  return gaps.map((state) => `${counts[state].toLocaleString('en')} ${state}`).join(', ');
}

const CAVEAT_CLAUSES: Readonly<Record<Caveat['reason'], string>> = {
  EndOfLife: 'with an OS past its end of life',
  UnmatchedPackages: 'with packages that could not be matched',
  MayBeIncomplete: 'whose result may be incomplete',
};

const MAX_AGES = 5;

/** The oldest first. */
function describeAges(clusters: readonly ClusterCoverage[], now: number): string[] {
  const indexed = clusters
    .flatMap(({ name, asOf }) => (asOf ? { name, asOf } : []))
    .sort((a, b) => compareText(a.asOf, b.asOf));
  if (indexed.length === 0) return [];
  const ages = indexed.slice(0, MAX_AGES).map(({ name, asOf }) => `${name} ${ago(asOf, now)}`);
  const newer = indexed.length > MAX_AGES ? `, and ${plural(indexed.length - MAX_AGES, 'newer one')}` : '';
  const live = clusters.length - indexed.length;
  return [
    `From the index, as of: ${ages.join(', ')}${newer}.${live > 0 ? ` It does not answer for ${plural(live, 'cluster')}.` : ''}`,
  ];
}

/** Coverage in a few lines, by which "nothing found" can be judged. */
export function describeCoverage(coverage: Coverage, now: number): string[] {
  const { clusters, images, containers, database, caveats, concernsContainers, audits, feeds, waiverProblem } =
    coverage;
  const share = (counts: Counts<State>, noun: string): string => {
    const gaps = describeGaps(counts);
    return `${counts.scanned.toLocaleString('en')} of ${plural(totalOf(counts), noun)} scanned${gaps && ` (${gaps})`}`;
  };
  const read = clusters.filter(({ state }) => state === 'read');
  const [oldest, newest] = database ? [ageOf(database.oldest, now), ageOf(database.newest, now)] : [];
  const built = `built ${newest} ago${oldest === newest ? '' : `, and ${oldest} ago for the oldest result`}`;
  const clustersRead = `Coverage: ${read.length} of ${plural(clusters.length, 'cluster')} read`;
  const doubts = CAVEAT_REASONS.filter((reason) => caveats[reason] > 0).map(
    (reason) => `${plural(caveats[reason], 'image')} ${CAVEAT_CLAUSES[reason]}`,
  );
  const tooOld = containers.stale > 0 ? ' That is more than --max-database-age allows.' : '';
  const ofContainers = [
    `${clustersRead}; ${share(images, 'image')}; ${share(containers, 'container')}.`,
    ...(doubts.length > 0 ? [`Not plainly clean: ${doubts.join('; ')}.`] : []),
    `Advisory database: ${database ? built : 'unknown, since no result was found'}.${tooOld}`,
  ];
  const sawNothing =
    read.length > 0 &&
    (concernsContainers ? totalOf(containers) === 0 : !!audits?.clusters.every(({ objects }) => objects === 0));
  return [
    ...(waiverProblem ? [`Error: ${waiverProblem}.`] : []),
    ...(concernsContainers ? ofContainers : [`${clustersRead}.`]),
    ...describeAges(clusters, now),
    ...clusters.flatMap(({ name, state, problems, asOf }) => {
      const shown = asOf ? `, and is shown as it was ${ago(asOf, now)}` : '';
      return problems.map((problem) => `${name} is ${state}${shown}: ${problem}`);
    }),
    ...(audits ? describeAudits(audits) : []),
    ...(feeds ? [describeFeeds(feeds, now)] : []),
    ...(sawNothing ? [`No ${concernsContainers ? 'running container' : 'audited object'} matches the filters.`] : []),
  ];
}
