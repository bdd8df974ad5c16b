import { allChecksTable, checkTable, defaultRoleTable, waivedCheckTable } from './check-tables.ts';
import { levelsFrom } from './counts.ts';
import { auditGapTable, clusterTable, gapTable, unreadRows } from './coverage-tables.ts';
import { figuresOf, summaryOf } from './headline.ts';
import type { Facts } from './page/facts/facts.ts';
import type { Presentation } from './presentation.ts';
import type { Report } from './report.ts';
import { exceptionTable, imageTable } from './report-tables.ts';
import type { Section } from './sections.ts';
import { type Table, withRows } from './table.ts';

export function presentReport(
  report: Report,
  sections: readonly Section[],
  { allObjects = false, facts }: { readonly allObjects?: boolean | undefined; readonly facts?: Facts | undefined } = {},
): Presentation {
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
  const asked = sections.flatMap((section) => own[section]);

  return {
    data: report,
    title: 'Fleet report',
    summary: summaryOf(report),
    figures: figuresOf(report),
    page: facts ? { facts } : { tables: [] },
    tables: [...asked, ...(sections.includes('coverage') ? [clusters] : [])].map((table) => ({ table })),
    csv:
      sections[0] === 'checks'
        ? allChecksTable(report, allObjects)
        : csvOf(report, sections[0] ?? 'images', asked[0] as Table),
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
