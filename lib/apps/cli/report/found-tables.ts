import type { Severity, Waived } from '../../../core/findings/findings.ts';
import { PLACE_COLUMNS } from './coverage-tables.ts';
import type { CheckMatch } from './find.ts';
import { highestEpss, linkOf } from './hits.ts';
import type { ImageMatch, Match } from './search-images.ts';
import type { SecretMatch } from './secrets.ts';
import { type Cell, type Column, ifFilled, placeFacets, type Table, table, titleCase } from './table.ts';

export const ownerColumn = <Row extends { readonly owner?: string | undefined }>(rows: readonly Row[]): Column<Row> =>
  ifFilled(rows, { title: 'Owner', value: ({ owner }) => owner });

export function waiverColumn<Row extends { readonly waiver?: Waived | undefined }>(rows: readonly Row[]): Column<Row> {
  const value = ({ waiver }: Row): Cell =>
    waiver &&
    `waived${waiver.expiresAt ? ` until ${waiver.expiresAt.replace('T00:00:00Z', '')}` : ''}: ${waiver.reason}`;
  return ifFilled(rows, { title: 'Waiver', value, kind: 'reason' });
}

/** One flaw in three programs is three rows. */
export function byFile(matches: readonly Match[]): Match[] {
  return matches.flatMap((match) =>
    match.paths.length > 1 ? match.paths.map((path) => ({ ...match, paths: [path] })) : match,
  );
}

export function matchTable(matches: readonly Match[]): Table {
  const ids = ({ advisories }: Match): string[] => advisories.map(({ id }) => id);
  const brief = (match: Match): string => {
    const [first, ...more] = ids(match);
    if (!first) return match.state === 'scanned' ? 'none' : 'not known';
    return more.length > 0 ? `${first} +${more.length}` : first;
  };
  const fix = ({ advisories, fixedVersion }: Match): string | undefined => {
    if (advisories.length === 0) return undefined;
    const open = advisories.filter((advisory) => !advisory.fixedVersion).length;
    return !fixedVersion ? 'no fix yet' : open > 0 ? `${fixedVersion} (${open} unfixed)` : fixedVersion;
  };
  const shownIf = (isUseful: (match: Match) => boolean): Column<Match>['only'] =>
    matches.some(isUseful) ? ['table', 'html'] : [];
  return table<Match>({
    title: 'Matches',
    description: 'One row for each container, package and file.',
    empty: 'Nothing matched.',
    rows: matches,
    columns: [
      ...PLACE_COLUMNS,
      { title: 'Digest', value: (match) => match.digest, only: ['csv'] },
      { title: 'Platform', value: (match) => match.platform, only: ['csv'] },
      { title: 'Pods', value: (match) => match.pods, kind: 'number', only: ['csv'] },
      { title: 'Package', value: (match) => match.package, kind: 'name' },
      { title: 'Version', value: (match) => match.version },
      { title: 'Fixed in', value: fix, only: ['table', 'html'] },
      { title: 'Fixed in', value: (match) => match.fixedVersion, only: ['csv'] },
      {
        title: 'Upgrade to',
        value: (match) => match.upgradeTo,
        only: shownIf(({ upgradeTo, fixedVersion }) => upgradeTo !== fixedVersion),
      },
      { title: 'Severity', value: (match) => match.severity, kind: 'severity' },
      {
        title: 'Advisories',
        value: brief,
        kind: 'link',
        url: ({ advisories: [first] }) => first && linkOf(first).url,
        only: ['table', 'html'],
      },
      { title: 'File', value: ({ paths }) => paths[0], kind: 'name', only: shownIf(({ paths }) => paths.length > 0) },
      { title: 'Advisories', value: (match) => ids(match).join(' '), only: ['csv'] },
      { title: 'Paths', value: (match) => match.paths.join(' '), only: ['csv'] },
      { title: 'State', value: (match) => match.state, only: ['csv'] },
      { title: 'Upgrade to', value: (match) => match.upgradeTo, only: ['csv'] },
      { title: 'Findings', value: (match) => match.findings, only: ['csv'] },
      ifFilled(matches, {
        title: 'Exploited',
        value: ({ advisories }) => advisories.flatMap(({ id, exploited }) => (exploited ? id : [])).join(' '),
      }),
      ifFilled(matches, { title: 'EPSS', value: ({ advisories }) => highestEpss(advisories) }),
      ownerColumn(matches),
      waiverColumn(matches),
      ifFilled(matches, { title: 'First seen', value: ({ firstSeen }) => firstSeen?.replace(/\.\d+Z$/, 'Z') }),
    ],
    facets: (match) => placeFacets({ ...match, severity: match.severity ?? 'NONE' }),
    details: [
      {
        title: 'Advisories',
        columns: ['Id', 'Other ids', 'Severity', 'Fixed in', 'Title'],
        rows: ({ advisories }) =>
          advisories.map((each) => [
            linkOf(each),
            each.otherIDs?.join(', '),
            each.severity,
            each.fixedVersion,
            each.title,
          ]),
      },
      {
        title: 'Image',
        columns: ['Digest', 'Platform', 'Scan', 'Pods', 'Notes'],
        rows: (match) => [[match.digest, match.platform, match.state, match.pods, match.reason]],
      },
    ],
  });
}

