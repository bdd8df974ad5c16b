import { compareText } from '../../../base/collections.ts';
import type { Caveat } from '../../../core/findings/caveats.ts';
import type { Finding } from '../../../core/findings/findings.ts';
import type { ImageId, OperatingSystem } from '../../../core/findings/results.ts';
import { type ScanCoverage, STATES } from '../../../core/images/coverage.ts';
import type { Place, PlacedImage } from '../../../core/waivers/waiver.ts';
import type { Judged } from '../../../core/waivers/waivers.ts';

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

export function imageOf(
  uses: readonly Use[],
  { scannedAt, databaseBuiltAt, os, caveats }: Pick<Image, 'scannedAt' | 'databaseBuiltAt' | 'os' | 'caveats'>,
): Image {
  const best = uses.reduce((a, b) => (STATES.indexOf(b.state) < STATES.indexOf(a.state) ? b : a));
  const { image, digest, platform, state, reason } = best;
  return { image, digest, platform, state, reason, scannedAt, databaseBuiltAt, os, caveats, uses };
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

export const workloadKey = ({
  cluster,
  namespace,
  kind,
  workload,
}: Pick<Use, 'cluster' | 'namespace' | 'kind' | 'workload'>): string => `${cluster} ${namespace} ${kind} ${workload}`;

/** How widely something runs. */
export function reachOf(uses: readonly Use[]): { readonly clusters: number; readonly workloads: number } {
  return { clusters: new Set(uses.map(({ cluster }) => cluster)).size, workloads: new Set(uses.map(workloadKey)).size };
}
