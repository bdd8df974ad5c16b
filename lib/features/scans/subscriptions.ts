import { coversNamespace } from '../../base/namespace-filter.ts';
import { findCondition } from '../../clients/kube/conditions.ts';
import { controllerOf, groupOf, type KubeObject, type Resource } from '../../clients/kube/objects.ts';
import type { Pod } from '../../clients/kube/outlines.ts';
import { PODS } from '../../clients/kube/resources.ts';
import { type ReconcileRequest, requestFor } from '../../clients/queue/queue-spec.ts';
import { healthSubscription } from '../../core/controller/health.ts';
import { IGNORE_UNFIXED, startedContainers } from '../../core/images/pod.ts';
import { labelHintOf } from '../../core/images/pod-labels.ts';
import type { WorkloadKey } from '../../core/images/queues.ts';
import { reconcileScansQueue } from '../../core/images/queues.ts';
import { isWorkloadKind, WORKLOAD_LABEL, WORKLOAD_RESOURCES } from '../../core/images/workloads.ts';
import type { ClusterView, Subscription } from '../../core/informer/subscription.ts';
import { underWaivers } from '../../core/waivers/settings.ts';
import { isManaged, SCANS, type Scan } from './api.ts';
import { CUSTOM_WORKLOADS } from './rbac.ts';
import { REPORT_APIS } from './report.ts';
import { type ScanSettings, scanSection } from './settings.ts';

type Target = Omit<WorkloadKey, 'namespace'>;

export function scanSubscriptions(settings: ScanSettings, view: ClusterView): Subscription[] {
  if (!view.find(SCANS.group, SCANS.kind)) {
    view.note('CRDNotInstalled', 'idle: the ContainerImageScan CRD is not installed; `ashore crds` prints it');
    return [];
  }
  const isServed = ({ group, version, kind }: Resource): boolean =>
    view.apiResources.resources.some((each) => each.group === group && each.version === version && each.kind === kind);
  const reportApi = REPORT_APIS.find(isServed);

  const isCovered = ({ metadata }: KubeObject): boolean =>
    coversNamespace(settings.namespaces, metadata.namespace ?? '');
  const requests = (
    { metadata: { namespace = '' } }: KubeObject,
    ...targets: (Target | undefined)[]
  ): ReconcileRequest[] =>
    targets.flatMap((target) =>
      target ? requestFor(reconcileScansQueue, view.cluster, { namespace, ...target }) : [],
    );
  const itself = ({ apiVersion, kind, metadata }: KubeObject): Target => ({
    group: groupOf(apiVersion),
    kind,
    name: metadata.name,
  });
  function controller(object: KubeObject): Target | undefined {
    const owner = controllerOf(object);
    const target = owner && { group: groupOf(owner.apiVersion), kind: owner.kind, name: owner.name };
    return target && isWorkloadKind(settings, target.group, target.kind) ? target : undefined;
  }

  const pods: Subscription<Pod> = {
    // Findings move when a report API comes or goes.
    id: `pods for ${reportApi?.group}`,
    resource: PODS,
    sendsVersion: true,
    mergesReplicas: true,
    outlined: true,
    observe(pod) {
      const containers = startedContainers(pod);
      if (containers.length === 0 || !isCovered(pod)) return undefined;
      const { labels, annotations } = pod.metadata;
      const fingerprint = [
        containers,
        labels,
        annotations?.[IGNORE_UNFIXED],
        pod.spec.nodeName,
        controllerOf(pod)?.uid,
      ];
      const [owner, hint] = [controller(pod), labelHintOf(pod)];
      // No selector finds a pod without labels.
      return { fingerprint, requests: requests(pod, owner && hint ? { ...owner, ...hint } : itself(pod)) };
    },
  };

  const workload = (resource: Resource): Subscription => ({
    id: 'workloads',
    ...(!WORKLOAD_RESOURCES.some(({ group }) => group === resource.group) && { grantedBy: CUSTOM_WORKLOADS.path }),
    resource,
    metadataOnly: true,
    outlined: true,
    // A new workload needs no key, because its pods queue it.
    enqueueOn: ['changed', 'deleted'],
    observe: (object) =>
      isCovered(object)
        ? {
            fingerprint: [object.metadata.annotations?.[IGNORE_UNFIXED], controllerOf(object)?.uid],
            requests: requests(object, itself(object), controller(object)),
          }
        : undefined,
  });

  const scans: Subscription<Scan> = {
    id: `scans ${underWaivers(view)}`,
    resource: SCANS,
    enqueueOn: ['listed', 'changed', 'deleted', 'resync'],
    observe(scan) {
      if (!isManaged(scan)) return undefined;
      const { group, kind, name } = scan.spec.workload;
      const isOurs = scan.metadata.labels?.[WORKLOAD_LABEL] !== undefined;
      return { fingerprint: scan.spec, requests: requests(scan, isOurs ? { group, kind, name } : itself(scan)) };
    },
  };

  const reports = (resource: Resource): Subscription => ({
    id: 'reports',
    resource,
    scope: { labelSelector: WORKLOAD_LABEL },
    metadataOnly: true,
    enqueueOn: ['deleted'],
    observe: (report) => ({
      fingerprint: null,
      requests: requests(report, { group: SCANS.group, kind: SCANS.kind, name: report.metadata.name }),
    }),
  });

  const workloadResources = settings.workloadKinds.flatMap(({ group, kind }) => {
    const resource = view.find(group, kind);
    if (!resource) view.note('Degraded', `workload kind ${kind}.${group} is not served`);
    return resource ?? [];
  });
  const health = healthSubscription<Scan>(
    view.cluster,
    scanSection,
    { resource: SCANS },
    (scan) => findCondition(scan.status?.conditions, 'Stalled')?.reason,
  );
  return [pods, scans, health, ...workloadResources.map(workload), ...(reportApi ? [reports(reportApi)] : [])];
}
