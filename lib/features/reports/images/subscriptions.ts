import { coversNamespace } from '../../../base/namespace-filter.ts';
import { controllerOf, groupOf, type KubeObject, type Resource } from '../../../clients/kube/objects.ts';
import type { Pod } from '../../../clients/kube/outlines.ts';
import { PODS } from '../../../clients/kube/resources.ts';
import { type ReconcileRequest, requestFor } from '../../../clients/queue/queue-spec.ts';
import { isFinished, startedContainers } from '../../../core/images/pod.ts';
import { labelHintOf } from '../../../core/images/pod-labels.ts';
import { reconcileReportsQueue, type WorkloadKey } from '../../../core/images/queues.ts';
import { refOf, WORKLOAD_LABEL } from '../../../core/images/workloads.ts';
import type { ClusterView, Subscription } from '../../../core/informer/subscription.ts';
import { claimedController, looksGenerated } from '../../../core/reports/audits/controllers.ts';
import { REPORT_GROUP, reportResource } from '../../../core/reports/kinds.ts';
import { imageKindsOf, type ReportSettings } from '../../../core/reports/settings.ts';
import { underWaivers } from '../../../core/waivers/settings.ts';
import { CONTROLLERS, declaredImages, revisionOf } from './owners.ts';
import { reportedBy } from './reported.ts';

export function imageSubscriptions(settings: ReportSettings, view: ClusterView): Subscription[] {
  const kinds = imageKindsOf(settings).filter((kind) => view.find(REPORT_GROUP, kind));
  if (kinds.length === 0) return [];

  const isCovered = ({ metadata }: KubeObject): boolean =>
    coversNamespace(settings.namespaces, metadata.namespace ?? '');
  const requests = ({ metadata }: KubeObject, target: Omit<WorkloadKey, 'namespace'>): ReconcileRequest[] => [
    requestFor(reconcileReportsQueue, view.cluster, { namespace: metadata.namespace ?? '', ...target }),
  ];
  // A kind whose CRD arrives later needs every owner queued again.
  const forKinds = `for ${kinds.join()} ${underWaivers(view)}`;

  const controllers = (resource: Resource): Subscription => ({
    id: `controllers ${forKinds}`,
    resource,
    metadataOnly: true,
    outlined: true,
    observe(object) {
      if (!isCovered(object) || looksGenerated(object)) return undefined;
      const { generation, labels } = object.metadata;
      const fingerprint = [generation, labels, revisionOf(object), controllerOf(object)?.uid];
      return { fingerprint, requests: requests(object, refOf(object)) };
    },
  });

  /** Replicas have equal fingerprints and keys, so the forwarder keeps one copy for them all. */
  const replicas: Subscription<Pod> = {
    id: 'replicas',
    resource: PODS,
    outlined: true,
    sendsVersion: true,
    mergesReplicas: true,
    // A list queues their controller already.
    enqueueOn: ['created', 'changed', 'deleted'],
    observe(pod) {
      const [owner, hint, containers] = [claimedController(pod), labelHintOf(pod), startedContainers(pod)];
      if (!owner || !hint || containers.length === 0 || !isCovered(pod)) return undefined;
      const target = { group: groupOf(owner.apiVersion), kind: owner.kind, name: owner.name, ...hint };
      return { fingerprint: [containers, isFinished(pod), owner.uid], requests: requests(pod, target) };
    },
  };

  /** No selector finds a pod without labels, so such a pod queues itself too. */
  const singlePods: Subscription<Pod> = {
    id: `pods ${forKinds}`,
    resource: PODS,
    outlined: true,
    observe(pod) {
      if ((claimedController(pod) && labelHintOf(pod)) || !isCovered(pod)) return undefined;
      const fingerprint = [[...declaredImages(pod)], startedContainers(pod), pod.metadata.labels];
      return { fingerprint, requests: requests(pod, refOf(pod)) };
    },
  };

  const reports = (resource: Resource): Subscription => ({
    id: 'reports',
    resource,
    scope: { labelSelector: WORKLOAD_LABEL },
    metadataOnly: true,
    deletionsOnly: true,
    enqueueOn: ['deleted'],
    observe(report) {
      const owner = reportedBy(report)?.owner;
      return owner && { fingerprint: null, requests: requests(report, owner) };
    },
  });

  return [replicas, singlePods, ...CONTROLLERS.map(controllers), ...kinds.map(reportResource).map(reports)];
}
