import { plural } from '../../../base/text.ts';
import { hasResult, STATES } from '../../../core/images/coverage.ts';
import type { AuditCoverage } from './audit-coverage.ts';
import { countBy, levelsFrom, sumOf } from './counts.ts';
import { auditGapTable, clusterTable, gapTable, uncoveredFigure } from './coverage-tables.ts';
import type { Found } from './find.ts';
import {
  byFile,
  checkMatchTable,
  imageMatchCells,
  imageMatchTable,
  matchTable,
  secretMatchTable,
} from './found-tables.ts';
import { reachOf, type Use } from './images.ts';
import type { Presentation } from './presentation.ts';
import { type Table, withRows } from './table.ts';

export function presentFound(found: Found): Presentation {
  const { query, coverage } = found;
  const subject = [query.term, query.version].filter(Boolean).join(' ');
  const { answer, matched, gaps, clusters, ...rest } = coverage.audits
    ? amongObjects(found, coverage.audits, subject)
    : amongContainers(found, subject);
  const filled = matched.filter(({ rows }) => rows.length > 0);
  return {
    ...rest,
    data: found,
    title: `Where is ${subject}?`,
    summary: answer.length > 0 ? [...answer, ...triageOf(found)] : absence(found, subject),
    page: { tables: [...(filled.length > 0 ? filled : matched.slice(0, 1)), clusters, gaps] },
    tables: [...filled.map((table) => ({ table, isWhole: true })), ...(gaps.rows.length > 0 ? [{ table: gaps }] : [])],
  };
}

interface Parts extends Pick<Presentation, 'figures' | 'csv'> {
  /** Empty when nothing is shown. */
  readonly answer: readonly string[];
  readonly matched: readonly Table[];
  readonly clusters: Table;
  readonly gaps: Table;
}

const imageCount = (uses: readonly Use[]): number =>
  new Set(uses.map(({ image, digest, platform }) => (digest || image) + platform)).size;

function whereOf(uses: readonly Use[]): string {
  const { workloads, clusters } = reachOf(uses);
  return `${plural(workloads, 'workload')} in ${plural(clusters, 'cluster')}`;
}

function amongContainers({ query, matches, images, secrets, coverage, minSeverity }: Found, subject: string): Parts {
  const levels = levelsFrom(minSeverity);
  const [rows, all] = [byFile(matches), [...matches, ...images, ...secrets]];
  const reach = reachOf(all);
  const byCluster = Map.groupBy(
    [...[...rows, ...secrets].filter(({ waiver }) => !waiver), ...images],
    ({ cluster }) => cluster,
  );
  const description =
    'Matches in each cluster, by their worst advisory. Those that have none, or are waived, are not counted.';
  const clusters = clusterTable(coverage, { description, levels }, ({ name, containers }) => {
    const severities = (byCluster.get(name) ?? []).flatMap(({ severity }) => severity ?? []);
    const searched = sumOf(STATES.filter(hasResult).map((state) => containers[state]));
    const shown = severities.filter((severity) => levels.includes(severity));
    return { counts: severities.length + searched > 0 ? countBy(levels, shown) : undefined };
  });
  const fixable = reachOf(matches.filter(({ fixedVersion }) => fixedVersion)).workloads;
  const files = new Set(
    matches.flatMap(({ digest, platform, paths }) => paths.map((path) => digest + platform + path)),
  );
  const inFiles = files.size > imageCount(matches) ? ` They hold it in ${plural(files.size, 'file')}.` : '';

  return {
    answer: [
      matches.length > 0 &&
        `${subject} is in ${plural(imageCount(matches), 'image')}, run by ${whereOf(matches)}.${inFiles}`,
      images.length > 0 && `${subject} names ${plural(imageCount(images), 'image')}, used by ${whereOf(images)}.`,
      secrets.length > 0 &&
        `${subject} finds secrets in ${plural(imageCount(secrets), 'image')}, run by ${whereOf(secrets)}.`,
    ].filter((line) => line !== false),
    figures: [
      { label: 'Workloads', value: reach.workloads, detail: `in ${plural(reach.clusters, 'cluster')}` },
      { label: 'Images', value: imageCount(all), detail: 'by digest and platform' },
      ...(matches.length > 0 || (images.length + secrets.length === 0 && !query.isSecret)
        ? [{ label: 'With a fix', value: fixable, detail: `of ${plural(reachOf(matches).workloads, 'workload')}` }]
        : []),
      uncoveredFigure(coverage),
    ],
    matched: [
      ...(query.isSecret ? [] : [matchTable(rows), imageMatchTable(images, levels)]),
      secretMatchTable(secrets),
    ],
    clusters,
    gaps: gapTable(coverage),
    csv:
      query.isSecret || (secrets.length > 0 && secrets.length === all.length)
        ? secretMatchTable(secrets)
        : withRows(matchTable(matches), images.map(imageMatchCells)),
  };
}

