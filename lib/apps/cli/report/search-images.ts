// The part of `ashore find` that reads images.

import { remember } from '../../../base/collections.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import type { Finding, Severity } from '../../../core/findings/findings.ts';
import { hasResult, type ScanCoverage } from '../../../core/images/coverage.ts';
import { type Judged, Waivers } from '../../../core/waivers/waivers.ts';
import { type ClusterReader, inSteps, type Scope, selectRunning } from './clusters.ts';
import { type Counts, countBy, WORST_FIRST, worstOf } from './counts.ts';
import type { Export } from './exports/export.ts';
import { ofFindings } from './exports/occurrences.ts';
import { findingMatcher, type Hit, hitsIn } from './hits.ts';
import type { Image, Use } from './images.ts';
import { narrowed } from './judgements.ts';
import { mapImages } from './map-images.ts';
import { type Query, resemblesName } from './query.ts';
import { imageNamesLike, matchesImage } from './query-image.ts';
import { type SecretMatch, secretMatches, secretsIn } from './secrets.ts';
import type { Selection } from './selection.ts';
import { idsOf } from './tally.ts';

export interface Match extends Use, Hit {
  /** When the oldest of its advisories was first seen in this container. Only the index knows it. */
  readonly firstSeen?: string | undefined;
}

/** A container that runs the image which was asked for. */
export interface ImageMatch extends Use {
  /** Its worst finding that is not waived. */
  readonly severity: Severity | undefined;
  /** Absent when the store has no result. */
  readonly findings: Counts<Severity> | undefined;
  /** Its advisories that are known to be exploited, and are not waived. */
  readonly exploited: readonly string[];
}

export interface InImages {
  readonly matches: readonly Match[];
  readonly images: readonly ImageMatch[];
  readonly secrets: readonly SecretMatch[];
  readonly similar: readonly string[];
  readonly searched?: readonly Image[];
  readonly unlisted?: Selection['unlisted'];
}

const MAX_SIMILAR = 10;
const NO_RESULT: Judged<Finding> = { open: [], waived: [] };
const NO_SBOM = 'Its SBOM is missing from the store, or cannot be read.';
const NO_SEARCH = 'It has not been searched for secrets. That needs ExposedSecretReport in reports.kinds.';

/** Without `feeds`, only secrets are searched for. */
export async function searchImages(
  scope: Scope,
  readers: readonly ClusterReader[],
  query: Query,
  { feeds, exported }: { readonly feeds: Feeds | undefined; readonly exported: Export | undefined },
): Promise<InImages> {
  const running = await inSteps(scope, 'clusters', readers, (reader) => reader.running());
  const selection = await selectRunning(scope, readers, running.flat(), query);
  const waivers = new Map(readers.map((reader) => [reader.name, reader.waivers]));
  const similar = new Set<string>();
  const noteSimilar = (packages: readonly { name: string; version: string }[] = []): void => {
    for (const { name, version } of packages) if (resemblesName(query, name)) similar.add(`${name} ${version}`);
  };

  const all = await mapImages(scope, selection, async (found, result, judged) => {
    const leaks = secretsIn(query, result);
    const secrets = found.uses.flatMap((use) =>
      secretMatches(leaks, use, waivers.get(use.cluster) ?? new Waivers([], 0)),
    );
    if (!feeds)
      return { image: result?.secrets ? found : unsearched(found, NO_SEARCH), matches: [], images: [], secrets };

    const needsSbom = !query.isAdvisory && found.digest !== '';
    const listed = needsSbom ? await selection.packagesOf(found) : undefined;
    const packages = listed ?? [];
    // Without its SBOM an image's findings can still be searched, but its other packages cannot.
    const image = needsSbom && !listed ? unsearched(found, NO_SBOM) : found;
    noteSimilar(packages);
    for (const use of image.uses) if (imageNamesLike(query, use).length > 0) similar.add(use.image);

    const hits = new Map<Judged<Finding>, Hit[]>();
    const [matches, images]: [Match[], ImageMatch[]] = [[], []];
    const isNamed = findingMatcher(query, packages);
    for (const [at, use] of image.uses.entries()) {
      const judgement = judged.get(found.uses[at] as Use) ?? NO_RESULT;
      for (const hit of remember(hits, judgement, () => hitsIn(query, judgement, packages, feeds)))
        if (!scope.onlyFixable || hit.findings > 0)
          matches.push({ ...use, ...hit, firstSeen: firstSeenOf(selection, use, hit) });
      const isWanted = matchesImage(query, use);
      if (isWanted) images.push({ ...use, ...totalsOf(result && judgement.open, feeds) });
      exported?.add(ofFindings(use, isWanted ? judgement : narrowed(judgement, isNamed), feeds));
    }
    return { image, matches, images, secrets };
  });
  const isFound = all.some(({ matches, images, secrets }) => matches.length + images.length + secrets.length > 0);
  if (!isFound) noteSimilar(await selection.similar?.());
  return {
    unlisted: selection.unlisted,
    searched: all.map(({ image }) => image),
    matches: all.flatMap(({ matches }) => matches),
    images: all.flatMap(({ images }) => images),
    secrets: all.flatMap(({ secrets }) => secrets),
    similar: [...similar].sort().slice(0, MAX_SIMILAR),
  };
}

function firstSeenOf({ firstSeen }: Selection, use: Use, hit: Hit): string | undefined {
  const times = hit.advisories.flatMap(({ id }) => firstSeen?.(use, { advisory: id, package: hit.package }) ?? []);
  return times.length > 0 ? new Date(times.reduce((a, b) => Math.min(a, b))).toISOString() : undefined;
}

function totalsOf(open: readonly Finding[] | undefined, feeds: Feeds): Omit<ImageMatch, keyof Use> {
  const severities = open?.map(({ severity }) => severity);
  return {
    severity: worstOf(severities ?? []),
    findings: severities && countBy(WORST_FIRST, severities),
    exploited: idsOf((open ?? []).filter((finding) => feeds.of(finding).exploited)),
  };
}

/** Marks an image whose result does not hold what is searched for. */
function unsearched(image: Image, reason: string): Image {
  const lower = <T extends ScanCoverage>(it: T): T =>
    hasResult(it.state) ? { ...it, state: 'unscanned', reason } : it;
  return { ...lower(image), uses: image.uses.map(lower) };
}
