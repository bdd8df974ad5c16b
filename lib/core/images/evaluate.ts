import { clip } from '../../base/text.ts';
import { type Description, type Evaluation, evaluateImage, type Matched } from '../../clients/trivy/images.ts';
import type { ReconcileContext } from '../controller/cluster-context.ts';
import { dependantsOf } from '../findings/dependants.ts';
import { findingOf, unionOf } from '../findings/findings.ts';
import type { ImageId, ScanResult } from '../findings/results.ts';

const MAX_EXAMPLES = 5;
const MAX_NAME_LENGTH = 100;

export interface Matching {
  readonly databaseBuiltAt: string;
  /** Keep the advisories' descriptions and links. */
  readonly keepsDetails: boolean;
  readonly matched?: Matched;
}

/** Matches an image's description against the advisories. Its images, if there are several, give one result. */
export async function evaluate(
  { runtime: { trivy, now } }: ReconcileContext,
  { digest, platform }: ImageId,
  description: Description,
  { databaseBuiltAt, keepsDetails, matched }: Matching,
  signal: AbortSignal,
): Promise<ScanResult> {
  const evaluations = await evaluateImage(trivy, description, signal, matched);
  const findings = unionOf(evaluations.map(({ vulnerabilities }) => vulnerabilities.map(findingOf)));
  return {
    digest,
    platform,
    scannedAt: new Date(now()).toISOString(),
    databaseBuiltAt,
    trivyVersion: await trivy.version(signal),
    findings,
    dependants: dependantsOf(description.sbom, findings),
    basis: description.packageLists && 'packages',
    incomplete: description.incomplete,
    secrets: description.secrets,
    details: keepsDetails ? detailsOf(evaluations) : undefined,
    os: osOf(evaluations),
    unmatched: unmatchedOf(evaluations),
  };
}

function detailsOf(evaluations: readonly Evaluation[]): ScanResult['details'] {
  const all = evaluations.flatMap(({ vulnerabilities }) => vulnerabilities);
  return Object.fromEntries(
    all.map((found) => [found.VulnerabilityID, { description: found.Description, links: found.References }]),
  );
}

/** The image chooses these names, and they go into a scan's conditions. */
const short = (name: string): string => clip(name, MAX_NAME_LENGTH);

function osOf(evaluations: readonly Evaluation[]): ScanResult['os'] {
  // Trivy says `none` when it finds a package database and no OS.
  const systems = evaluations.flatMap(({ os }) => (os && os.Family !== 'none' ? os : []));
  const os = systems.find(({ EOSL }) => EOSL) ?? systems[0];
  return os && { family: short(os.Family), name: short(os.Name), eosl: os.EOSL || undefined };
}

function unmatchedOf(evaluations: readonly Evaluation[]): ScanResult['unmatched'] {
  const names = [...new Set(evaluations.flatMap(({ unmatched }) => unmatched))].sort();
  return names.length > 0 ? { count: names.length, examples: names.slice(0, MAX_EXAMPLES).map(short) } : undefined;
}
