import { compareText, remember } from '../../../base/collections.ts';
import { messageOf } from '../../../base/errors.ts';
import { type Caveat, caveatsOf } from '../../../core/findings/caveats.ts';
import type { Finding } from '../../../core/findings/findings.ts';
import type { ImageId, OperatingSystem, ScanResult } from '../../../core/findings/results.ts';
import { imageNameOf, type ScanCoverage, STATES, scanCoverageOf } from '../../../core/images/coverage.ts';
import type { Place, PlacedImage } from '../../../core/waivers/waiver.ts';
import type { Judged } from '../../../core/waivers/waivers.ts';
import { inSteps, type Scope } from './clusters.ts';
import type { Running, Selection } from './selection.ts';

/** A place where an image runs. */
export interface Use extends ScanCoverage, ImageId {
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly workload: string;
  readonly container: string;
  /** The repository, with the tag if the pod names one. */
  readonly image: string;
  /** The image as the pods' specs name it. */
  readonly specImages: readonly string[] | undefined;
  /** 0 for a container that only a workload's template names. */
  readonly pods: number;
  readonly owner: string | undefined;
  /** How many of the image's findings are waived here. Absent when none is. */
  readonly waivedFindings: number | undefined;
}

/** One digest on one platform, under any of its names. Its state is the best state among its uses. */
export interface Image extends ScanCoverage, ImageId {
  readonly image: string;
  readonly scannedAt: string | undefined;
  readonly databaseBuiltAt: string | undefined;
  readonly os: OperatingSystem | undefined;
  /** Why it may have flaws that its result does not list. */
  readonly caveats: readonly Caveat[];
  readonly uses: readonly Use[];
}

/** An image's findings in each place. Places where the same ones are waived share one object. Empty without a result. */
export type Judgements = ReadonlyMap<Use, Judged<Finding>>;

/** Loads each distinct image's result once. Only what `summarise` keeps of it stays in memory. */
export function mapImages<T>(
  scope: Scope,
  { running, resultOf }: Pick<Selection, 'running' | 'resultOf'>,
  summarise: (image: Image, result: ScanResult | undefined, judged: Judgements) => T | Promise<T>,
): Promise<T[]> {
  const groups = Map.groupBy(
    running,
    ({ digest, repository, tag, platform }) => `${digest || `${repository}:${tag}`} ${platform}`,
  );
  return inSteps(scope, 'images', [...groups.values()], async (rows) => {
    const [first] = rows as [Running];
    let unreadable: ScanCoverage | undefined;
    const result = await (first.digest ? resultOf(first) : undefined)?.catch((error: unknown) => {
      unreadable = { state: 'unscanned', reason: `Its result cannot be read: ${messageOf(error)}` };
      return undefined;
    });
    const judge = result && judgeOf(result, scope);
    const judged = new Map<Use, Judged<Finding>>();
    const uses = rows
      .map((row) => {
        const judgement = judge?.(row);
        const use = useOf(row, unreadable ?? scanCoverageOf(row, result, scope), judgement?.waived.length || undefined);
        if (judgement) judged.set(use, judgement);
        return use;
      })
      .sort(byPlace);
    const best = uses.reduce((a, b) => (STATES.indexOf(b.state) < STATES.indexOf(a.state) ? b : a));
    const { image, digest, platform, state, reason } = best;
    const times = { scannedAt: result?.scannedAt, databaseBuiltAt: result?.databaseBuiltAt };
    const about = { os: result?.os, caveats: result ? caveatsOf(result) : [] };
    return summarise({ image, digest, platform, state, reason, ...times, ...about, uses }, result, judged);
  });
}

function judgeOf(result: ScanResult, { onlyFixable }: Scope): (row: Running) => Judged<Finding> {
  const findings = onlyFixable ? result.findings.filter(({ fixedVersion }) => fixedVersion) : result.findings;
  const distinct = new Map<string, Judged<Finding>>();
  return (row) => {
    const place = { namespace: row.namespace, workload: { kind: row.kind, name: row.workload }, image: row };
    const judged = row.waivers.vulnerabilities({ dependants: result.dependants, findings }, place);
    return remember(distinct, JSON.stringify(judged.waived.map(({ at, waiver }) => [at, waiver])), () => judged);
  };
}

function useOf(row: Running, scanCoverage: ScanCoverage, waivedFindings: number | undefined): Use {
  const { cluster, namespace, kind, workload, container, digest, platform, specImages, pods, owner } = row;
  const image = imageNameOf(row);
  const { state, reason } = scanCoverage;
  return {
    cluster,
    namespace,
    kind,
    workload,
    container,
    image,
    digest,
    platform,
    specImages,
    pods,
    state,
    reason,
    owner,
    waivedFindings,
  };
}

export function placeOfUse({
  namespace,
  kind,
  workload,
  image,
  digest,
  platform,
}: Use): Place & { readonly image: PlacedImage } {
  const [, repository = image, tag] = /^(.*):([^:/]+)$/.exec(image) ?? [];
  return { namespace, workload: { kind, name: workload }, image: { repository, tag, digest, platform } };
}

export function byPlace(a: Use, b: Use): number {
  return (
    compareText(a.cluster, b.cluster) ||
    compareText(a.namespace, b.namespace) ||
    compareText(a.workload, b.workload) ||
    compareText(a.kind, b.kind) ||
    compareText(a.container, b.container) ||
    compareText(a.digest, b.digest) ||
    compareText(a.platform, b.platform)
  );
}

export const workloadKey = ({ cluster, namespace, kind, workload }: Use): string =>
  `${cluster} ${namespace} ${kind} ${workload}`;

/** How widely something runs. */
export function reachOf(uses: readonly Use[]): { readonly clusters: number; readonly workloads: number } {
  return { clusters: new Set(uses.map(({ cluster }) => cluster)).size, workloads: new Set(uses.map(workloadKey)).size };
}
