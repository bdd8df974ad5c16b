import { plural } from '../../../base/text.ts';
import { OVERDUE } from '../../../core/findings/inventory-rows.ts';
import { allChecksTable, checkTable, defaultRoleTable, waivedCheckTable } from './check-tables.ts';
import { levelsFrom, sumOf } from './counts.ts';
import { auditGapTable, clusterTable, gapTable, uncoveredFigure, unreadRows } from './coverage-tables.ts';
import type { Figure, Presentation } from './presentation.ts';
import type { RankedImage } from './ranking.ts';
import type { Report } from './report.ts';
import { describeFixes, exceptionTable, imageTable } from './report-tables.ts';
import type { Section } from './sections.ts';
import { type Table, withRows } from './table.ts';

const SOON_DAYS = 14;

export function presentReport(report: Report, sections: readonly Section[], { allObjects = false } = {}): Presentation {
  const { coverage, images, checks, defaultRoleChecks = [], waivedChecks = [], exceptions, minSeverity } = report;
  const levels = levelsFrom(minSeverity);
  const summaries = new Map(report.clusters.map((cluster) => [cluster.name, cluster]));
  const description = "Findings in each cluster's images. An image counts once, however many pods run it.";
  const clusters = clusterTable(coverage, { description, levels }, ({ name }) => ({
    counts: summaries.get(name)?.findings,
  }));
  const unaudited = report.clusters.filter(({ auditNote, auditedObjects }) => auditNote || !auditedObjects).length;
  const auditGaps = coverage.audits?.gaps.length ? [auditGapTable(coverage.audits)] : [];
  const own: Readonly<Record<Section, readonly Table[]>> = {
    images: images ? [imageTable(images, levels)] : [],
    checks: [
      ...(checks ? [checkTable(checks, unaudited)] : []),
      ...(defaultRoleChecks.length > 0 ? [defaultRoleTable(defaultRoleChecks)] : []),
      ...(waivedChecks.length > 0 ? [waivedCheckTable(waivedChecks)] : []),
      ...(sections.includes('coverage') ? [] : auditGaps),
    ],
    exceptions: exceptions ? [exceptionTable(exceptions, Date.parse(report.generatedAt))] : [],
    coverage: [gapTable(coverage), ...auditGaps],
  };
  const pageTables = sections.flatMap((section) => own[section]);
  const overdue = exceptions?.filter(({ state }) => state === OVERDUE).length;

  return {
    data: report,
    title: 'Fleet report',
    summary: [
      ...(images ? advice(images) : []),
      ...describeWaived(report),
      ...(overdue ? [`${plural(overdue, 'exception is', 'exceptions are')} overdue, still in force.`] : []),
    ],
    figures: figuresOf(report),
    pageTables: [clusters, ...pageTables],
    tables: [...pageTables, ...(sections.includes('coverage') ? [clusters] : [])].map((table) => ({ table })),
    csv:
      sections[0] === 'checks'
        ? allChecksTable(report, allObjects)
        : csvOf(report, sections[0] ?? 'images', pageTables[0] as Table),
  };
}

/** A CSV file travels without the coverage that is printed beside it, so what was not seen gets rows. */
function csvOf({ coverage }: Report, section: Section, table: Table): Table {
  if (section === 'exceptions') return table;
  const { gaps = [], clusters = [] } = (section === 'coverage' && coverage.audits) || {};
  return withRows(table, [
    ...gaps.map(({ cluster, namespace, kind, name, reason }) => ({
      Cluster: cluster,
      Namespace: namespace,
      Workload: `${kind}/${name}`,
      State: 'unaudited',
      Why: reason,
    })),
    ...clusters.flatMap(({ name, problems }) => problems.map((Why) => ({ Cluster: name, State: 'unaudited', Why }))),
    ...unreadRows(coverage),
  ]);
}

function describeWaived({ images = [], waivedChecks = [] }: Report): string[] {
  const findings = sumOf(images.flatMap(({ waived = {} }) => Object.values(waived)));
  const failures = sumOf(waivedChecks.map(({ objects }) => objects));
  const counts = [findings > 0 && plural(findings, 'finding'), failures > 0 && plural(failures, 'failed check')];
  return findings + failures > 0
    ? [`Waived, and not counted: ${counts.filter(Boolean).join(' and ')}. See \`ashore waivers list\`.`]
    : [];
}

function advice([first]: readonly RankedImage[]): string[] {
  if (!first?.priority && !first?.exploited?.length) return ['No result has a critical or high finding with a fix.'];
  const { image, fixable: { CRITICAL = 0, HIGH } = {}, workloads, clusters, fixFirst } = first;
  const known = first.exploited?.length ? `${first.exploited.length} known to be exploited, and ` : '';
  const counts = `${known}${CRITICAL} critical${HIGH === undefined ? '' : ` and ${HIGH} high`}`;
  return [
    `Fix ${image} first: ${counts} with a fix, in ${plural(workloads, 'workload')} across ${plural(clusters, 'cluster')}.`,
    ...(fixFirst.length > 0 ? [`Upgrade ${describeFixes(first)}.`] : []),
  ];
}

function figuresOf({
  images,
  checks,
  exceptions,
  coverage,
  generatedAt,
  minSeverity,
  clusters,
  exploited,
}: Report): Figure[] {
  const fixable = (images: readonly RankedImage[], level: 'CRITICAL' | 'HIGH'): Figure => {
    const counts = images.map((image) => image.fixable?.[level] ?? 0).filter(Boolean);
    const value = coverage.database && sumOf(counts);
    return { label: `Fixable ${level.toLowerCase()}`, value, detail: `in ${plural(counts.length, 'image')}` };
  };
  const figures: Figure[] = [];
  if (exploited !== undefined)
    figures.push({
      label: 'Known exploited',
      value: coverage.database && exploited,
      detail: 'advisories that are not waived',
    });
  if (images) figures.push(fixable(images, 'CRITICAL'));
  if (images && minSeverity !== 'CRITICAL') figures.push(fixable(images, 'HIGH'));
  if (checks) {
    const audited = sumOf(clusters.map(({ auditedObjects = 0 }) => auditedObjects));
    const value = audited > 0 ? sumOf(checks.map(({ objects }) => objects)) : undefined;
    figures.push({ label: 'Failed checks', value, detail: `among ${plural(audited, 'audited object')}` });
  }
  if (exceptions) {
    const soon = new Date(Date.parse(generatedAt) + SOON_DAYS * 86_400_000).toISOString();
    const live = exceptions.filter(({ state }) => state !== 'Expired' && state !== OVERDUE);
    const overdue = exceptions.filter(({ state }) => state === OVERDUE).length;
    const ending = live.filter(({ expiresAt }) => expiresAt && expiresAt < soon).length;
    figures.push({
      label: 'Unexpired exceptions',
      value: live.length,
      detail: `${ending} ending within ${SOON_DAYS} days${overdue > 0 ? `; ${overdue} more overdue` : ''}`,
    });
  }
  return [...figures, uncoveredFigure(coverage)];
}
