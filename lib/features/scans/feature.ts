import { requestFor } from '../../clients/queue/queue-spec.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { Feature } from '../../core/controller/feature.ts';
import { reconcileReportsQueue, reconcileScansQueue, scanImageQueue } from '../../core/images/queues.ts';
import { REGISTRY_STATEMENTS } from '../../core/images/rbac.ts';
import { WORKLOAD_LABEL } from '../../core/images/workloads.ts';
import { SCANS } from './api.ts';
import { SCANS_RBAC } from './rbac.ts';
import { REPORT_APIS } from './report.ts';
import { type ScanSettings, scanSection } from './settings.ts';
import { scanSubscriptions } from './subscriptions.ts';

const STORE_FOLDERS = [
  'results',
  'sboms',
  'failures',
  'database',
  'advisories',
  'repulls',
  'registries',
  'tags',
  'extras',
];

export const scans: Feature<ScanSettings> = {
  section: scanSection,
  isIndexed: true,
  controllers: [
    {
      queue: reconcileScansQueue,
      iam: { sendsTo: [scanImageQueue, reconcileReportsQueue], reads: ['results', 'failures', 'repulls', 'waivers'] },
    },
    {
      queue: scanImageQueue,
      usesTrivy: true,
      // A request names whose pull secrets to use, and holds up the whole fleet's scan of that digest.
      isClosedToClusters: true,
      iam: {
        sendsTo: [reconcileScansQueue, reconcileReportsQueue, cleanupQueue],
        reads: STORE_FOLDERS,
        writes: STORE_FOLDERS,
        deletes: ['advisories/claims'],
        statements: REGISTRY_STATEMENTS,
      },
    },
  ],
  rbac: SCANS_RBAC,
  // A result that is in use is rewritten at each rescan. An expired SBOM costs one pull.
  storeLifetimeDays: {
    advisories: 7,
    extras: 7,
    failures: 7,
    registries: 1,
    repulls: 7,
    results: 30,
    sboms: 90,
    tags: 30,
  },
  ownedKinds: [{ category: 'reports', kinds: [...REPORT_APIS, SCANS], labelSelector: WORKLOAD_LABEL }],
  judgedKinds: [
    {
      resource: SCANS,
      labelSelector: WORKLOAD_LABEL,
      requestFor: (cluster, { metadata: { namespace = '', name } }) =>
        requestFor(reconcileScansQueue, cluster, { namespace, group: SCANS.group, kind: SCANS.kind, name }),
    },
  ],
  conflictingControllers: [{ name: 'image-scanner-operator' }],
  subscriptions: scanSubscriptions,
  resync: async (context) => (await import('./resync.ts')).resyncScans(context),
  health: async (clusterContext) => (await import('./inventory-scans.ts')).scanHealth(clusterContext),
  crds: async () => [(await import('./crd.ts')).SCAN_CRD],
};
