import pLimit from 'p-limit';
import { ignoreStatus } from '../../clients/kube/errors.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../core/controller/controller.ts';
import { done, type Result, recheckAt } from '../../core/controller/result.ts';
import { auditConfigsQueue } from '../../core/reports/audits/queues.ts';
import { HOME_NAMESPACE, WAIVERS } from '../../core/waivers/api.ts';
import { EXPIRY_MARGIN_MS } from '../../core/waivers/expiry.ts';
import { syncWaiversQueue, type WaiverKey } from '../../core/waivers/queue.ts';
import { allowsNamespace, type WaiverSettings, waiverSection } from '../../core/waivers/settings.ts';
import { observe, recordSynced } from './observe.ts';
import { rejudge } from './rejudge.ts';

type Context = ReconcileContext<WaiverSettings>;

/**
 * A function that read the old waivers may still be about to create an object. Nearly all have finished by the first of
 * these times after a change, and the slowest by the second.
 */
const FOLLOW_UPS_MS = [20_000, auditConfigsQueue.timeoutSeconds * 1000];
/** An object's creation time is in whole seconds, and by its API server's clock. */
const CLOCK_SKEW_MS = 30_000;
/** With more namespaces than this, one list of the whole cluster is cheaper. */
const MAX_NAMESPACES = 20;

export const syncWaivers: Controller<WaiverKey> = featureController({
  queue: syncWaiversQueue,
  section: waiverSection,
  prepare(keys, context) {
    let syncing: Promise<Result<WaiverKey>> | undefined;
    return (key) => {
      if (key.changedAt) return followUp(context, Date.parse(key.changedAt), key.namespace);
      syncing ??= sync(context, keys);
      return syncing;
    };
  },
});

/** A status is written last, so that it also records that the objects were queued. */
async function sync(context: Context, keys: readonly WaiverKey[]): Promise<Result<WaiverKey>> {
  const { kube, settings } = context;
  const observed = await observe(context);
  const { now, hasFleetChanged, outdated, nextExpiry } = observed;

  if (settings.mode === 'enforce') {
    const touched = [...keys.map((key) => key.deletedIn), ...outdated.map(({ object }) => object.metadata.namespace)];
    const changed = new Set(touched.filter((namespace) => namespace && allowsNamespace(settings, namespace)));
    const isEverywhere = hasFleetChanged || changed.has(HOME_NAMESPACE) || changed.size > MAX_NAMESPACES;
    for (const namespace of isEverywhere ? [undefined] : changed) {
      await rejudge(context, { namespace });
      await context.send(syncWaiversQueue, [{ changedAt: new Date(now).toISOString(), namespace }]);
    }
    if (hasFleetChanged) await recordSynced(context, observed);
  }

  await pLimit(16).map(outdated, ({ object, status }) => {
    const { uid, resourceVersion } = object.metadata;
    const patch = { metadata: { uid, resourceVersion }, status };
    return ignoreStatus([404], kube.patch(WAIVERS, object, patch, { type: 'merge', subresource: 'status' }));
  });
  return Number.isFinite(nextExpiry) ? recheckAt(nextExpiry + EXPIRY_MARGIN_MS, {}) : done;
}

async function followUp(
  context: Context,
  changedAt: number,
  namespace: string | undefined,
): Promise<Result<WaiverKey>> {
  const times = FOLLOW_UPS_MS.map((ms) => changedAt + ms);
  const ahead = times.filter((time) => time > context.runtime.now() + EXPIRY_MARGIN_MS);
  if (ahead.length < times.length) await rejudge(context, { namespace, createdAfter: changedAt - CLOCK_SKEW_MS });
  return ahead[0] === undefined ? done : recheckAt(ahead[0]);
}
