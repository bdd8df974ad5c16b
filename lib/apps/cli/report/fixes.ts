import type { Feeds } from '../../../core/feeds/exploitation.ts';
import type { Finding, Severity } from '../../../core/findings/findings.ts';
import { upgradeFor } from '../../../core/findings/upgrade.ts';
import { type Advisory, advisoryOf, bySeverity } from './hits.ts';
import { idsOf } from './tally.ts';

/** A package to upgrade, with its worst fixable advisory. `fixedVersion` clears all its fixable advisories. */
export interface Fix extends Advisory {
  readonly package: string;
  readonly version: string;
  /** The files that hold it. */
  readonly paths: readonly string[];
  /** The advisories known to be exploited that the upgrade clears. */
  readonly clearsExploited: readonly string[];
}

const isSamePackage = (a: Finding, b: Finding): boolean =>
  a.pkgName === b.pkgName && a.installedVersion === b.installedVersion;

/**
 * The packages to upgrade: first those with an exploited advisory, and then by their worst one. An upgrade also clears
 * the findings that `levels` hides. Each is worked out only when it is asked for.
 */
export function* fixesOf(
  open: readonly Finding[],
  exploited: readonly Finding[],
  levels: readonly Severity[],
  feeds: Pick<Feeds, 'of'>,
): Generator<Fix> {
  const urgent = exploited.filter(({ fixedVersion }) => fixedVersion);
  const inUrgent = urgent.length > 0 ? open.filter((each) => urgent.some((one) => isSamePackage(one, each))) : [];
  const seen = new Set<Finding>();
  for (const among of [inUrgent, open]) {
    for (const level of levels) {
      const candidates = among
        .filter(({ severity, fixedVersion }) => severity === level && fixedVersion)
        .map((finding) => ({ finding, advisory: advisoryOf(finding, feeds) }))
        .sort((a, b) => bySeverity(a.advisory, b.advisory));
      for (const { finding: worst, advisory } of candidates) {
        if (seen.has(worst)) continue;
        const findings = open.filter((each) => isSamePackage(worst, each));
        for (const each of findings) seen.add(each);
        const fixedVersion = upgradeFor(findings);
        if (fixedVersion === undefined) continue;
        yield Object.assign(advisory, {
          package: worst.pkgName,
          version: worst.installedVersion,
          fixedVersion,
          paths: [...new Set(findings.flatMap(({ pkgPath }) => pkgPath ?? []))],
          clearsExploited: idsOf(urgent.filter((each) => isSamePackage(worst, each))),
        });
      }
    }
  }
}
