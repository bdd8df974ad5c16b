// The sentences and figures above the tables.

import { plural } from '../../../../../base/text.ts';
import type { Figure } from '../../presentation.ts';
import { isOtherId } from '../../query.ts';
import { andAbove } from '../../table.ts';
import type { Doubts } from '../model/coverage.ts';
import { type Container, imageAt, isShown, type Part } from '../model/part.ts';

/** Zero is shown only where nothing is missing. */
export function withDoubts(figures: readonly Figure[], doubts: Doubts): Figure[] {
  const byLabel: Readonly<Record<string, string | undefined>> = {
    'Known exploited': doubts.findings,
    'Fixable critical': doubts.findings,
    'Fixable high': doubts.findings,
    'Failed checks': doubts.checks,
    'Unexpired exceptions': doubts.exceptions,
    'Not covered': doubts.containers,
  };
  return figures.map((figure) => {
    const doubt = byLabel[figure.label];
    return doubt && !figure.value
      ? { ...figure, value: undefined, detail: figure.value === 0 ? `None was found. ${doubt}` : doubt }
      : figure;
  });
}

export function describeSearch(
  part: Part,
  containers: readonly Container[],
  others: number,
  { findings, checks }: Doubts,
): string[] {
  const { fleet, filters, minSeverity, search } = part;
  const [text, query] = [`"${filters.q.trim()}"`, search?.query];
  const shown = containers.filter((each) => isShown(part, each)).map(({ use }) => use);
  const [failures, secrets] = [part.failures.filter(part.isSevere), part.secrets.filter(part.isSevere)];
  const hidden =
    containers.length + part.failures.length + part.secrets.length - shown.length - failures.length - secrets.length;
  const distinct = (key: 'imageAt' | 'workloadAt' | 'cluster'): number => new Set(shown.map((use) => use[key])).size;
  const found = [
    shown.length > 0 &&
      `${plural(distinct('imageAt'), 'image')}, in ${plural(distinct('workloadAt'), 'workload')} across ${plural(distinct('cluster'), 'cluster')}`,
    failures.length > 0 && plural(failures.length, 'failed check'),
    secrets.length > 0 && plural(secrets.length, 'secret'),
    others > 0 && plural(others, 'exception'),
  ].filter(Boolean);
  const unlisted =
    query?.isAdvisory || query?.isCheck
      ? 0
      : part.placed.filter(([use]) => use?.judged && !imageAt(fleet, use).packages).length;
  const left = (['images', 'checks'] as const).filter((section) => !fleet.sections.includes(section));
  const isNone = found.length === 0 && hidden === 0;
  const lines = [
    found.length > 0 && `${text} matches ${found.join('; ')}. The numbers below count what matches.`,
    hidden > 0 &&
      `${plural(hidden, 'match is', 'matches are')} hidden, because the severity filter is ${andAbove(minSeverity).toLowerCase()}.`,
    isNone && `Nothing that was read matches ${text}.`,
    isNone && !query?.isCheck && findings,
    isNone && !query?.isAdvisory && checks,
    isNone &&
      query &&
      isOtherId(query) &&
      !query.isCheck &&
      'That proves nothing: Trivy files an advisory under its CVE id where it has one.',
    left.length > 0
      ? `This page does not hold ${left.join(' or ')}.`
      : unlisted > 0 &&
        `${plural(unlisted, 'image has', 'images have')} no SBOM, so a package with no advisory may be missed.`,
  ];
  return lines.filter((line) => typeof line === 'string');
}
