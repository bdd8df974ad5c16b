import { remember } from '../../../base/collections.ts';
import { coversNamespace } from '../../../base/namespace-filter.ts';
import { controllerOf, describeRef, type KubeObject } from '../../../clients/kube/objects.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { PODS } from '../../../clients/kube/resources.ts';
import { requestFor } from '../../../clients/queue/queue-spec.ts';
import type { ReconcileContext } from '../../../core/controller/cluster-context.ts';
import type { ResyncItem } from '../../../core/controller/feature.ts';
import { reconcileReportsQueue, type WorkloadKey } from '../../../core/images/queues.ts';
import { refOf } from '../../../core/images/workloads.ts';
import { OUTDATED_ANNOTATION, RESOLVED_AT_ANNOTATION, SCANNED_AT_ANNOTATION } from '../../../core/reports/api.ts';
import { type Controller, isCopy, podsLeft, summariseController } from '../../../core/reports/audits/controllers.ts';
import { excludesImage, skipsWorkload } from '../../../core/reports/exclusions.ts';
import { type ImageReportKind, reportResource } from '../../../core/reports/kinds.ts';
import type { ReportSettings } from '../../../core/reports/settings.ts';
import { servedKinds } from './existing.ts';
import { CONTROLLERS, declaredImages, type Revision, revisionOf, supersededAmong } from './owners.ts';
import { isOurs, reportedBy } from './reported.ts';

/** All that is kept of a report. */
interface Report {
  readonly kind: string;
  readonly container: string;
  readonly isOurs: boolean;
  readonly isDue: boolean;
}

/** An object that has reports, or should have. */
interface Owner {
  readonly key: WorkloadKey;
  readonly reports: Report[];
  isLeftOut: boolean;
  /** Absent when it is gone, or its controller's reports stand for it. */
  found?: { readonly uid: string; readonly revision?: Revision | undefined; readonly containers: readonly string[] };
}

/** Owners whose reports are missing, due, still trivy-operator's, or no longer wanted. */
export async function resyncImageReports(context: ReconcileContext<ReportSettings>): Promise<ResyncItem[]> {
  const { kube, cluster, settings, runtime } = context;
  const kinds = await servedKinds(kube, settings);
  if (kinds.length === 0) return [];

  const owners = new Map<string, Owner>();
  function ownerAt({ metadata: { namespace = '' } }: KubeObject, ref: Omit<WorkloadKey, 'namespace'>): Owner {
    return remember(owners, `${namespace} ${ref.kind} ${ref.name}`, () => ({
      key: { namespace, ...ref },
      reports: [],
      isLeftOut: !coversNamespace(settings.namespaces, namespace),
    }));
  }

  const freshAfter = runtime.now() - settings.interval;
  for (const kind of kinds) {
    for await (const report of kube.list(reportResource(kind), { metadataOnly: true })) {
      const { owner, container = '' } = reportedBy(report) ?? {};
      if (owner)
        ownerAt(report, owner).reports.push({
          kind,
          container,
          isOurs: isOurs(report),
          isDue: isDue(report, freshAfter),
        });
    }
  }
  for await (const object of listOwners(kube)) {
    const owner = ownerAt(object, refOf(object));
    const { uid, deletionTimestamp } = object.metadata;
    // The reports of an object that is being deleted are left to the garbage collector.
    if (deletionTimestamp) owner.reports.length = 0;
    owner.isLeftOut = deletionTimestamp !== undefined || skipsWorkload(settings, object.metadata);
    const containers = owner.isLeftOut ? [] : await containersOf(context, object, owner.reports);
    owner.found = { uid, revision: revisionOf(object), containers };
  }

  const isSuperseded = supersededAmong(owners.values().map(({ found }) => found?.revision));
  const hasOldRevisions = owners.values().some(({ found }) => isSuperseded(found?.revision));
  const withPods = hasOldRevisions ? await podsLeft(kube, undefined) : new Map();
  return [...owners.values()].flatMap((owner) => {
    const { key, found } = owner;
    const isRetired = found !== undefined && isSuperseded(found.revision) && !withPods.has(found.uid);
    const chore = choreOf(owner, kinds, isRetired);
    if (!chore) return [];
    const request = requestFor(reconcileReportsQueue, cluster, key);
    return chore === 'check'
      ? { request }
      : { request, description: `${chore} the image reports of ${key.kind} ${describeRef(key)}` };
  });
}

/** Stands for the containers of a pod whose spec was not read. */
const ANY_CONTAINER = '';

/** The containers that must have reports, besides those that already have one of ours. */
async function containersOf(
  { kube, settings }: ReconcileContext<ReportSettings>,
  object: KubeObject,
  reports: readonly Report[],
): Promise<string[]> {
  // Pods are listed without their spec. It is read only to learn whether a pod without reports should have any.
  const isPod = object.kind === PODS.kind;
  if (isPod && reports.some((report) => report.isOurs)) return [];
  if (isPod && settings.excludeImages.length === 0) return [ANY_CONTAINER];
  const whole = isPod ? await kube.get(PODS, object.metadata) : object;
  return [...(whole ? declaredImages(whole) : [])].flatMap(([name, image]) =>
    excludesImage(settings, image) ? [] : name,
  );
}

function isDue({ metadata: { annotations = {} } }: KubeObject, freshAfter: number): boolean {
  const isOld = (key: string): boolean => Date.parse(annotations[key] ?? '') < freshAfter;
  return OUTDATED_ANNOTATION in annotations || isOld(SCANNED_AT_ANNOTATION) || isOld(RESOLVED_AT_ANNOTATION);
}

function choreOf(
  { reports, isLeftOut, found }: Owner,
  kinds: readonly ImageReportKind[],
  isRetired: boolean,
): 'remove' | 'take over' | 'write' | 'refresh' | 'check' | undefined {
  const ours = reports.filter((report) => report.isOurs);
  if (isLeftOut || !found || isRetired) return (isLeftOut ? ours : reports).length > 0 ? 'remove' : undefined;

  const containers = new Set([...found.containers, ...ours.map(({ container }) => container)]);
  if (reports.some((report) => !report.isOurs && containers.has(report.container))) return 'take over';
  const lacks = (kind: ImageReportKind): boolean =>
    containers.values().some((name) => !reports.some((report) => report.kind === kind && report.container === name));
  const lacking = kinds.filter(lacks);
  // An image with no packages never gets an SbomReport, so its absence alone is not listed as work.
  if (lacking.some((kind) => kind !== 'SbomReport')) return 'write';
  if (ours.some((report) => report.isDue)) return 'refresh';
  return lacking.length > 0 ? 'check' : undefined;
}

/** Every controller, and as metadata every pod, that no other object's reports stand for. */
async function* listOwners(kube: KubeReader): AsyncGenerator<KubeObject> {
  const controllers = new Map<string | undefined, Controller>();
  const standsAlone = (object: KubeObject): boolean => !isCopy(object, controllers.get(controllerOf(object)?.uid));
  for (const resource of CONTROLLERS) {
    for await (const object of kube.list(resource, { outlined: true })) {
      controllers.set(object.metadata.uid, summariseController(object));
      if (standsAlone(object)) yield object;
    }
  }
  for await (const pod of kube.list(PODS, { metadataOnly: true, outlined: true })) if (standsAlone(pod)) yield pod;
}
