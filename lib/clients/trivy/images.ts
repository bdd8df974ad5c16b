import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { unionBy } from '../../base/collections.ts';
import { candidatesOf, type Pull } from './image-index.ts';
import { type ImageReport, isOfOs, type TrivyOs, type TrivyVulnerability, vulnerabilitiesOf } from './image-report.ts';
import { writeLogin } from './login.ts';
import { matchingDocument, restore } from './matching-document.ts';
import { mergeLists } from './merged-lists.ts';
import { type PackageList, packageListOf, unmatchedIn } from './package-list.ts';
import { StalledError, TrivyError } from './runner.ts';
import { type ExposedSecret, separateSecrets } from './secrets.ts';
import type { Trivy } from './trivy.ts';

/** A CycloneDX document. */
export type Sbom = Readonly<Record<string, unknown>>;

/** What is kept of an image, so that it can be matched against later advisories without a pull. */
export interface Description {
  /** For people and other tools. It lacks some facts that matching needs. */
  readonly sbom: Sbom;
  /** One for each image that the node may run. A description that an earlier release stored has none. */
  readonly packageLists?: readonly PackageList[] | undefined;
  /** Why matching it may miss findings. */
  readonly incomplete?: string | undefined;
  /** Absent when the image has not been searched for secrets. */
  readonly secrets?: readonly ExposedSecret[] | undefined;
}

export interface Pulled extends Description {
  /** What `trivy image` itself found. */
  readonly vulnerabilities: readonly TrivyVulnerability[];
}

/** One image, matched against the database. */
export interface Evaluation {
  readonly vulnerabilities: readonly TrivyVulnerability[];
  readonly os: TrivyOs | undefined;
  /** The names of the packages that no advisory could match. */
  readonly unmatched: readonly string[];
}

/** Trivy exited successfully, but its output cannot be used. */
export class OutputError extends Error {
  override readonly name = 'OutputError';
}

const MAX_OUTPUT_MIB = 256;
const MAX_CANDIDATES = 16;
const OUTPUT = 'output.json';
const WITH_SECRETS = ['vuln,secret', '--image-config-scanners', 'secret'];
const INDEX_UNREAD =
  "This result may be incomplete: the image's manifest could not be read, so the node may run another variant of it.";
const TOO_MANY = `This result may be incomplete: the index has over ${MAX_CANDIDATES} images for this platform, and only the first ${MAX_CANDIDATES} were scanned.`;

/** Pulls each image that a node of the platform may run, and lists its packages and, if asked, its secrets. */
export async function describeImage(trivy: Trivy, pull: Pull, signal: AbortSignal): Promise<Pulled> {
  const { reference } = pull;
  const timeout = AbortSignal.timeout(trivy.progressTimeoutMs);
  const candidates = await candidatesOf(pull, AbortSignal.any([signal, timeout])).catch(() => {
    if (timeout.aborted) throw new StalledError(trivy.progressTimeoutMs);
    // Trivy meets the same refusal or outage next, and the advice for a failed pull is keyed by its messages.
    return undefined;
  });
  const references = (candidates ?? [])
    .slice(0, MAX_CANDIDATES)
    .map((digest) => reference.replace(/@.*/, `@${digest}`));
  const reports: ImageReport[] = [];
  const packageLists: PackageList[] = [];
  const secretLists: ExposedSecret[][] = [];
  for (const each of references.length > 0 ? references : [reference]) {
    const { report: whole, log } = await reportOf(trivy, { ...pull, reference: each }, signal);
    const { report, secrets } = separateSecrets(each, whole);
    secretLists.push(secrets);
    reports.push(report);
    packageLists.push(packageListOf(each, report, log));
  }
  return {
    sbom: await sbomOf(trivy, reference, reports, signal),
    packageLists,
    incomplete: candidates ? (candidates.length > MAX_CANDIDATES ? TOO_MANY : undefined) : INDEX_UNREAD,
    secrets: pull.findsSecrets ? unionBy(secretLists, (secret) => JSON.stringify(secret)) : undefined,
    vulnerabilities: reports.flatMap(vulnerabilitiesOf),
  };
}

function reportOf(
  trivy: Trivy,
  { reference, platform, login, ca, findsSecrets }: Pull,
  signal: AbortSignal,
): Promise<{ report: ImageReport; log: string }> {
  return trivy.inPrivateDir(async (dir) => {
    const access = await writeLogin(dir, reference.slice(0, reference.indexOf('/')), { login, ca });
    // The default image source would try the machine's container runtimes first.
    const source = ['--image-src', 'remote', '--platform', platform.split('/', 2).join('/')];
    const format = ['--list-all-pkgs', '--format', 'json', '--output', OUTPUT];
    async function scan(...scanners: string[]): Promise<{ report: ImageReport; log: string }> {
      const args = ['image', ...source, ...access, '--offline-scan', ...format, ...scanners, '--', reference];
      const { stderr } = await trivy.database.run({ args, dir, signal });
      return { report: await readOutput<ImageReport>(dir), log: stderr };
    }

    // Without the vulnerability scanner, the report leaves out JARs. With it, it leaves out the packages of an OS that
    // has no advisories, and those take a second pull.
    const { report, log } = await scan('--scanners', ...(findsSecrets ? WITH_SECRETS : ['vuln']));
    const { Metadata, Results = [] } = report;
    if (!Metadata?.OS || Results.some(isOfOs)) return { report, log };
    const ofOs = (await scan('--scanners', 'license', '--pkg-types', 'os')).report.Results?.filter(isOfOs) ?? [];
    return { report: { ...report, Results: [...ofOs, ...Results] }, log };
  });
}

