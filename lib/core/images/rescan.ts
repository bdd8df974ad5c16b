import pLimit from 'p-limit';
import { uniqueBy } from '../../base/collections.ts';
import type { ReconcileContext } from '../controller/cluster-context.ts';
import { type ImageReference, parseImageReference } from '../findings/image-reference.ts';
import { type ImageId, Results } from '../findings/results.ts';
import { type ScanRequest, scanImageQueue } from './queues.ts';
import type { WorkloadRef } from './workloads.ts';

export interface Rescan {
  /** In whole seconds, since a scan's status is no more precise than that. */
  readonly since: string;
  /** Image references. Every image when empty. */
  readonly images: readonly string[];
}

/** The progress of one cluster's rescan. */
export interface RescanProgress {
  readonly total: number;
  readonly updated: number;
  /** Those that a rescan cannot bring up to date. */
  readonly failed: number;
  readonly findings: number;
  /** The causes of the first few failures. */
  readonly causes: readonly string[];
}

/** An object in the cluster that shows a result, and that the rescan is to bring up to date. */
export interface Chosen {
  /** For messages. */
  readonly name: string;
  readonly namespace: string;
  readonly workload: WorkloadRef;
  readonly images: readonly ImageReference[];
  readonly findings: number;
  readonly isUpdated: boolean;
  readonly failure: string | undefined;
}

export const MAX_CAUSES = 20;
const NO_SBOM = 'no SBOM is stored, so it waits for a scan that pulls the image';

/**
 * Counts the chosen objects. With `request`, it asks for those that are behind to be evaluated again. Two calls can
 * share `stored`, which has the images of each digest, because S3 charges for each list.
 */
export async function rescanChosen(
  context: ReconcileContext,
  chosen: readonly Chosen[],
  request: Pick<ScanRequest, 'freshAfter' | 'feature' | 'cause'> | undefined,
  stored: Map<string, readonly ImageId[]> = new Map(),
): Promise<RescanProgress> {
  const behind = chosen.filter(({ isUpdated }) => !isUpdated);
  const results = new Results(context.runtime.store);
  const digests = new Set(behind.flatMap(({ images }) => images.flatMap(({ digest }) => digest ?? [])));
  await pLimit(16).map(digests.difference(stored), async (digest) =>
    stored.set(digest, await results.withSbom(digest)),
  );
  if (request) {
    const requests = behind.flatMap(({ images, namespace, workload: { group, kind, name } }) => {
      const rest = { ...request, namespace, serviceAccount: '', pullSecrets: '', group, kind, name };
      return images.flatMap(({ repository = '', digest = '' }) =>
        (stored.get(digest) ?? []).map((image): ScanRequest => ({ repository, ...image, cause: 'rescan', ...rest })),
      );
    });
    await context.send(
      scanImageQueue,
      uniqueBy(requests, (each) => JSON.stringify(each)),
    );
  }
  const causes = behind.flatMap(({ name, images, failure }) => {
    const isStored = images.length > 0 && images.every(({ digest = '' }) => stored.get(digest)?.length);
    const cause = isStored ? failure : NO_SBOM;
    return cause ? `${name}: ${cause}` : [];
  });
  return {
    total: chosen.length,
    updated: chosen.length - behind.length,
    failed: causes.length,
    findings: chosen.reduce((sum, { findings }) => sum + findings, 0),
    causes: causes.slice(0, MAX_CAUSES),
  };
}

/** A reference without a tag or digest stands for all of them. Throws if one is no reference. */
export function imageMatcher(...references: readonly string[]): (image: ImageReference) => boolean {
  const wanted = references.map((reference) => parseImageReference(reference.trim()));
  return (image) =>
    wanted.length === 0 ||
    wanted.some(({ repository, tag, digest }) =>
      digest ? image.digest === digest : image.repository === repository && (!tag || image.tag === tag),
    );
}

export const isSince = (since: string, time: string | undefined): boolean =>
  !!time && Date.parse(time) >= Date.parse(since);
