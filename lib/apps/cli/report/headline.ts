// A report in a few sentences and figures.
import { plural } from '../../../base/text.ts';
import { OVERDUE } from '../../../core/findings/inventory-rows.ts';
import { sumOf } from './counts.ts';
import { uncoveredFigure } from './coverage-tables.ts';
import type { Figure } from './presentation.ts';
import type { RankedImage } from './ranking.ts';
import type { Report } from './report.ts';
import { describeFixes } from './report-tables.ts';

const SOON_DAYS = 14;

type Failing = readonly { readonly objects: number }[] | undefined;

export interface Headline
  extends Pick<Report, 'images' | 'exceptions' | 'coverage' | 'generatedAt' | 'minSeverity' | 'exploited'> {
  readonly checks: Failing;
  readonly waivedChecks: Failing;
  readonly clusters: readonly { readonly auditedObjects: number | undefined }[];
}

export function summaryOf(report: Headline, waiversAt = '`ashore waivers list`'): string[] {
  const overdue = report.exceptions?.filter(({ state }) => state === OVERDUE).length;
  return [
    ...(report.images ? advice(report.images, report) : []),
    ...describeWaived(report, waiversAt),
    ...(overdue ? [`${plural(overdue, 'exception is', 'exceptions are')} overdue, still in force.`] : []),
  ];
}

function describeWaived({ images = [], waivedChecks = [] }: Headline, waiversAt: string): string[] {
  const findings = sumOf(images.flatMap(({ waived = {} }) => Object.values(waived)));
  const failures = sumOf(waivedChecks.map(({ objects }) => objects));
  const counts = [findings > 0 && plural(findings, 'finding'), failures > 0 && plural(failures, 'failed check')];
  return findings + failures > 0
    ? [`Waived, and not counted: ${counts.filter(Boolean).join(' and ')}. See ${waiversAt}.`]
    : [];
}

function advice([first]: readonly RankedImage[], { coverage }: Headline): string[] {
  if (!coverage.database) return ['No image has a result, so nothing is known of their flaws.'];
  if (!first?.priority && !first?.exploited?.length) return ['No result has a critical or high finding with a fix.'];
  const { image, fixable: { CRITICAL = 0, HIGH } = {}, workloads, clusters, fixFirst } = first;
  const known = first.exploited?.length ? `${first.exploited.length} known to be exploited, and ` : '';
  const counts = `${known}${CRITICAL} critical${HIGH === undefined ? '' : ` and ${HIGH} high`}`;
  return [
    `Fix ${image} first: ${counts} with a fix, in ${plural(workloads, 'workload')} across ${plural(clusters, 'cluster')}.`,
    ...(fixFirst.length > 0 ? [`Upgrade ${describeFixes(first)}.`] : []),
  ];
}

export function figuresOf({
  images,
  checks,
  exceptions,
  coverage,
  generatedAt,
  minSeverity,
  clusters,
  exploited,
}: Headline): Figure[] {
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