/** One SBOM with the packages of all the reports, under the name that the node knows. */
function sbomOf(trivy: Trivy, reference: string, reports: readonly ImageReport[], signal: AbortSignal): Promise<Sbom> {
  const merged = {
    ...reports[0],
    ArtifactName: reference,
    Metadata: { ...reports[0]?.Metadata, RepoDigests: [reference], Reference: reference },
    Results: reports.flatMap(({ Results = [] }) => Results.map((result) => ({ ...result, Vulnerabilities: [] }))),
  };
  return trivy.inPrivateDir(async (dir) => {
    await writeFile(join(dir, 'report.json'), JSON.stringify(merged));
    await trivy.run({ args: ['convert', '--format', 'cyclonedx', '--output', OUTPUT, 'report.json'], dir, signal });
    return readOutput<Sbom>(dir);
  });
}

/** The reports of lists that were matched beforehand. */
export type Matched = ReadonlyMap<PackageList, ImageReport>;

/** Matches what it can of many images in a few runs. If a run fails, `evaluateImage` finds the image that is to blame. */
export async function matchTogether(
  trivy: Trivy,
  descriptions: readonly Description[],
  signal: AbortSignal,
): Promise<Matched> {
  const matched = new Map<PackageList, ImageReport>();
  await pLimit(2).map(mergeLists(descriptions.flatMap(({ packageLists = [] }) => packageLists)), async (merged) => {
    try {
      const reports = merged.split(await evaluateSbom(trivy, matchingDocument(merged.list), signal));
      for (const [at, list] of merged.members.entries()) matched.set(list, reports[at] as ImageReport);
    } catch (error) {
      if (!(error instanceof TrivyError || error instanceof OutputError)) throw error;
    }
  });
  return matched;
}

/** Matches each of a description's images against the database in the cache. No registry is asked. */
export async function evaluateImage(
  trivy: Trivy,
  { sbom, packageLists }: Description,
  signal: AbortSignal,
  matched?: Matched,
): Promise<Evaluation[]> {
  if (!packageLists) {
    const report = await evaluateSbom(trivy, sbom, signal);
    return [{ vulnerabilities: vulnerabilitiesOf(report), os: report.Metadata?.OS, unmatched: [] }];
  }
  const evaluations: Evaluation[] = [];
  for (const list of packageLists) {
    const report = matched?.get(list) ?? (await evaluateSbom(trivy, matchingDocument(list), signal));
    evaluations.push({
      vulnerabilities: restore(list, report),
      os: list.os && { ...list.os, EOSL: await isPastEnd(trivy, list, report, signal) },
      unmatched: unmatchedIn(list, report).map(({ Name = '' }) => Name),
    });
  }
  return evaluations;
}

/** Trivy judges this by the OS's own version, also where another release's advisories were matched. */
async function isPastEnd(trivy: Trivy, list: PackageList, report: ImageReport, signal: AbortSignal): Promise<boolean> {
  const isOwnRelease = !list.repository || `${list.os?.Name}.`.startsWith(`${list.repository}.`);
  const own = { ...list, repository: undefined, results: list.results.filter(isOfOs) };
  const { Metadata } = isOwnRelease ? report : await evaluateSbom(trivy, matchingDocument(own), signal);
  return Metadata?.OS?.EOSL ?? false;
}

export function evaluateSbom(trivy: Trivy, sbom: Sbom, signal: AbortSignal): Promise<ImageReport> {
  return trivy.inPrivateDir(async (dir) => {
    await writeFile(join(dir, 'sbom.json'), JSON.stringify(sbom));
    const format = ['--scanners', 'vuln', '--list-all-pkgs=false', '--format', 'json', '--output', OUTPUT];
    await trivy.database.run({ args: ['sbom', '--offline-scan', ...format, 'sbom.json'], dir, signal });
    return readOutput<ImageReport>(dir);
  });
}

async function readOutput<T>(dir: string): Promise<T> {
  const file = join(dir, OUTPUT);
  const size = await stat(file).then(
    (stats) => stats.size,
    () => 0,
  );
  if (size > MAX_OUTPUT_MIB * 2 ** 20)
    throw new OutputError(`Trivy's output is over the limit of ${MAX_OUTPUT_MIB} MiB`);
  try {
    return JSON.parse(await readFile(file, 'utf8'));
  } catch {
    // The parser's message would quote the output, which may hold secrets.
    throw new OutputError("Trivy's output is not valid JSON");
  }
}
