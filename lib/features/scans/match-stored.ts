// Matches stored images against the current database, many at a time.
import pLimit from 'p-limit';
import { chunk } from '../../base/collections.ts';
import { hashOf } from '../../base/hash.ts';
import { type Description, matchTogether } from '../../clients/trivy/images.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { imageKey, Results, type ScanResult } from '../../core/findings/results.ts';
import { currentDatabase } from '../../core/images/database.ts';
import { evaluate } from '../../core/images/evaluate.ts';
import type { ScanRequest } from '../../core/images/queues.ts';
import { extrasOfFleet } from './extras.ts';
import { record } from './scan.ts';

/** So many packages, with their SBOMs, are held at once. */
const [MAX_PACKAGES, READ_AT_ONCE] = [100_000, 16];

/** `undefined` when nothing is stored of the image. */
export type Outcome = PromiseSettledResult<ScanResult | undefined>;

interface Due {
  readonly request: ScanRequest;
  readonly before: ScanResult | undefined;
  readonly description: Description;
  /** Only a new database asked, so a result that is the same keeps its time, and nothing that shows it is written. */
  readonly keepsTime: boolean;
}

/** Each image's result afterwards, by `imageKey`. */
export async function matchStored(
  context: ReconcileContext,
  requests: readonly ScanRequest[],
): Promise<Map<string, Outcome>> {
  const results = new Results(context.runtime.store);
  const [databaseBuiltAt, { details }] = await Promise.all([currentDatabase(context), extrasOfFleet(context)]);
  const outcomes = new Map<string, Outcome>();

  async function read(same: readonly ScanRequest[]): Promise<Due[]> {
    const request = same[0] as ScanRequest;
    const before = await results.result(request);
    // A scan that was running when a rescan began finished recently but used the old advisories.
    const isMet = ({ cause, freshAfter }: ScanRequest): boolean =>
      !!before &&
      (cause === 'database' || before.scannedAt >= freshAfter) &&
      (cause === 'interval' || before.databaseBuiltAt >= databaseBuiltAt);
    const unmet = same.filter((each) => !isMet(each));
    const description = unmet.length > 0 ? await results.description(request) : undefined;
    if (description)
      return [{ request, before, description, keepsTime: unmet.every(({ cause }) => cause === 'database') }];
    outcomes.set(imageKey(request), { status: 'fulfilled', value: unmet.length > 0 ? undefined : before });
    return [];
  }

  async function match(due: readonly Due[]): Promise<void> {
    const { runtime, signal } = context;
    const matched = await matchTogether(
      runtime.trivy,
      due.map(({ description }) => description),
      signal,
    );
    const alone = pLimit(2);
    async function renew({ request, before, description, keepsTime }: Due): Promise<ScanResult> {
      const found = await alone(
        evaluate,
        context,
        request,
        description,
        { databaseBuiltAt, keepsDetails: details, matched },
        signal,
      );
      const result =
        keepsTime && before && contentOf(before) === contentOf(found) ? { ...before, databaseBuiltAt } : found;
      await record(context, result);
      return result;
    }
    await pLimit(READ_AT_ONCE).map(due, async (each) => {
      const [outcome] = await Promise.allSettled([renew(each)]);
      outcomes.set(imageKey(each.request), outcome);
    });
  }

  let held: Due[] = [];
  for (const some of chunk([...Map.groupBy(requests, imageKey).values()], READ_AT_ONCE)) {
    held.push(...(await Promise.all(some.map(read))).flat());
    const packages = held.flatMap(({ description }) => description.sbom.components ?? []);
    if (packages.length < MAX_PACKAGES) continue;
    await match(held);
    held = [];
  }
  await match(held);
  return outcomes;
}

function contentOf({ scannedAt: _, databaseBuiltAt: __, findings, ...rest }: ScanResult): string {
  return hashOf([rest, findings.map(hashOf).sort()]);
}
