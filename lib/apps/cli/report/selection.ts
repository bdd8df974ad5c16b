// The containers that an answer is made from, with what is known of their images.
import type { Store } from '../../../clients/store/store.ts';
import { type Package, packagesOf } from '../../../core/findings/packages.ts';
import { type ImageId, imageKey, Results, type ScanResult } from '../../../core/findings/results.ts';
import type { RunningRow } from '../../../core/images/coverage.ts';
import type { Waivers } from '../../../core/waivers/waivers.ts';
import type { Query } from './query.ts';

export interface Running extends RunningRow {
  readonly cluster: string;
  readonly waivers: Waivers;
}

/** The images that an answer needs: those that a search may match, all of them, or only those with a gap in coverage. */
export type Wanted = Query | 'all' | 'all with packages' | 'gaps';

/** What a selection leaves out. All of it is `scanned`. */
export interface Unlisted {
  /** By cluster. */
  readonly containers: ReadonlyMap<string, number>;
  readonly images: number;
  readonly databaseBuilds: readonly string[];
}

type Where = Pick<Running, 'cluster' | 'namespace' | 'kind' | 'workload' | 'container'> & ImageId;

/** Containers, and what is known of their images. */
export interface Selection {
  readonly running: readonly Running[];
  readonly unlisted?: Unlisted | undefined;
  resultOf(image: ImageId): Promise<ScanResult | undefined>;
  /** At least those that the search may match. `undefined` without an SBOM. */
  packagesOf(image: ImageId): Promise<readonly Package[] | undefined>;
  /** Epoch milliseconds. */
  readonly firstSeen?: ((use: Where, finding: { advisory: string; package: string }) => number | undefined) | undefined;
  /** Packages with a name like the search's, which `packagesOf` may have left out. */
  readonly similar?: (() => Promise<readonly Pick<Package, 'name' | 'version'>[]>) | undefined;
}

export function liveSelection(store: Store, running: readonly Running[]): Selection {
  const results = new Results(store);
  return {
    running,
    resultOf: (image) => results.result(image),
    packagesOf: (image) =>
      results.sbom(image).then(
        (sbom) => sbom && packagesOf(sbom),
        () => undefined,
      ),
  };
}

/** The store's result answers for an image that a live cluster runs, since it is the newest. */
export function joinSelections(live: Selection, indexed: Selection): Selection {
  const { running } = live;
  const liveImages = new Set(running.map(imageKey));
  const isLive = (image: ImageId): boolean => liveImages.has(imageKey(image));
  return {
    ...indexed,
    running: [...running, ...indexed.running],
    resultOf: async (image) => (isLive(image) ? await live.resultOf(image) : undefined) ?? indexed.resultOf(image),
    packagesOf: async (image) =>
      (isLive(image) ? await live.packagesOf(image) : undefined) ?? indexed.packagesOf(image),
    firstSeen: indexed.firstSeen && ((use, finding) => (isLive(use) ? undefined : indexed.firstSeen?.(use, finding))),
  };
}
