import { ignoreStatus } from '../../clients/kube/errors.ts';
import type { KubeObject, Resource } from '../../clients/kube/objects.ts';
import { CONFIG_MAPS } from '../../clients/kube/resources.ts';
import { type ReconcileRequest, requestFor } from '../../clients/queue/queue-spec.ts';
import { PolicyError } from '../../clients/trivy/config-guard.ts';
import { healthSubscription } from '../../core/controller/health.ts';
import type { ClusterView, Subscription } from '../../core/informer/subscription.ts';
import { ASSESSMENT_REPORTS, AUDIT_REPORTS } from '../../core/reports/audits/api.ts';
import { isInScope, keyOf, manifestOf, REVISION } from '../../core/reports/audits/audited-object.ts';
import { looksGenerated } from '../../core/reports/audits/controllers.ts';
import { IGNORED_CHECKS } from '../../core/reports/audits/ignored-checks.ts';
import { type AuditedKind, DEPLOYMENTS, KINDS, REPLICA_SETS } from '../../core/reports/audits/kinds.ts';
import { parsePolicies, policyData } from '../../core/reports/audits/policies.ts';
import { policyFailureOf } from '../../core/reports/audits/policy-failure.ts';
import { changesUnseen, fieldsFor } from '../../core/reports/audits/policy-input.ts';
import { auditConfigsQueue, type ObjectKey, PURGE_STALE, purgeReportsQueue } from '../../core/reports/audits/queues.ts';
import { watchedAuditReports } from '../../core/reports/audits/read-routing.ts';
import { assessmentsFor, isReportable, planRouting, widestKey } from '../../core/reports/audits/routing.ts';
import { type AuditSettings, auditSection } from '../../core/reports/audits/settings.ts';
import { subjectKey } from '../../core/reports/audits/staleness.ts';
import { expiryOf } from '../../core/waivers/expiry.ts';
import { underWaivers } from '../../core/waivers/settings.ts';

export async function auditSubscriptions(settings: AuditSettings, view: ClusterView): Promise<Subscription[]> {
  const served = watchedAuditReports(view);
  for (const { kind } of AUDIT_REPORTS.filter((resource) => !served.includes(resource)))
    view.note('CRDNotInstalled', `idle: the ${kind} CRD is not installed; \`ashore crds\` prints it`);
  if (served.length === 0) return [];
  const audit = (key: ObjectKey): ReconcileRequest[] => [requestFor(auditConfigsQueue, view.cluster, key)];

  const routing = planRouting({ settings: view.settings, served, inUse: served.map(({ kind }) => kind) });

  const everyWrite = await kindsThatCountEveryWrite(settings, view);
  const objects = (resource: AuditedKind): Subscription => {
    const changesWith = everyWrite.includes(resource.kind) ? 'resourceVersion' : resource.changesWith;
    // A new id queues every object again, so findings move as soon as their new report's CRD comes or goes.
    const assessments = assessmentsFor(widestKey(resource), routing.written);
    return {
      id: `objects by ${changesWith}${assessments ? ` for ${assessments.kind}` : ''} ${underWaivers(view)}`,
      resource,
      metadataOnly: changesWith !== 'content',
      // Of the kinds that change with their content, only a pod has an outline, and that has a hash of its spec.
      outlined: true,
      observe: (object) =>
        isInScope(settings, keyOf(object)) && !looksGenerated(object)
          ? { fingerprint: fingerprintOf(object, changesWith), requests: audit(keyOf(object)) }
          : undefined,
    };
  };

  const rollouts: Subscription = {
    id: 'rollouts',
    resource: DEPLOYMENTS,
    outlined: true,
    metadataOnly: true,
    // A new Deployment needs no key, because its ReplicaSets queue themselves.
    enqueueOn: ['changed'],
    observe(deployment) {
      const { namespace, annotations } = deployment.metadata;
      if (!isInScope(settings, { kind: REPLICA_SETS.kind, namespace })) return undefined;
      const fingerprint = [annotations?.[REVISION], annotations?.[IGNORED_CHECKS], expiryOf(deployment)];
      return { fingerprint, requests: audit(keyOf(deployment)) };
    },
  };

  const reports = (resource: Resource): Subscription => ({
    id: 'reports',
    resource,
    metadataOnly: true,
    enqueueOn: ['deleted'],
    deletionsOnly: ASSESSMENT_REPORTS.includes(resource),
    observe(report) {
      const key = subjectKey(report);
      return key && isInScope(settings, key)
        ? { fingerprint: null, requests: audit({ ...key, cause: 'unreported' }) }
        : undefined;
    },
  });

  const failures = (resource: Resource): Subscription =>
    healthSubscription(
      view.cluster,
      auditSection,
      { resource, metadataOnly: true },
      (report) => policyFailureOf(report)?.message,
    );

  const policies: Subscription = {
    id: 'policies',
    resource: CONFIG_MAPS,
    scope: settings.policiesConfigMap,
    metadataOnly: true,
    observe: ({ metadata }) => ({
      fingerprint: metadata.resourceVersion,
      requests: [requestFor(purgeReportsQueue, view.cluster, PURGE_STALE)],
    }),
  };

  const audited = KINDS.filter((resource) => settings.kinds.includes(resource.kind) && isReportable(resource, routing));
  return [
    policies,
    ...served.map(reports),
    ...served.map(failures),
    ...audited.map(objects),
    ...(audited.includes(REPLICA_SETS) ? [rollouts] : []),
  ];
}

/** The kinds whose policies read a field such as `status`. The hourly resync covers for policies that we cannot read. */
async function kindsThatCountEveryWrite(settings: AuditSettings, view: ClusterView): Promise<string[]> {
  const configMap = await ignoreStatus([403], view.configMap(settings.policiesConfigMap));
  try {
    const custom = parsePolicies(policyData(configMap?.data));
    return settings.kinds.filter((kind) => changesUnseen(fieldsFor(kind, custom)));
  } catch (error) {
    if (error instanceof PolicyError) return [];
    throw error;
  }
}

function fingerprintOf(object: KubeObject, changesWith: AuditedKind['changesWith']): unknown {
  const { metadata } = object;
  if (changesWith === 'content') return manifestOf(object);
  // A watch that is shared with another feature may bring more than the metadata.
  return [metadata[changesWith], manifestOf(object).metadata, metadata.annotations?.[REVISION]];
}
