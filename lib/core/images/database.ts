import { messageOf } from '../../base/errors.ts';
import { DamagedDocumentError, type Store } from '../../clients/store/store.ts';
import type { Freshness } from '../../clients/trivy/database.ts';
import type { MirrorAccessFinder } from '../../clients/trivy/database-download.ts';
import type { ReconcileContext } from '../controller/cluster-context.ts';
import type { Runtime } from '../controller/runtime.ts';
import { publishedDigest } from './database-digest.ts';
import { databaseMirrorAccess } from './fleet-logins.ts';
import { obtainShared, readShared } from './shared-database.ts';

const REFRESH = 'database/refresh';
const LATEST = 'database/latest';
const FAILURE = 'database/failure';
const PUBLISHED = 'database/published';
/** For so long after a look at the mirror, a copy of its build is current whatever the copy says. */
const CONFIRMED_MS = 3_600_000;

/** The advisory database that the fleet last scanned with. */
export interface DatabaseRecord {
  readonly builtAt: string;
}

export interface DatabaseFailure {
  readonly message: string;
  readonly failedAt: string;
}

export function readDatabaseRecord(store: Store): Promise<DatabaseRecord | undefined> {
  return store.getCached<DatabaseRecord>(LATEST);
}

/** Why the latest scan could not get the advisory database, if it could not. */
export async function readDatabaseFailure(store: Store): Promise<DatabaseFailure | undefined> {
  const failure = await store.getCached<DatabaseFailure>(FAILURE);
  return failure?.message ? failure : undefined;
}

/** Each execution environment has a copy of its own. All of them fetch it again before their next scan. */
export function demandRefresh(store: Store, at: number): Promise<void> {
  return store.put(REFRESH, { at });
}

/** A damaged demand is taken as one made now. That costs a download, and mends the document. */
async function refreshDemandedAt(store: Store): Promise<number | undefined> {
  try {
    return (await store.get<{ at: number }>(REFRESH))?.at;
  } catch (error) {
    if (!(error instanceof DamagedDocumentError)) throw error;
    const at = Date.now();
    await demandRefresh(store, at);
    return at;
  }
}

/** The build that the mirror has. */
export interface Published {
  readonly digest: string;
  readonly noticedAt: string;
  readonly checkedAt: string;
}

export const readPublished = (store: Store): Promise<Published | undefined> => store.getCached<Published>(PUBLISHED);

async function digestAtMirror(
  { trivy, fleet }: Runtime,
  known: string | undefined,
  signal: AbortSignal,
): Promise<string> {
  const accessTo: MirrorAccessFinder = async (repository) => databaseMirrorAccess(await fleet.settings(), repository);
  return publishedDigest({ mirrors: trivy.database.mirrors, accessTo, signal }, known);
}

/** Looks at the mirror. If it has a new build, every function takes that before its next scan. */
export async function noticeNewBuild(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { store, trivy } = runtime;
  if (trivy.database.skipsUpdates() || runtime.dryRun) return;
  const last = await readPublished(store);
  const digest = await digestAtMirror(runtime, last?.digest, signal);
  const [shared, demandedAt = 0] = await Promise.all([readShared(store), refreshDemandedAt(store)]);
  const [isNew, downloadedAt] = [digest !== last?.digest, Date.parse(shared?.metadata?.DownloadedAt ?? '')];
  // A download that was under way when the build came may have brought the one before it.
  const hasMissedIt = shared?.digest !== undefined && shared.digest !== digest && downloadedAt >= demandedAt;
  if (isNew || hasMissedIt)
    await demandRefresh(store, shared?.digest === digest ? Math.max(demandedAt, downloadedAt) : Date.now());
  const checkedAt = new Date(runtime.now()).toISOString();
  await store.put(PUBLISHED, {
    digest,
    checkedAt,
    noticedAt: last && !isNew && !hasMissedIt ? last.noticedAt : checkedAt,
  } satisfies Published);
}

/** Brings this environment's database up to date, and returns the time at which it was built. */
export async function currentDatabase({ runtime, signal }: ReconcileContext): Promise<string> {
  const { store, trivy, fleet, now } = runtime;
  const [fetchedAfter, published, latest, failure] = await Promise.all([
    refreshDemandedAt(store),
    readPublished(store),
    readDatabaseRecord(store),
    readDatabaseFailure(store),
  ]);
  trivy.database.logInWith(async (repository) => databaseMirrorAccess(await fleet.settings(), repository));
  const freshness: Freshness = {
    fetchedAfter,
    isLatest: now() - Date.parse(published?.checkedAt ?? '') < CONFIRMED_MS,
    obtain: (wanted) => obtainShared(runtime, wanted, (known) => digestAtMirror(runtime, known, signal), signal),
  };
  const builtAt = await trivy.database.ensure(signal, freshness).catch(async (error: unknown) => {
    const failed: DatabaseFailure = { message: messageOf(error), failedAt: new Date(now()).toISOString() };
    if (!signal.aborted) await store.put(FAILURE, failed);
    throw error;
  });
  if (failure) await store.put(FAILURE, {});
  if (!latest || latest.builtAt < builtAt) await store.put(LATEST, { builtAt } satisfies DatabaseRecord);
  return builtAt;
}
