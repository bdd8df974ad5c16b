// The tables that open under several kinds of row.

import { spellCheckId } from '../../../../../core/findings/check-id.ts';
import type { Finding } from '../../../../../core/findings/findings.ts';
import { type Fix, fixesOf } from '../../fixes.ts';
import { advisoryOf, byUrgency, linkOf, packageOf } from '../../hits.ts';
import type { Use } from '../../images.ts';
import { acrossPlaces } from '../../judgements.ts';
import type { Detail } from '../../table.ts';
import type { FailureFacts } from '../facts/facts.ts';
import type { Container, Part } from '../model/part.ts';

export function placesDetail<Row>(title: string, usesOf: (row: Row) => readonly Use[]): Detail<Row> {
  return {
    title,
    columns: ['Cluster', 'Namespace', 'Workload', 'Container', 'Image', 'Owner', 'Pods', 'Scan'],
    rows: (row) =>
      usesOf(row).map((use) => [
        use.cluster,
        use.namespace,
        `${use.kind}/${use.workload}`,
        use.container,
        use.image,
        use.owner,
        use.pods,
        use.state,
      ]),
  };
}

export function failuresDetail<Row>(title: string, failuresOf: (row: Row) => readonly FailureFacts[]): Detail<Row> {
  return {
    title,
    columns: ['Check', 'Severity', 'Cluster', 'Namespace', 'Object', 'Message', 'Remedy'],
    rows: (row) =>
      failuresOf(row).map((each) => [
        checkLink(each.id),
        each.severity,
        each.cluster,
        each.namespace,
        `${each.kind}/${each.name}`,
        each.message || each.title,
        each.remediation,
      ]),
  };
}

/** Only a built-in check has a page. */
export function checkLink(id: string): { readonly text: string; readonly url: string | undefined } {
  const name = spellCheckId(id, 'AVD-KSV-0017');
  return {
    text: id,
    url: /^AVD-K[SC]V-\d+$/.test(name) ? `https://avd.aquasec.com/misconfig/${name.toLowerCase()}` : undefined,
  };
}

/** The packages with a finding that the search leaves. Each upgrade clears the package's other findings too. */
export function fixesFor({ fleet, levels }: Part, containers: readonly Container[]): Generator<Fix> {
  const shown = new Set(openIn(containers).map(packageOf));
  const open = acrossPlaces(containers.flatMap(({ use }) => use.judged ?? [])).open.filter((each) =>
    shown.has(packageOf(each)),
  );
  return fixesOf(open, fleet.tallyOf(open).exploited, levels, fleet.feeds);
}

const openIn = (containers: readonly Container[]): readonly Finding[] =>
  acrossPlaces(containers.flatMap(({ judged }) => judged ?? [])).open;

/** What to upgrade in some containers, and why. */
export function findingDetails<Row>(part: Part, containersOf: (row: Row) => readonly Container[]): Detail<Row>[] {
  return [
    {
      title: 'What to upgrade',
      columns: ['Package', 'Version', 'Upgrade to', 'Severity', 'Worst advisory', 'Title', 'Files'],
      rows: (row) =>
        Array.from(fixesFor(part, containersOf(row)), (fix) => [
          fix.package,
          fix.version,
          fix.fixedVersion,
          fix.severity,
          linkOf(fix),
          fix.title,
          fix.paths.join(', ') || undefined,
        ]),
    },
    {
      title: 'Findings',
      columns: ['Advisory', 'Severity', 'Exploited', 'Package', 'Version', 'Fixed in', 'File'],
      rows: (row) =>
        openIn(containersOf(row))
          .map((finding) => ({ finding, advisory: advisoryOf(finding, part.fleet.feeds) }))
          .filter(({ advisory }) => advisory.exploited || part.isSevere(advisory))
          .sort((a, b) => byUrgency(a.advisory, b.advisory))
          .map(({ finding, advisory }) => [
            linkOf(advisory),
            advisory.severity,
            advisory.exploited && 'yes',
            finding.pkgName,
            finding.installedVersion,
            finding.fixedVersion ?? 'no fix yet',
            finding.pkgPath,
          ]),
    },
  ];
}
