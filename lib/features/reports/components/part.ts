import { isWrittenByAshore } from '../../../clients/kube/objects.ts';
import { NODES, PODS } from '../../../clients/kube/resources.ts';
import { requestFor } from '../../../clients/queue/queue-spec.ts';
import { cleanupQueue } from '../../../core/controller/cleanup-queue.ts';
import { allow, POD_IDENTITIES } from '../../../core/controller/rbac.ts';
import { REGISTRY_STATEMENTS } from '../../../core/images/rbac.ts';
import type { ClusterView, Subscription } from '../../../core/informer/subscription.ts';
import { scanComponentsQueue } from '../../../core/reports/components.ts';
import { type ReportSettings, whenKind, writesKind } from '../../../core/reports/settings.ts';
import { waiverReaderRule } from '../../../core/waivers/rbac.ts';
import { underWaivers } from '../../../core/waivers/settings.ts';
import type { Part } from '../part.ts';
import { KIND, CLUSTER_VULNERABILITY_REPORTS as REPORTS } from './api.ts';
import { componentOfPod, componentsOfNode, POD_SCOPES } from './components.ts';

/** Only versions are in the fingerprints, so a node's heartbeat and a pod's restart queue nothing. */
function subscriptions(settings: ReportSettings, view: ClusterView): Subscription[] {
  if (!writesKind(settings, KIND) || !view.find(REPORTS.group, KIND)) return [];
  const requests = [requestFor(scanComponentsQueue, view.cluster, {})];
  const pods = POD_SCOPES.map(
    (scope, at): Subscription => ({
      id: `components ${at}`,
      resource: PODS,
      scope,
      observe(pod) {
        const fingerprint = componentOfPod(pod);
        return fingerprint && { fingerprint, requests };
      },
    }),
  );
  return [
    ...pods,
    { id: 'components', resource: NODES, observe: (node) => ({ fingerprint: componentsOfNode(node), requests }) },
    {
      id: `components ${underWaivers(view)}`,
      resource: REPORTS,
      metadataOnly: true,
      enqueueOn: ['listed', 'deleted', 'resync'],
      observe: () => ({ fingerprint: null, requests }),
    },
  ];
}

export const componentReports: Part = {
  // The advisory database may be mirrored in ECR.
  controllers: [
    {
      queue: scanComponentsQueue,
      usesTrivy: true,
      iam: {
        reads: ['database', 'advisories', 'components', 'waivers'],
        writes: ['database', 'advisories', 'components'],
        deletes: ['advisories/claims'],
        statements: REGISTRY_STATEMENTS,
      },
    },
  ],
  rbac: [
    allow([POD_IDENTITIES.forwarder], ['list', 'watch'], [NODES, PODS, REPORTS], whenKind(KIND)),
    allow([scanComponentsQueue], ['list'], [NODES, PODS], whenKind(KIND)),
    allow([scanComponentsQueue], ['get', 'list', 'create', 'update', 'patch', 'delete'], [REPORTS], whenKind(KIND)),
    allow([cleanupQueue], ['get', 'list'], [REPORTS], whenKind(KIND)),
    waiverReaderRule(scanComponentsQueue, whenKind(KIND)),
  ],
  storeLifetimeDays: { components: 30 },
  judgedKinds: [
    { resource: REPORTS, ...whenKind(KIND), requestFor: (cluster) => requestFor(scanComponentsQueue, cluster, {}) },
  ],
  ownedKinds: [{ category: 'reports', kinds: [REPORTS], isOurs: isWrittenByAshore }],
  subscriptions,
  resync: async (context) => (await import('./observe.ts')).resyncComponents(context),
  health: async (clusterContext) => (await import('./observe.ts')).componentHealth(clusterContext),
  crds: async () => [(await import('../../../core/reports/crd.ts')).vulnerabilityCrd(KIND)],
};
