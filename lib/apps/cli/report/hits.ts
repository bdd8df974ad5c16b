import { compareText, uniqueBy } from '../../../base/collections.ts';
import type { Exploitation, Feeds } from '../../../core/feeds/exploitation.ts';
import { type Finding, rankOf, type Severity, type Waived } from '../../../core/findings/findings.ts';
import type { Package } from '../../../core/findings/packages.ts';
import { upgradeFor } from '../../../core/findings/upgrade.ts';
import type { Judged } from '../../../core/waivers/waivers.ts';
import { worstOf } from './counts.ts';
import { narrowed } from './judgements.ts';
import { matchesName, matchesVersion, type Query } from './query.ts';

export interface Advisory extends Exploitation {
  readonly id: string;
  readonly otherIDs: readonly string[] | undefined;
  readonly severity: Severity;
  readonly fixedVersion: string | undefined;
  readonly title: string | undefined;
  readonly url: string | undefined;
}

/** One version of one package in an image. */
export interface Hit {
  readonly package: string;
  readonly version: string;
  readonly paths: readonly string[];
  /** The worst of its advisories. Absent when it has none. */
  readonly severity: Severity | undefined;
  /** The lowest version that clears those of `advisories` that have a fix. */
  readonly fixedVersion: string | undefined;
  /** The lowest version that clears every fixable advisory of the package, whether or not it was searched for. */
  readonly upgradeTo: string | undefined;
  /** One flaw in three files is three findings. */
  readonly findings: number;
  /** Those that are known to be exploited come first. */
  readonly advisories: readonly Advisory[];
  /** Waived advisories get a hit of their own for each waiver. */
  readonly waiver: Waived | undefined;
  /** The term names the package, which is there whether or not its advisories are waived. */
  readonly isByName: boolean;
}

export const packageOf = ({ pkgName, installedVersion }: Finding): string => `${pkgName} ${installedVersion}`;

function listedPackages(query: Query, packages: readonly Package[]): Map<string, Package[]> {
  const named = packages.filter((each) => namesPackage(query, each));
  return Map.groupBy(named, ({ name, version }) => `${name} ${version}`);
}

/** A term is tried as an id and as a package's name, since ids have no one form. */
export function namesFinding(
  query: Query,
  { vulnerabilityID, otherIDs = [], pkgName, installedVersion }: Finding,
): boolean {
  return matchesName(query, vulnerabilityID, ...otherIDs, pkgName) && matchesVersion(query, installedVersion);
}

export function namesPackage(query: Query, { name, version, aliases }: Package): boolean {
  return matchesName(query, name, ...aliases) && matchesVersion(query, version);
}

/** It also takes the findings of a package that is named by an alias. */
export function findingMatcher(query: Query, packages: readonly Package[]): (finding: Finding) => boolean {
  const listed = listedPackages(query, packages);
  return (finding) => namesFinding(query, finding) || (listed.size > 0 && listed.has(packageOf(finding)));
}

export function hitsIn(
  query: Query,
  judged: Judged<Finding>,
  packages: readonly Package[],
  feeds: Pick<Feeds, 'of'>,
): Hit[] {
  const listed = listedPackages(query, packages);
  const { open, waived } = narrowed(judged, findingMatcher(query, packages));
  const found = Map.groupBy([...open.map((finding) => ({ finding, waiver: undefined })), ...waived], ({ finding }) =>
    packageOf(finding),
  );
  if (found.size + listed.size === 0) return [];
  const byPackage = Map.groupBy([...judged.open, ...judged.waived.map(({ finding }) => finding)], packageOf);

  return [...new Set([...listed.keys(), ...found.keys()])].flatMap((key) => {
    const [copies = [], own = []] = [listed.get(key), found.get(key)];
    const name = copies[0]?.name ?? own[0]?.finding.pkgName ?? '';
    const byWaiver = Map.groupBy(own, ({ waiver }) => JSON.stringify(waiver));
    return (own.length > 0 ? [...byWaiver.values()] : [[]]).map((same): Hit => {
      const findings = same.map(({ finding }) => finding);
      const advisories = uniqueBy(
        findings.map((finding) => advisoryOf(finding, feeds)),
        ({ id }) => id,
      ).sort(byUrgency);
      // A waiver may hold for only some of the files.
      const others = byWaiver.size > 1 ? [] : copies.flatMap(({ paths }) => paths);
      return {
        package: name,
        version: copies[0]?.version ?? own[0]?.finding.installedVersion ?? '',
        paths: [...new Set([...others, ...findings.flatMap(({ pkgPath }) => pkgPath ?? [])])].sort(),
        severity: worstOf(advisories.map(({ severity }) => severity)),
        fixedVersion: upgradeFor(findings),
        upgradeTo: upgradeFor(byPackage.get(key) ?? []),
        findings: findings.length,
        advisories,
        waiver: same[0]?.waiver,
        isByName: copies.length > 0 || matchesName(query, name),
      };
    });
  });
}

export function advisoryOf(finding: Finding, feeds: Pick<Feeds, 'of'>): Advisory {
  const { vulnerabilityID, otherIDs, severity, fixedVersion, title, primaryURL } = finding;
  return { id: vulnerabilityID, otherIDs, severity, fixedVersion, title, url: primaryURL, ...feeds.of(finding) };
}

/** EPSS breaks ties. An advisory that it does not know comes after those that it does. */
export function bySeverity(a: Advisory, b: Advisory): number {
  return rankOf(b.severity) - rankOf(a.severity) || (b.epss ?? -1) - (a.epss ?? -1) || compareText(a.id, b.id);
}

export function byUrgency(a: Advisory, b: Advisory): number {
  return Number(!!b.exploited) - Number(!!a.exploited) || bySeverity(a, b);
}

export function highestEpss(advisories: readonly Exploitation[]): number | undefined {
  const highest = advisories.reduce((most, { epss = -1 }) => Math.max(most, epss), -1);
  return highest < 0 ? undefined : highest;
}

/** An advisory that names no page of its own gets its issuer's, if that is known. */
export function linkOf({ id, url }: Pick<Advisory, 'id' | 'url'>): { text: string; url: string | undefined } {
  const page = /^CVE-\d+-\d+$/.test(id)
    ? `https://www.cve.org/CVERecord?id=${id}`
    : /^GHSA(-\w{4}){3}$/.test(id)
      ? `https://github.com/advisories/${id}`
      : undefined;
  return { text: id, url: url?.startsWith('https://') ? url : page };
}
