import { remember } from '../../../base/collections.ts';
import { TerminalError } from '../../../base/errors.ts';
import { hasStatus } from '../../../clients/kube/errors.ts';
import { postEvent } from '../../../clients/kube/events.ts';
import { IN_FLIGHT } from '../../../clients/kube/list-cache.ts';
import { type KubeObject, referenceTo } from '../../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../../core/controller/controller.ts';
import { done, recheckAt } from '../../../core/controller/result.ts';
import { isPodEvent, reconcileReportsQueue, scanImageQueue, type WorkloadKey } from '../../../core/images/queues.ts';
import { ImageStates } from '../../../core/images/states.ts';
import { workloadId } from '../../../core/images/workloads.ts';
import type { ImageReportKind } from '../../../core/reports/kinds.ts';
import { type ReportSettings, reportSection, wantsDetails } from '../../../core/reports/settings.ts';
import { readWaivers } from '../../../core/waivers/read.ts';
import type { Waivers } from '../../../core/waivers/waivers.ts';
import { readImages } from './container-images.ts';
import { existingReports, servedKinds } from './existing.ts';
import { NamespaceObserver } from './observe.ts';
import { type ObservedOwner, type PlannedContainer, planReports } from './plan.ts';
import { isOurs, reportedBy } from './reported.ts';
import { removeReport, syncReport } from './write.ts';

/** What the keys of one invocation share. */
interface Invocation {
  readonly context: ReconcileContext<ReportSettings>;
  readonly kinds: readonly ImageReportKind[];
  readonly store: ImageStates;
  readonly waivers: Waivers;
}

interface NamespaceState {
  readonly namespace: string;
  readonly owners: ReadonlyMap<WorkloadKey, readonly ObservedOwner[]>;
  /** By `workloadId`. */
  readonly reports: ReadonlyMap<string | undefined, readonly KubeObject[]>;
  /** Owners that were queued by something other than a finished scan. */
  readonly mayRequest: ReadonlySet<ObservedOwner>;
}

export const reconcileReports: Controller<WorkloadKey> = featureController({
  queue: reconcileReportsQueue,
  section: reportSection,
  concurrency: IN_FLIGHT,
  isRoutine: isPodEvent,

  async prepare(keys, context) {
    const { kube, settings } = context;
    const kinds = await servedKinds(kube, settings);
    if (kinds.length === 0) return async () => done;

    const store = new ImageStates(context, {
      feature: 'reports',
      intervalMs: settings.interval,
      secrets: kinds.includes('ExposedSecretReport'),
      details: wantsDetails(settings),
    });
    const invocation = { context, kinds, store, waivers: await readWaivers(context.clusterContext) };
    const byNamespace = Map.groupBy(keys, ({ namespace }) => namespace);
    const namespaces = new Map<string, Promise<NamespaceState>>();
    const reconciled = new Map<ObservedOwner, Promise<readonly number[]>>();

    return async (key) => {
      const { namespace, group, kind, name } = key;
      const state = await remember(namespaces, namespace, () =>
        readNamespace(invocation, namespace, byNamespace.get(namespace) ?? []),
      );
      const steps = (state.owners.get(key) ?? []).map(
        (owner) => () => remember(reconciled, owner, () => reconcileOwner(invocation, owner, state)),
      );
      const times = (await inTurn(steps)).flat();
      return times.length > 0 ? recheckAt(Math.min(...times), { namespace, group, kind, name }) : done;
    };
  },
});

async function readNamespace(
  { context: { kube }, kinds }: Invocation,
  namespace: string,
  keys: readonly WorkloadKey[],
): Promise<NamespaceState> {
  const owners = await new NamespaceObserver(kube, namespace).observe(keys);
  const refs = [...new Set([...owners.values()].flat())].map(({ ref }) => ref);
  const asking = keys.filter(({ cause }) => cause !== 'scanned').flatMap((key) => owners.get(key) ?? []);
  return {
    namespace,
    owners,
    reports: await existingReports(kube, kinds, namespace, refs),
    mayRequest: new Set(asking),
  };
}

/** Returns the times at which the owner's failed scans may be retried. */
async function reconcileOwner(invocation: Invocation, owner: ObservedOwner, state: NamespaceState): Promise<number[]> {
  const { context, kinds, store, waivers } = invocation;
  const { object, ref } = owner;
  // The garbage collector is about to delete its reports, and each would come back.
  if (object?.metadata.deletionTimestamp) return [];
  const { containers, isLeftOut } = planReports(owner, state.namespace, context.settings);
  const existing = state.reports.get(workloadId(ref)) ?? [];
  const containerOf = (report: KubeObject): string => reportedBy(report)?.container ?? '';
  const reportOf = (kind: ImageReportKind, container: string): KubeObject | undefined =>
    existing.find((report) => report.kind === kind && containerOf(report) === container);

  async function syncContainer(workload: KubeObject, container: PlannedContainer): Promise<readonly number[]> {
    const asking = { workload: ref, onlyCollects: !state.mayRequest.has(owner) };
    const images = await readImages(store, workload, container, asking);
    await context.send(scanImageQueue, images.needs.requests);
    const subject = { owner: workload, container: container.name, images, waivers };
    await inTurn([
      ...kinds.map((kind) => () => syncReport(context, kind, subject, reportOf(kind, container.name))),
      ...images.failures.map(
        (message) => () =>
          postEvent(context.kube, referenceTo(workload), { type: 'Warning', reason: 'ScanFailed', message }),
      ),
    ]);
    return images.needs.retryAt;
  }

  const kept = new Set(containers.flatMap(({ name }) => kinds.map((kind) => reportOf(kind, name))));
  const unwanted = existing.filter(
    (report) => !kept.has(report) && (isOurs(report) || !isLeftOut(containerOf(report))),
  );
  const retryAt = await inTurn([
    ...(object ? containers.map((container) => () => syncContainer(object, container)) : []),
    ...unwanted.map((report) => () => removeReport(context.kube, report).then(() => [])),
  ]);
  return retryAt.flat();
}

/** Runs every step, so that one failure stops no other, and then throws the error that is most worth a retry. */
async function inTurn<T>(steps: readonly (() => Promise<T>)[]): Promise<T[]> {
  const values: T[] = [];
  const errors: unknown[] = [];
  for (const step of steps) {
    try {
      values.push(await step());
    } catch (error) {
      // A namespace that is being deleted takes no new objects, though its pods may run for a while yet.
      if (!(hasStatus(error, 403) && error.message.includes('being terminated'))) errors.push(error);
    }
  }
  if (errors.length > 0) throw errors.find((error) => !(error instanceof TerminalError)) ?? errors[0];
  return values;
}