function amongObjects({ checks, coverage, minSeverity }: Found, audits: AuditCoverage, subject: string): Parts {
  const levels = levelsFrom(minSeverity);
  const { users = [], defaults = [] } = Object.groupBy(checks, (match) => (match.isDefaultRole ? 'defaults' : 'users'));
  const byCluster = Map.groupBy(checks, ({ cluster }) => cluster);
  const audited = new Set(audits.clusters.flatMap(({ name, current }) => (current ? name : [])));
  const clusters = clusterTable(coverage, { description: 'Failures in each cluster.', levels }, ({ name }) => {
    const severities = byCluster.get(name)?.flatMap(({ severity, waiver }) => (waiver ? [] : severity));
    return { counts: severities || audited.has(name) ? countBy(levels, severities ?? []) : undefined };
  });
  const objectsIn = (some: Found['checks']): number =>
    new Set(some.map(({ cluster, namespace, kind, name }) => `${cluster} ${namespace} ${kind} ${name}`)).size;
  const where = `in ${plural(byCluster.size, 'cluster')}`;
  const apart = defaults.length > 0 ? `, of which ${objectsIn(defaults)} are Kubernetes' default roles` : '';
  const heading = { title: 'Matches', description: 'One row for each object that fails the check.' };

  return {
    answer: checks.length > 0 ? [`${subject} fails on ${plural(objectsIn(checks), 'object')} ${where}${apart}.`] : [],
    figures: [{ label: 'Objects', value: objectsIn(checks), detail: where }, uncoveredFigure(coverage)],
    matched: [
      checkMatchTable(users, heading),
      checkMatchTable(defaults, { title: 'Default roles', description: 'Those that Kubernetes itself creates.' }),
    ],
    clusters,
    gaps: auditGapTable(audits),
    csv: checkMatchTable(checks, heading),
  };
}

function triageOf({ exploited, waived, worst }: Found): string[] {
  const rest = worst ? '' : ' None is open.';
  return [
    ...(exploited ? [`${plural(exploited, 'advisory is', 'advisories are')} known to be exploited.`] : []),
    ...(waived > 0 ? [`${plural(waived, 'finding is', 'findings are')} waived, and not counted.${rest}`] : []),
  ];
}

function absence({ coverage, worst, waived, minSeverity, similar, inconclusive }: Found, subject: string): string[] {
  if (worst || waived > 0)
    return [`${subject} was found, but only below ${minSeverity}. Leave out --severity to see where.`];
  const where = coverage.isComplete ? '' : ' in what could be searched, which is not everything';
  const but = coverage.isComplete ? ', but ' : '. Besides, ';
  return [
    `${subject} was not found${where}${inconclusive ? `${but}${inconclusive}` : '.'}`,
    ...(similar.length > 0 ? [`Similar packages that do run: ${similar.join(', ')}.`] : []),
  ];
}
