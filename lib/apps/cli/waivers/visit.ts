// Goes through all of the fleet's findings, for the commands that ask what waivers do to them.

import type { Finding } from '../../../core/findings/findings.ts';
import type { FailureRow } from '../../../core/findings/inventory-rows.ts';
import type { ScanResult } from '../../../core/findings/results.ts';
import { IGNORED_CHECKS } from '../../../core/reports/audits/ignored-checks.ts';
import { readComponentScan } from '../../../core/reports/components.ts';
import type { Place, Waiver } from '../../../core/waivers/waiver.ts';
import type { Waivers } from '../../../core/waivers/waivers.ts';
import { auditCoverageOf, readAudits } from '../report/audit-coverage.ts';
import { type ClusterReader, inSteps, type Scope } from '../report/clusters.ts';
import { type Coverage, coverageOf, describeCoverage } from '../report/coverage.ts';
import { placeOfUse } from '../report/images.ts';
import { mapImages } from '../report/map-images.ts';
import { liveSelection } from '../report/selection.ts';

/** One finding in one place. */
export interface Seen {
  readonly id: string;
  readonly severity: string;
  /** The package, the file of a secret, or the object that fails a check. */
  readonly subject: string;
  /** The waivers that hide it. */
  readonly by: readonly Waiver[];
}

/** Something that has findings: a container's image, an audited object, or a cluster's own components. */
export interface Site {
  readonly reader: ClusterReader;
  /** Such as `shop Deployment/api`. */
  readonly name: string;
  /** Its findings, in the same order under any waivers. */
  under(waivers: Waivers): Seen[];
}

const nameOf = ({ namespace, workload }: Place): string =>
  workload ? `${namespace ? `${namespace} ` : ''}${workload.kind}/${workload.name}` : 'its own components';

function ofResult(
  reader: ClusterReader,
  result: Pick<ScanResult, 'findings' | 'dependants' | 'secrets'>,
  place: Place,
): Site {
  const { findings, secrets = [] } = result;
  const subjectOf = ({ pkgName, installedVersion }: Finding): string => `${pkgName} ${installedVersion}`;
  return {
    reader,
    name: nameOf(place),
    under(waivers) {
      const [flaws, leaks] = [waivers.vulnerabilities(result, place), waivers.secrets(secrets, place)].map(
        ({ waived }) => new Map(waived.map(({ at, by }) => [at, by])),
      );
      return [
        ...findings.map((each, at) => ({
          id: each.vulnerabilityID,
          severity: each.severity,
          subject: subjectOf(each),
          by: flaws?.get(at) ?? [],
        })),
        ...secrets.map(({ ruleID, severity, path }, at) => ({
          id: ruleID,
          severity,
          subject: path ?? "the image's configuration",
          by: leaks?.get(at) ?? [],
        })),
      ];
    },
  };
}

/** A check that its object's annotation hides stays hidden under any waivers. */
function ofFailure(reader: ClusterReader, row: FailureRow): Site {
  const { id, severity, kind, name, waiver } = row;
  const annotation = waiver?.source === IGNORED_CHECKS ? [{ ...waiver, ids: [id] }] : [];
  return {
    reader,
    name: nameOf(row),
    under: (waivers) => [{ id, severity, subject: `${kind}/${name}`, by: [...annotation, ...waivers.check(id, row)] }],
  };
}

export async function visitFleet(
  scope: Scope,
  readers: readonly ClusterReader[],
  visit: (site: Site) => void,
): Promise<Coverage> {
  const read = await inSteps(scope, 'clusters', readers, async (reader) => {
    const running = await reader.running();
    await reader.read('failures', (row) => visit(ofFailure(reader, row)), '*');
    const components = await readComponentScan(scope.backend.store, reader.name);
    if (components) visit(ofResult(reader, components, {}));
    return { running, audits: await readAudits(reader) };
  });
  const byName = new Map(readers.map((reader) => [reader.name, reader]));
  const images = await mapImages(
    scope,
    liveSelection(
      scope.backend.store,
      read.flatMap(({ running }) => running),
    ),
    (image, result) => {
      for (const use of image.uses) {
        const reader = byName.get(use.cluster);
        if (result && reader) visit(ofResult(reader, result, placeOfUse(use)));
      }
      return image;
    },
  );
  return coverageOf(scope, readers, { images, audits: auditCoverageOf(read.map(({ audits }) => audits)) });
}

/** What a reader must know to trust an answer about waivers. */
export function caveatsOf(coverage: Coverage, readers: readonly ClusterReader[], now: number): string[] {
  return [
    ...readers.flatMap(({ name, waiverNote }) => (waiverNote ? `No waiver holds in ${name}. ${waiverNote}` : [])),
    ...describeCoverage(coverage, now),
  ];
}
