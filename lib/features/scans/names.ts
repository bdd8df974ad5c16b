import { LRUCache } from 'lru-cache';
import { remember } from '../../base/collections.ts';
import { type ScanSpec, subjectId } from './api.ts';

const MAX_NAME_LENGTH = 253;

/** Many workloads run one image, and arithmetic on BigInts is slow. */
const imageHashes = new LRUCache<string, string>({ max: 1000 });

/** 64-bit FNV-1. */
function fnv(bytes: Uint8Array): bigint {
  return bytes.reduce((hash, byte) => BigInt.asUintN(64, hash * 0x100000001b3n) ^ BigInt(byte), 0xcbf29ce484222325n);
}

/** image-scanner-operator's hash of an image, since v0.4. It is not padded: that would rename one scan in sixteen. */
export function imageHash(repository: string, digest: string): string {
  const fold = (sum: bigint, text: string): bigint => {
    const pair = Buffer.alloc(16);
    pair.writeBigUInt64LE(sum, 0);
    pair.writeBigUInt64LE(fnv(Buffer.from(text)), 8);
    return fnv(pair);
  };
  const hash = (): string => [repository, digest].reduce(fold, 0n).toString(16);
  return remember<string, string>(imageHashes, `${repository}@${digest}`, hash);
}

/**
 * The names that a scan may have, in order: the one that image-scanner-operator uses, and a fallback for when another
 * scan already has that name. The first follows from `spec`, and the fallback also from the scan's true `subject`.
 */
export function scanNames(spec: ScanSpec, subject: ScanSpec = spec): readonly [string, string] {
  const { kind, name, containerName } = spec.workload;
  const usual = `-${containerName}-${imageHash(spec.name, spec.digest).slice(0, 5)}`;
  const stem = `${kind}-${name}`.toLowerCase().replace(/[^a-z0-9.-]/g, '-');
  // In a name, a dot must stand between two letters or digits, also where the stem is cut.
  const join = (suffix: string): string =>
    (stem.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix).replace(/(?<![a-z0-9])\.|\.(?![a-z0-9])/g, '-');
  return [join(usual), join(`${usual}-${subjectId(subject).slice(0, 8)}`)];
}
