import { remember } from '../../base/collections.ts';
import { TerminalError } from '../../base/errors.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { postEvent } from '../../clients/kube/events.ts';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import { apiVersionOf, type KubeObject, type Resource, referenceTo } from '../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../core/controller/controller.ts';
import { done, type Result, recheckAt, requeueAt } from '../../core/controller/result.ts';
import {
  isPodEvent,
  reconcileReportsQueue,
  reconcileScansQueue,
  scanImageQueue,
  type WorkloadKey,
} from '../../core/images/queues.ts';
import { anyOf } from '../../core/images/selectors.ts';
import { WORKLOAD_LABEL, workloadId } from '../../core/images/workloads.ts';
import { imageReportSettings } from '../../core/reports/image-coverage.ts';
import { SCANS } from './api.ts';
import { type ObservedState, observeNamespace } from './observe.ts';
import type { ObservedWorkload } from './placement.ts';
import { planScans, type Workload } from './plan.ts';
import type { Reports } from './publish.ts';
import { servedReportApis } from './report.ts';
import { type ScanSettings, scanSection } from './settings.ts';
import { ScanSyncer } from './sync-scan.ts';

interface NamespaceState {
  readonly namespace: string;
  readonly observed: ObservedState;
  readonly reports: readonly Reports[];
  /** Workloads that were queued by something other than a finished scan. */
  readonly mayRequest: ReadonlySet<Workload>;
}

export const reconcileScans: Controller<WorkloadKey> = featureController({
  queue: reconcileScansQueue,
  section: scanSection,
  concurrency: IN_FLIGHT,
  isRoutine: isPodEvent,

  async prepare(keys, context) {
    const { discovery } = context.kube;
    const scans = await discovery.resolve(apiVersionOf(SCANS), SCANS.kind);
    if (!scans) return async () => done;

    const reportApis = servedReportApis(discovery);
    // Each namespace awaits it beside its own reads. Past the deadline, none does.
    reportApis.catch(() => undefined);
    const syncer = new ScanSyncer(context);
    const byNamespace = Map.groupBy(keys, ({ namespace }) => namespace);
    const namespaces = new Map<string, Promise<NamespaceState>>();
    const workloads = new Map<Workload, Promise<readonly number[]>>();

    return async (key) => {
      const { namespace } = key;
      const state = await remember(namespaces, namespace, () =>
        readNamespace(context, namespace, byNamespace.get(namespace) ?? [], reportApis),
      );
      const found = state.observed.get(key);
      if (found?.status !== 'fulfilled') throw found?.reason;

      let outcome: Result<WorkloadKey> = done;
      for (const workload of found.value) {
        const retryAt = await remember(workloads, workload, () => reconcileWorkload(context, syncer, workload, state));
        const { group, kind, name } = workload.ref;
        // The workload's own key makes it the same timer, whichever key led here.
        if (retryAt.length > 0) outcome = recheckAt(Math.min(...retryAt), { namespace, group, kind, name });
      }
      const settlesAt = found.value.reduce((latest, workload) => Math.max(latest, workload.settlesAt ?? 0), 0);
      return settlesAt > 0 ? requeueAt(settlesAt, { ...key, after: undefined }) : outcome;
    };
  },
});

async function readNamespace(
  context: ReconcileContext<ScanSettings>,
  namespace: string,
  keys: readonly WorkloadKey[],
  served: Promise<readonly Resource[]>,
): Promise<NamespaceState> {
  const [observed, reportApis] = await Promise.all([observeNamespace(context, namespace, keys), served]);
  const workloadsOf = (key: WorkloadKey): readonly Workload[] => {
    const found = observed.get(key);
    return found?.status === 'fulfilled' ? found.value : [];
  };
  const mayRequest = new Set(keys.filter(({ cause }) => cause !== 'scanned').flatMap(workloadsOf));
  const withScans = keys.flatMap(workloadsOf).filter(({ scans }) => scans.length > 0);
  const selectors = anyOf(
    WORKLOAD_LABEL,
    withScans.map(({ ref }) => workloadId(ref)),
  );
  async function readReports(resource: Resource): Promise<Reports> {
    const existing = new Map<string, KubeObject>();
    for (const labelSelector of selectors) {
      for await (const report of context.kube.list(resource, { namespace, labelSelector, metadataOnly: true })) {
        existing.set(report.metadata.name, report);
      }
    }
    return { resource, existing };
  }
  return { namespace, observed, mayRequest, reports: await Promise.all(reportApis.map(readReports)) };
}

/**
 * Returns the times at which the workload's failed scans may be retried. One scan's failure does not stop the others.
 */
async function reconcileWorkload(
  context: ReconcileContext<ScanSettings>,
  syncer: ScanSyncer,
  workload: ObservedWorkload,
  state: NamespaceState,
): Promise<number[]> {
  const { kube } = context;
  const { keep, remove, problems } = planScans(workload);
  const synced = await Promise.allSettled(
    keep.map((planned) => syncer.sync(planned, state.reports, !state.mayRequest.has(workload))),
  );
  const needs = synced.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));

  const tidied = await Promise.allSettled([
    context.send(
      scanImageQueue,
      needs.flatMap(({ requests }) => requests),
    ),
    state.mayRequest.has(workload) && needs.some(({ wasBehind }) => wasBehind) && wakeReports(context, workload, state),
    ...problems.map(({ pod, message }) =>
      postEvent(kube, referenceTo(pod), { type: 'Warning', reason: 'InvalidImageID', message }),
    ),
    ...remove
      .filter((scan) => !workload.spared.has(scan))
      .map(async ({ metadata }) => {
        if ((await kube.delete(SCANS, metadata)) === 'changed')
          throw new Error(`ContainerImageScan ${metadata.name} changed meanwhile`);
      }),
  ]);
  const errors = [...synced, ...tidied]
    .flatMap((result) => (result.status === 'rejected' ? [result.reason] : []))
    // A namespace that is being deleted takes no new scans, though its pods may run for a while yet.
    .filter((error) => !(hasStatus(error, 403) && error.message.includes('being terminated')));
  if (errors.length > 0) throw errors.find((error) => !(error instanceof TerminalError)) ?? errors[0];
  return needs.flatMap(({ retryAt }) => retryAt);
}

/** `scan-image` wakes only the workload that asked. This one found a result that was renewed for another. */
async function wakeReports(
  context: ReconcileContext,
  { ref: { group, kind, name } }: Workload,
  { namespace }: NamespaceState,
): Promise<void> {
  if (context.settings.mode === 'enforce' && imageReportSettings(await context.clusterContext.settings()))
    await context.send(reconcileReportsQueue, [{ namespace, group, kind, name, cause: 'scanned' }]);
}