export function imageMatchTable(matches: readonly ImageMatch[], levels: readonly Severity[]): Table {
  return table<ImageMatch>({
    title: 'Images',
    description: 'One row for each container that runs the image, with its findings.',
    empty: 'Nothing matched.',
    rows: matches,
    columns: [
      ...PLACE_COLUMNS,
      { title: 'Digest', value: (match) => match.digest || undefined, kind: 'digest' },
      { title: 'Platform', value: (match) => match.platform },
      { title: 'Pods', value: (match) => match.pods, kind: 'number' },
      { title: 'State', value: (match) => match.state, kind: 'state' },
      ...levels.map(
        (level): Column<ImageMatch> => ({
          title: titleCase(level),
          value: (match) => match.findings?.[level],
          kind: 'number',
        }),
      ),
      ifFilled(matches, { title: 'Waived', value: (match) => match.waivedFindings, kind: 'number' }),
      ifFilled(matches, { title: 'Exploited', value: (match) => match.exploited.join(' ') }),
      ownerColumn(matches),
    ],
    facets: (match) =>
      placeFacets({ ...match, severity: match.state === 'scanned' ? (match.severity ?? 'NONE') : undefined }),
  });
}

/** An image as a row of the matches' CSV file, with no package. */
export function imageMatchCells(match: ImageMatch): Record<string, Cell> {
  const { digest, platform, pods, severity, state, findings } = match;
  return {
    ...Object.fromEntries(PLACE_COLUMNS.map(({ title, value }) => [title, value(match)])),
    Digest: digest,
    Platform: platform,
    Pods: pods,
    Severity: severity,
    State: state,
    Findings: findings && Object.values(findings).reduce((sum, count) => sum + count),
    Exploited: match.exploited.join(' '),
    Owner: match.owner,
  };
}

export function secretMatchTable(matches: readonly SecretMatch[]): Table {
  return table<SecretMatch>({
    title: 'Secrets',
    description: 'One row for each secret in a container. Ashore keeps nothing of the secret itself.',
    empty: 'Nothing matched.',
    rows: matches,
    columns: [
      ...PLACE_COLUMNS,
      { title: 'Rule', value: (match) => match.ruleID },
      { title: 'Severity', value: (match) => match.severity, kind: 'severity' },
      { title: 'File', value: (match) => match.path, kind: 'name' },
      ownerColumn(matches),
      waiverColumn(matches),
    ],
    facets: placeFacets,
  });
}

export function checkMatchTable(matches: readonly CheckMatch[], heading: Pick<Table, 'title' | 'description'>): Table {
  return table<CheckMatch>({
    ...heading,
    empty: 'Nothing matched.',
    rows: matches,
    columns: [
      { title: 'Cluster', value: (match) => match.cluster },
      { title: 'Namespace', value: (match) => match.namespace },
      { title: 'Object', value: (match) => `${match.kind}/${match.name}`, kind: 'name' },
      { title: 'Check', value: (match) => match.id },
      { title: 'Severity', value: (match) => match.severity, kind: 'severity' },
      { title: 'Message', value: (match) => match.message || match.title },
      { title: 'Default role', value: (match) => String(match.isDefaultRole), only: ['csv'] },
      ownerColumn(matches),
      waiverColumn(matches),
    ],
    facets: placeFacets,
  });
}
