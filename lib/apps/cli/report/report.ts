import { readFeeds } from '../../../core/feeds/exploitation.ts';
import { checkRowsOf } from '../../../core/findings/check-rows.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import type { CheckRow, FailureRow } from '../../../core/findings/inventory-rows.ts';
import { auditCoverageOf, readAudits } from './audit-coverage.ts';
import { ClusterReader, inSteps, type Scope, selectRunning } from './clusters.ts';
import { type Counts, levelsFrom, worstOf } from './counts.ts';
import { type Coverage, coverageOf } from './coverage.ts';
import type { Export } from './exports/export.ts';
import { ofFailure, ofFindings } from './exports/occurrences.ts';
import { type FailedCheck, FailedChecks } from './failed-checks.ts';
import { mapImages } from './map-images.ts';
import type { FactCollector } from './page/facts/collector.ts';
import type { ExceptionFacts } from './page/facts/facts.ts';
import { addToClusters, byPriority, hasAnyToShow, type RankedImage, rankImage, type Totals } from './ranking.ts';
import { byExpiry, type FleetException } from './report-tables.ts';
import type { Section } from './sections.ts';
import { tallier } from './tally.ts';

export interface ClusterSummary {
  readonly name: string;
  /** Summed over its distinct images. Absent when none of them has a result. */
  readonly findings: Partial<Counts<Severity>> | undefined;
  /** Those that are waived wherever their image runs in this cluster. They are not in `findings`. */
  readonly waived: Partial<Counts<Severity>> | undefined;
  /** How many audit reports it has, current or not. Absent when the reports were not read. */
  readonly auditedObjects: number | undefined;
  /** Why its failed checks may be missing or out of date. */
  readonly auditNote: string | undefined;
}

/** A section that was not asked for is absent. */
export interface Report {
  readonly generatedAt: string;
  readonly minSeverity: Severity;
  /** The worst finding or failed check in its sections that is not waived, whatever `minSeverity` hides. */
  readonly worst: Severity | undefined;
  /** How many such advisories are known to be exploited. Absent when there is no KEV feed. */
  readonly exploited: number | undefined;
  readonly clusters: readonly ClusterSummary[];
  readonly images: readonly RankedImage[] | undefined;
  readonly checks: readonly FailedCheck[] | undefined;
  /** The checks that Kubernetes' own roles and bindings fail. They are not in `checks`. */
  readonly defaultRoleChecks: readonly FailedCheck[] | undefined;
  /** The failures that waivers set aside. They are in neither of those two. */
  readonly waivedChecks: readonly FailedCheck[] | undefined;
  readonly exceptions: readonly FleetException[] | undefined;
  readonly coverage: Coverage;
}

interface Details {
  readonly allObjects?: boolean | undefined;
  readonly exported?: Export | undefined;
  readonly page?: FactCollector | undefined;
}

export async function report(
  scope: Scope,
  sections: readonly Section[],
  minSeverity: Severity,
  { allObjects, exported, page }: Details = {},
): Promise<Report> {
  const readers = scope.clusters.map((name) => new ClusterReader(scope, name));
  const levels = levelsFrom(minSeverity);
  const [tally, defaultRoleTally, waivedTally] = [new FailedChecks(), new FailedChecks(), new FailedChecks()];
  const exceptions: FleetException[] = [];
  const feeds = await readFeeds(scope.backend.store);

  function readChecks(reader: ClusterReader, failures: FailureRow[]): ReturnType<ClusterReader['read']> {
    const count = (row: CheckRow, object?: FailureRow): void =>
      (row.isWaived ? waivedTally : row.isOfDefaultRoles ? defaultRoleTally : tally).add(reader.name, row, object);
    if (!allObjects && !exported && !page) return reader.read('checks', count);
    const take = (failure: FailureRow): void => {
      for (const row of checkRowsOf([failure])) count(row, allObjects ? failure : undefined);
      if (page) failures.push(failure);
      exported?.add([ofFailure(reader.name, failure)]);
    };
    return reader.read('failures', take, '*');
  }

  const read = await inSteps(scope, 'clusters', readers, async (reader) => {
    const { name } = reader;
    const running = await reader.running();
    const [failures, reaching]: [FailureRow[], ExceptionFacts[]] = [[], []];
    const audit = sections.includes('checks') ? await readChecks(reader, failures) : undefined;
    const audits = sections.includes('checks') || sections.includes('coverage') ? [await readAudits(reader)] : [];
    if (sections.includes('exceptions'))
      await (page
        ? reader.read('reachingExceptions', (row) => reaching.push({ cluster: name, ...row }))
        : reader.read('exceptions', (row) => exceptions.push({ cluster: name, ...row })));
    exceptions.push(...reaching);
    await page?.addCluster(reader, { failures, audits: audits[0], exceptions: reaching });
    const auditNote = audit?.note ?? (audit?.objects === 0 ? 'No object has an audit report.' : undefined);
    return { name, running, audits, auditedObjects: audit?.objects, auditNote };
  });
  const ranking = { levels, feeds, tallyOf: tallier(feeds) };
  const totals = new Map<string, Totals>();
  const needsPackages = page && sections.includes('images');
  const running = read.flatMap((cluster) => cluster.running);
  const selection = await selectRunning(scope, readers, running, needsPackages ? 'all with packages' : 'all');
  const collector = page?.startImages(feeds, selection.running.length);
  const images = await mapImages(scope, selection, async (image, result, judged) => {
    const packages = needsPackages && image.digest ? await selection.packagesOf(image) : undefined;
    collector?.add({ image, result, judged, packages });
    addToClusters(totals, judged, ranking);
    if (sections.includes('images')) for (const [use, each] of judged) exported?.add(ofFindings(use, each, feeds));
    return rankImage(image, judged, ranking);
  });

  const [checks, defaultRoleChecks] = [tally.ranked(), defaultRoleTally.ranked()];
  const audits = read.flatMap(({ audits }) => audits);
  const shown = (some: readonly FailedCheck[]): FailedCheck[] | undefined =>
    sections.includes('checks') ? some.filter(({ severity }) => levels.includes(severity)) : undefined;
  const exploited = new Set(images.flatMap((image) => image.exploited ?? []));
  const judged = [
    ...(sections.includes('images') ? images.map(({ worst }) => worst) : []),
    ...[...checks, ...defaultRoleChecks].map(({ severity }) => severity),
  ];
  return {
    generatedAt: new Date(scope.now).toISOString(),
    minSeverity,
    worst: worstOf(judged),
    exploited: sections.includes('images') && feeds.status.kev.fetchedAt ? exploited.size : undefined,
    clusters: read.map(({ name, auditedObjects, auditNote }) => ({
      name,
      auditedObjects,
      auditNote,
      findings: totals.get(name)?.findings,
      waived: totals.get(name)?.waived,
    })),
    images: sections.includes('images')
      ? images.filter((image) => minSeverity === 'UNKNOWN' || hasAnyToShow(image)).sort(byPriority)
      : undefined,
    checks: shown(checks),
    defaultRoleChecks: shown(defaultRoleChecks),
    waivedChecks: shown(waivedTally.ranked()),
    exceptions: sections.includes('exceptions') ? exceptions.sort(byExpiry) : undefined,
    coverage: coverageOf(scope, readers, {
      images,
      feeds: sections.includes('images') ? feeds : undefined,
      audits: audits.length > 0 ? auditCoverageOf(audits) : undefined,
    }),
  };
}
