import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../core/controller/controller.ts';
import { done, type Result, requeueAt, requeueNow } from '../../core/controller/result.ts';
import { CONFIG_HASH_LABEL, resourceLabel, resourceOf } from '../../core/reports/audits/api.ts';
import { readPolicyState, writePolicyState } from '../../core/reports/audits/policy-state.ts';
import {
  auditConfigsQueue,
  type ObjectKey,
  PURGE_STALE,
  type PurgeKey,
  purgeReportsQueue,
} from '../../core/reports/audits/queues.ts';
import { readRouting } from '../../core/reports/audits/read-routing.ts';
import { type Routing, reportKindsOf } from '../../core/reports/audits/routing.ts';
import { type AuditSettings, auditSection } from '../../core/reports/audits/settings.ts';
import { type ConfigHashes, purgeReason, subjectKey } from '../../core/reports/audits/staleness.ts';
import { acceptPolicies, type ValidatedPolicyState } from './accept-policies.ts';
import { forgetKinds } from './assessment-kinds.ts';
import { isRewrittenInPlace } from './placement.ts';

type AuditContext = ReconcileContext<AuditSettings>;

/** The timer queue counts in whole seconds, so shorter waits are slept in the function. */
const MAX_SLEEP_MS = 1000;
/** After this long the purge requeues itself, so that a policy change waiting in the queue gets its turn. */
const TIME_SLICE_MS = 20_000;
/** Deleted reports are queued for audit in chunks of this size, even when the batch is larger. */
const CHUNK_SIZE = 500;

export const purgeReports: Controller<PurgeKey> = featureController({
  queue: purgeReportsQueue,
  section: auditSection,
  isRoutine: () => true,
  prepare: (_keys, context) => (key) => purge(context, key),
});

async function purge(context: AuditContext, key: PurgeKey): Promise<Result<PurgeKey>> {
  const { kube, settings, runtime, log, signal } = context;
  const recorded = await readPolicyState(kube);
  const routing = await readRouting(context.clusterContext, { policyState: recorded, heedsPause: true });
  if (reportKindsOf(routing).length === 0) return done;
  let policyState = await forgetKinds(context, await acceptPolicies(context, recorded), routing);
  if (policyState.state.problem?.stopsPurge) return done;

  const due = dueReports(context, routing, key, policyState.state.hashes);
  try {
    if (settings.mode !== 'enforce') {
      // In `observe` nothing is deleted, so every batch would be the same. All reports are logged in one pass instead.
      for await (const report of due) await kube.delete(resourceOf(report), report.metadata);
      return done;
    }
    const sliceEndsAt = runtime.now() + TIME_SLICE_MS;
    const isSliceOver = (): boolean => runtime.now() > sliceEndsAt;
    let next = await due.next();
    while (!next.done) {
      const batchAt = nextBatchAt(policyState, context);
      if (batchAt - runtime.now() > MAX_SLEEP_MS) return requeueAt(batchAt);
      if (isSliceOver()) return requeueNow();
      if (batchAt > runtime.now()) await sleep(batchAt - runtime.now(), undefined, { signal });
      policyState = await claimBatch(context, policyState);

      let taken = 0;
      let deleted = 0;
      do {
        const { chunk, upcoming } = await takeChunk(
          due,
          next.value,
          Math.min(CHUNK_SIZE, settings.batchDeleteLimit - taken),
        );
        taken += chunk.length;
        deleted += await deleteAndReaudit(context, chunk);
        next = await upcoming;
      } while (!next.done && taken < settings.batchDeleteLimit && !isSliceOver());
      log.info('purged a batch of reports', { deleted, more: !next.done });
    }
    return done;
  } finally {
    await due.return();
  }
}

/**
 * `upcoming` is the report after the chunk. It is not awaited here, so that the next page is listed while the chunk is
 * deleted.
 */
async function takeChunk(
  due: AsyncGenerator<KubeObject, void>,
  first: KubeObject,
  size: number,
): Promise<{ chunk: KubeObject[]; upcoming: Promise<IteratorResult<KubeObject, void>> }> {
  const chunk = [first];
  while (chunk.length < size) {
    const next = await due.next();
    if (next.done) break;
    chunk.push(next.value);
  }
  const upcoming = due.next();
  // The caller awaits it later, and handles a rejection then.
  upcoming.catch(() => undefined);
  return { chunk, upcoming };
}

