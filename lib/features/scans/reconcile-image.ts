import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import type { Controller } from '../../core/controller/controller.ts';
import { done, type Result, requeueAt } from '../../core/controller/result.ts';
import { imageKey } from '../../core/findings/results.ts';
import {
  reconcileReportsQueue,
  reconcileScansQueue,
  type ScanRequest,
  scanImageQueue,
} from '../../core/images/queues.ts';
import { imageReportSettings } from '../../core/reports/image-coverage.ts';
import { reportSection } from '../../core/reports/settings.ts';
import type { Section } from '../../core/settings/section.ts';
import { matchStored } from './match-stored.ts';
import { resolveIfDue } from './resolve.ts';
import { scanIfDue } from './scan.ts';
import { scanSection } from './settings.ts';
import { RegistryOnTrial } from './silent-registries.ts';

const sectionOf = (request?: ScanRequest): Section => (request?.feature === 'reports' ? reportSection : scanSection);

/** It serves scans and reports. A request runs under the mode, the pause and the settings of the one that sent it. */
export const scanImage: Controller<ScanRequest> = {
  queue: scanImageQueue,
  featureOf: (request) => sectionOf(request).key,
  async prepare(requests, clusterContext) {
    const section = sectionOf(requests[0]);
    const context = await clusterContext.forFeature(section);
    const isOn =
      section === reportSection
        ? imageReportSettings(await clusterContext.settings())
        : context.settings.mode !== 'off';
    const stored = requests.filter(({ cause }) => cause && isOn);
    const errors = stored.length > 0 ? await serveStored(context, stored) : undefined;
    return async (request) => {
      if (errors?.has(request)) throw errors.get(request);
      if (request.cause) return done;
      try {
        return isOn ? await serve(context, request) : done;
      } catch (error) {
        if (error instanceof RegistryOnTrial) return requeueAt(error.retryAt);
        throw error;
      }
    };
  },
};

async function serve(context: ReconcileContext, request: ScanRequest): Promise<Result> {
  const { resolve: reference, ...rest } = request;
  if (reference) {
    const { digest, hasHealthChanged } = await resolveIfDue(context, { ...rest, reference });
    if (hasHealthChanged) await checkHealth(context);
    // The digest has a FIFO group of its own, in which the fleet waits for one pull.
    await (digest ? context.send(scanImageQueue, [{ ...rest, digest }]) : wake(context, [request]));
    return done;
  }
  if (await scanIfDue(context, request)) await checkHealth(context);
  await wake(context, [request]);
  return done;
}

/** Returns the errors. They say nothing about the image, so they are retried and not recorded. */
async function serveStored(
  context: ReconcileContext,
  requests: readonly ScanRequest[],
): Promise<Map<ScanRequest, unknown>> {
  const outcomes = await matchStored(context, requests);
  const [errors, woken, passedOn] = [new Map<ScanRequest, unknown>(), [] as ScanRequest[], [] as ScanRequest[]];
  for (const request of requests) {
    const outcome = outcomes.get(imageKey(request));
    const result = outcome?.status === 'fulfilled' ? outcome.value : undefined;
    // An ordinary scan pulls the image if it must, and records a failure.
    if (!result && request.cause === 'interval') passedOn.push({ ...request, cause: undefined });
    else if (outcome?.status === 'rejected') errors.set(request, outcome.reason);
    else if (request.cause !== 'database' || (result && result.scannedAt >= request.freshAfter)) woken.push(request);
  }
  await Promise.all([context.send(scanImageQueue, passedOn), wake(context, woken)]);
  return errors;
}

/** Both features show the result, whichever asked for it. One that is paused parks the key for itself. */
async function wake(context: ReconcileContext, requests: readonly ScanRequest[]): Promise<void> {
  const settings = await context.clusterContext.settings();
  const keys = requests.map(({ namespace, group, kind, name }) => ({
    namespace,
    group,
    kind,
    name,
    cause: 'scanned' as const,
  }));
  const hasScans = !settings.stops(scanSection) && settings.of(scanSection).mode !== 'off';
  await Promise.all([
    hasScans && context.send(reconcileScansQueue, keys),
    imageReportSettings(settings) && context.send(reconcileReportsQueue, keys),
  ]);
}

/** No report shows that its scan failed, so no watch event would bring that to `ashore status`. */
async function checkHealth(context: ReconcileContext): Promise<void> {
  if (imageReportSettings(await context.clusterContext.settings()))
    await context.send(cleanupQueue, [{ type: 'cleanup', health: reportSection.key }]);
}
