import { hashOf } from '../../base/hash.ts';
import { type Store, storePath } from '../../clients/store/store.ts';
import type { Description, Sbom } from '../../clients/trivy/images.ts';
import type { ExposedSecret } from '../../clients/trivy/secrets.ts';
import type { Dependants } from './dependants.ts';
import type { Finding } from './findings.ts';

/** What is scanned once for the whole fleet. */
export interface ImageId {
  readonly digest: string;
  readonly platform: string;
}

export const imageKey = ({ digest, platform }: ImageId): string => `${digest} ${platform}`;

export interface OperatingSystem {
  /** Such as `alpine`. */
  readonly family: string;
  /** Its version. */
  readonly name: string;
  /** It is past its end of service life, and gets no more advisories. */
  readonly eosl?: boolean | undefined;
}

/** Packages that the image holds, and that Trivy has no advisories to match against. */
export interface UnmatchedPackages {
  readonly count: number;
  /** The names of the first few. */
  readonly examples: readonly string[];
}

/** Unfiltered. `caveatsOf` says what keeps a result with no findings from being clean. */
export interface ScanResult extends ImageId {
  readonly scannedAt: string;
  readonly databaseBuiltAt: string;
  readonly trivyVersion: string;
  readonly findings: readonly Finding[];
  readonly dependants?: Dependants | undefined;
  /**
   * `packages` when it was matched with all that Trivy found in the image. A result without it was matched with a
   * CycloneDX SBOM, which lacks some of that.
   */
  readonly basis?: 'packages' | undefined;
  readonly os?: OperatingSystem | undefined;
  readonly unmatched?: UnmatchedPackages | undefined;
  /** Why findings may be missing, where the cause is known. */
  readonly incomplete?: string | undefined;
  /** Absent when the image has not been searched for secrets. That means unknown, and not clean. */
  readonly secrets?: readonly ExposedSecret[] | undefined;
  /** By advisory id. They are large, so they are kept only while some cluster's reports show them. */
  readonly details?: Readonly<Record<string, AdvisoryDetails>> | undefined;
}

export interface AdvisoryDetails {
  readonly description?: string | undefined;
  readonly links?: readonly string[] | undefined;
}

/**
 * One way to pull an image. Failures are recorded for each of these separately, so that one tenant's failure never
 * affects another.
 */
export interface Access extends ImageId {
  readonly repository: string;
  /** Another repository in which the node knows this digest. */
  readonly alsoIn?: string | undefined;
  readonly namespace: string;
  readonly serviceAccount: string;
  readonly pullSecrets: string;
}

export interface ScanFailure {
  readonly reason: 'Error' | 'ScanReportDecodeError';
  readonly message: string;
  readonly failedAt: string;
  readonly retryAt: string;
  /** The number of consecutive failures. */
  readonly attempts: number;
}

const FIRST_BACKOFF_MS = 60_000;
const MAX_BACKOFF_MS = 4 * 3_600_000;

type FailureCause = Pick<ScanFailure, 'reason' | 'message' | 'attempts'>;

export function failureOf(cause: FailureCause, now: number): ScanFailure {
  const backoffMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (cause.attempts - 1));
  return { ...cause, failedAt: new Date(now).toISOString(), retryAt: new Date(now + backoffMs).toISOString() };
}

const imagePath = (folder: string, { digest, platform }: ImageId): string =>
  storePath(folder, digest.replace(':', '-'), platform.replaceAll('/', '-'));

function failurePath(cluster: string, access: Access): string {
  const { repository, namespace, serviceAccount, pullSecrets } = access;
  return `${imagePath('failures', access)}/${hashOf([cluster, repository, namespace, serviceAccount, pullSecrets])}`;
}

/** The scans' part of the store. */
export class Results {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  result(image: ImageId): Promise<ScanResult | undefined> {
    return this.#read<ScanResult>('results', image);
  }

  /** Every result in the store, one at a time. */
  async *stored(): AsyncGenerator<ScanResult> {
    for await (const path of this.#store.list('results')) {
      const result = await this.#store.getCached<ScanResult>(path);
      if (result) yield result;
    }
  }

  putResult(result: ScanResult): Promise<void> {
    return this.#store.put(imagePath('results', result), result);
  }

  async sbom(image: ImageId): Promise<Sbom | undefined> {
    return (await this.description(image))?.sbom;
  }

  description(image: ImageId): Promise<Description | undefined> {
    return this.#read<Description>('sboms', image);
  }

  /** An earlier release stored a Windows image without its node's build. That answers until the image is pulled again. */
  async #read<T extends object>(folder: string, image: ImageId): Promise<T | undefined> {
    const stored = await this.#store.getCached<T>(imagePath(folder, image));
    const platform = image.platform.split('/', 2).join('/');
    if (stored || platform === image.platform) return stored;
    const earlier = await this.#store.getCached<T>(imagePath(folder, { digest: image.digest, platform }));
    return earlier && !('basis' in earlier || 'packageLists' in earlier) ? earlier : undefined;
  }

  /** Lists the images that have an SBOM and whose digest starts with `digest`. It reads only their paths. */
  async withSbom(digest: string): Promise<ImageId[]> {
    const start = storePath('sboms', digest.replace(':', '-'));
    const paths = await Array.fromAsync(this.#store.list(/:[a-f0-9]{64}/.test(digest) ? start : 'sboms'));
    return paths
      .filter((path) => path.startsWith(start))
      .map((path) => {
        const [, folder = '', file = ''] = path.split('/');
        return { digest: folder.replace('-', ':'), platform: file.replaceAll('-', '/') };
      });
  }

  putDescription(
    { digest, platform }: ImageId,
    { sbom, packageLists, incomplete, secrets }: Description,
  ): Promise<void> {
    const document = { digest, platform, sbom, packageLists, incomplete, secrets };
    return this.#store.put(imagePath('sboms', document), document);
  }

  /** The last failure, unless the image has been scanned successfully since, by any tenant. */
  async failure(cluster: string, access: Access, result: ScanResult | undefined): Promise<ScanFailure | undefined> {
    const failure = await this.#store.getCached<ScanFailure>(failurePath(cluster, access));
    return failure && (!result || failure.failedAt > result.scannedAt) ? failure : undefined;
  }

  /** The digests that have failed for any tenant, now or earlier, by their paths. `undefined` past `most` failures. */
  async failedDigests(most: number): Promise<Set<string> | undefined> {
    const paths: string[] = [];
    for await (const path of this.#store.list('failures')) if (paths.push(path) > most) return undefined;
    return new Set(paths.map((path) => (path.split('/')[1] ?? '').replace('-', ':')));
  }

  putFailure(cluster: string, access: Access, cause: FailureCause, now: number): Promise<void> {
    return this.#store.put(failurePath(cluster, access), failureOf(cause, now));
  }
}