/** A time more than one delay ahead was set under other settings or by a wrong clock, and is ignored. */
function nextBatchAt({ state }: ValidatedPolicyState, { settings, runtime }: AuditContext): number {
  const at = state.nextBatchAt ? Date.parse(state.nextBatchAt) : 0;
  return at > runtime.now() + settings.batchDeleteDelay + MAX_SLEEP_MS ? 0 : at;
}

/**
 * Records the batch in the Lease before deleting, with a conditional write. A crash or a second invocation can then
 * skip a batch, but never add one.
 */
async function claimBatch(
  { kube, settings, runtime }: AuditContext,
  policyState: ValidatedPolicyState,
): Promise<ValidatedPolicyState> {
  if (settings.batchDeleteDelay === 0) return policyState;
  const state = {
    ...policyState.state,
    nextBatchAt: new Date(runtime.now() + settings.batchDeleteDelay).toISOString(),
  };
  // `batchDeleteDelay` paces these writes.
  return { ...(await writePolicyState(kube, { ...policyState, state }, { isPaced: true })), state };
}

/** The reports to delete. When it has given them all, it queues the audits of those that are rewritten in place. */
async function* dueReports(
  { kube, settings, runtime, send }: AuditContext,
  routing: Routing,
  key: PurgeKey,
  hashes: ConfigHashes,
): AsyncGenerator<KubeObject, void> {
  if (settings.kinds.length === 0 && key.reports === 'stale') return;
  const kindLabel = resourceLabel(settings.format, 'kind');
  // `notin` also matches a report that lacks the label.
  const stale = `${kindLabel} in (${settings.kinds}),${CONFIG_HASH_LABEL} notin (${Object.values(hashes)})`;
  const labelSelector = key.reports === 'stale' ? stale : kindLabel;
  const limit =
    settings.batchDeleteDelay > MAX_SLEEP_MS ? Math.min(settings.batchDeleteLimit + 1, CHUNK_SIZE) : CHUNK_SIZE;

  const inPlace: ObjectKey[] = [];
  for (const resource of [...routing.configReports, ...routing.written, ...routing.held]) {
    // Pages are read whole, since a streamed response would be left half read while a batch is deleted.
    let token: string | undefined;
    do {
      const options = { labelSelector, metadataOnly: true, continue: token, limit: token ? CHUNK_SIZE : limit };
      const page = await kube.page(resource, options);
      for (const report of page.items) {
        const reason = purgeReason(report, settings.format, hashes, runtime.now());
        const about = subjectKey(report);
        if (about && reason === 'stale' && isRewrittenInPlace(report, settings.format, routing)) inPlace.push(about);
        else if (reason && !routing.held.includes(resource)) yield report;
      }
      token = page.continue;
    } while (token);
  }
  await send(auditConfigsQueue, inPlace);
}

/**
 * Returns how many reports were deleted. One failed delete does not stop the other reports from being audited again.
 */
async function deleteAndReaudit(context: AuditContext, reports: readonly KubeObject[]): Promise<number> {
  const gone: ObjectKey[] = [];
  const errors: unknown[] = [];
  let isOvertaken = false;
  await pLimit(IN_FLIGHT).map(reports, async (report) => {
    const key = subjectKey(report);
    const result = await context.kube
      .delete(resourceOf(report), report.metadata)
      .catch((error: unknown) => void errors.push(error));
    isOvertaken ||= result === 'changed';
    // A delete that failed may still have been applied, so its object is queued too.
    if (key && result !== 'changed') gone.push({ ...key, cause: 'unreported' });
  });
  await context.send(auditConfigsQueue, gone);
  // A report that changed meanwhile may only have been annotated, and so may still be stale.
  if (isOvertaken) await context.send(purgeReportsQueue, [PURGE_STALE]);
  const deleted = gone.length - errors.length;
  context.runtime.metrics.count('ReportsPurged', deleted);
  if (errors.length > 0) throw errors[0];
  return deleted;
}
