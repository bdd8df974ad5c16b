import pLimit from 'p-limit';
import { remember } from '../../base/collections.ts';
import type { Store } from '../../clients/store/store.ts';
import type { ContainerRow } from '../findings/inventory-rows.ts';
import { Results, type ScanFailure, type ScanResult } from '../findings/results.ts';
import { tagAccessOf } from './states.ts';
import { type Resolution, Tags } from './tags.ts';

/** What the store says of a container that is scanned for reports. No object in the cluster has its state. */
export interface Reported {
  readonly intervalMs: number;
  /** Why its image cannot be identified. */
  readonly problem?: string | undefined;
  /** When its tag was last resolved, if no node has named its digest. */
  readonly resolvedAt?: string | undefined;
  /** The last failure to scan its digest. A later result ends it. */
  readonly lastFailure?: ScanFailure | undefined;
}

export interface ReportedRow extends ContainerRow {
  readonly reported?: Reported | undefined;
}

/** With more failures in the fleet, each row's own is read, so that the work does not grow with the fleet. */
const LISTED_PER_ROW = 100;

/** Gives each container that has not started its tag's digest, and adds what has failed. */
export async function withReported(
  store: Store,
  cluster: string,
  rows: readonly ContainerRow[],
): Promise<ReportedRow[]> {
  if (!rows.some(({ reports }) => reports)) return [...rows];
  const [results, tags] = [new Results(store), new Tags(store)];
  const failed = await results.failedDigests(LISTED_PER_ROW * rows.length);
  const resolutions = new Map<string, Promise<Resolution>>();

  async function resolutionOf(row: ContainerRow, identity: object): Promise<Resolution & { problem?: string }> {
    const named = tagAccessOf(row.namespace, {}, row.specImages?.[0] ?? '');
    if ('problem' in named) return named;
    const access = { ...named, ...identity };
    return remember(resolutions, JSON.stringify(access), () => tags.resolution(cluster, access));
  }

  return pLimit(16).map(rows, async (row): Promise<ReportedRow> => {
    if (!row.reports) return row;
    const { intervalMs, problem, ...identity } = row.reports;
    const resolution = row.isUnstarted ? await resolutionOf(row, identity) : {};
    const { digest = row.digest, resolvedAt } = resolution.resolved ?? {};
    const access = { ...row, ...identity, digest };
    const lastFailure = !failed || failed.has(digest) ? await results.failure(cluster, access, undefined) : undefined;
    const cause = problem ?? resolution.problem ?? resolution.failure?.message;
    return { ...row, digest, reported: { intervalMs, problem: cause, resolvedAt, lastFailure } };
  });
}

/** Why its scan is failing, if it is. As for a ContainerImageScan, a result that is not yet due hides a failure. */
export function failureIn(
  { problem, lastFailure, intervalMs }: Reported,
  result: ScanResult | undefined,
  now: number,
): string | undefined {
  if (problem || !lastFailure) return problem;
  const { scannedAt } = result ?? {};
  const isOver = !!scannedAt && (scannedAt >= lastFailure.failedAt || now - Date.parse(scannedAt) <= intervalMs);
  return isOver ? undefined : lastFailure.message;
}
