import { isWrittenByAshore } from '../../clients/kube/objects.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { Feature } from '../../core/controller/feature.ts';
import type { JudgedKind } from '../../core/controller/feature-spec.ts';
import { ASSESSMENT_REPORTS, AUDIT_REPORTS, LEASE, LEASES } from '../../core/reports/audits/api.ts';
import { auditConfigsQueue, purgeReportsQueue } from '../../core/reports/audits/queues.ts';
import { type AuditSettings, auditSection } from '../../core/reports/audits/settings.ts';
import { subjectKey } from '../../core/reports/audits/staleness.ts';
import { syncComplianceQueue } from '../../core/reports/compliance-queue.ts';
import { AUDITS_RBAC } from './rbac.ts';
import { auditSubscriptions } from './subscriptions.ts';

const AUDIT_SWITCH = 'OPERATOR_CONFIG_AUDIT_SCANNER_ENABLED';

const JUDGED_AUDITS: readonly JudgedKind[] = [...AUDIT_REPORTS, ...ASSESSMENT_REPORTS].map((resource) => ({
  resource,
  ...(ASSESSMENT_REPORTS.includes(resource) && { when: { setting: 'reports.kinds', hasKind: resource.kind } }),
  requestFor(cluster, report) {
    const key = subjectKey(report);
    return key && requestFor(auditConfigsQueue, cluster, key);
  },
}));

export const audits: Feature<AuditSettings> = {
  section: auditSection,
  isIndexed: true,
  controllers: [
    {
      queue: auditConfigsQueue,
      usesTrivy: true,
      iam: {
        sendsTo: [purgeReportsQueue, syncComplianceQueue, cleanupQueue],
        reads: ['waivers', 'assessments'],
        writes: ['assessments'],
      },
    },
    { queue: purgeReportsQueue, usesTrivy: true, iam: { sendsTo: [auditConfigsQueue, cleanupQueue] } },
  ],
  rbac: AUDITS_RBAC,
  storeLifetimeDays: { assessments: 30 },
  ownedKinds: [
    { category: 'reports', kinds: AUDIT_REPORTS, isOurs: isWrittenByAshore },
    { category: 'state', kinds: [LEASES], namespace: LEASE.namespace, isOurs: isWrittenByAshore },
  ],
  judgedKinds: JUDGED_AUDITS,
  conflictingControllers: [
    { name: 'trivy-operator', switches: [AUDIT_SWITCH] },
    { name: 'starboard-operator', switches: [AUDIT_SWITCH, 'OPERATOR_CONFIG_AUDIT_SCANNER_BUILTIN'] },
  ],
  subscriptions: auditSubscriptions,
  resync: async (context) => (await import('./resync.ts')).resyncAudits(context),
  health: async (clusterContext) => (await import('./inventory-coverage.ts')).auditHealth(clusterContext),
  crds: async ({ format }) => (await import('../../core/reports/audits/crd.ts')).auditCrds(format),
};
