import { uniqueBy } from '../../base/collections.ts';
import { describeRef, type KubeObject } from '../../clients/kube/objects.ts';
import { PolicyError } from '../../clients/trivy/config-guard.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import { auditedBy } from '../../core/reports/audits/api.ts';
import { POLICY_FAILURE, type PolicyFailure, policyFailureOf } from '../../core/reports/audits/policy-failure.ts';
import { readPolicyState } from '../../core/reports/audits/policy-state.ts';
import type { ObjectKey } from '../../core/reports/audits/queues.ts';
import { permitted, readPolicies, usablePolicies } from '../../core/reports/audits/read-policies.ts';
import { auditReportKinds, supersededFilter } from '../../core/reports/audits/read-routing.ts';
import { auditSection } from '../../core/reports/audits/settings.ts';
import { objectId } from '../../core/reports/audits/staleness.ts';
import { isWithheld, NOT_ALLOWED } from './accept-policies.ts';
import { policyWarnings } from './policy-warnings.ts';

export interface PolicyProblem {
  readonly reason: string;
  readonly message: string;
  readonly fix: string;
  /** Whether findings are missing for certain. Otherwise it is a warning, and may be what the user meant. */
  readonly isFailure: boolean;
  /** How many objects a policy failed on. Absent for a problem of the whole cluster. */
  readonly objects?: number;
}

const MAX_FAILURES = 10;

/** Why a cluster's custom policies find less than their text says. It only reads, and runs no Rego. */
export async function policyProblems(
  clusterContext: ClusterContext,
  { ofSingleObjects = true } = {},
): Promise<PolicyProblem[]> {
  const context = await clusterContext.forFeature(auditSection);
  const { kube, settings } = context;
  const resources = settings.mode === 'off' ? [] : await auditReportKinds(clusterContext);
  if (resources.length === 0) return [];
  const [configMap, { state }] = await Promise.all([readPolicies(context), readPolicyState(kube)]);
  const fix = `correct the ConfigMap ${describeRef(settings.policiesConfigMap)}`;

  const failed: KubeObject[] = [];
  for (const resource of ofSingleObjects ? resources : [])
    for await (const report of kube.list(resource, { labelSelector: POLICY_FAILURE, metadataOnly: true }))
      failed.push(report);
  const problems = failuresOf(
    uniqueBy(await supersededFilter(clusterContext)(failed), (report) => objectId(subjectOf(report))),
    fix,
  );

  const offered = usablePolicies(permitted(context, configMap?.data));
  const refusal = offered instanceof PolicyError ? offered : state?.problem;
  if (refusal) {
    const message = `the custom policies were refused: ${refusal.message}`;
    problems.push({ reason: refusal.reason, message, fix, isFailure: true });
  }
  if (isWithheld(context, configMap)) {
    const allow = 'run `ashore cluster add` again with --allow-custom-policies, or remove the policies';
    problems.push({ ...NOT_ALLOWED, fix: allow, isFailure: false });
  }
  const warnings = offered instanceof PolicyError ? [] : policyWarnings(offered, settings);
  return [...problems, ...warnings.map((warning) => ({ ...warning, isFailure: false }))];
}

const subjectOf = (report: KubeObject): ObjectKey => auditedBy(report) ?? { kind: report.kind, ...report.metadata };

function failuresOf(reports: readonly KubeObject[], fix: string): PolicyProblem[] {
  const byMessage = Map.groupBy(reports, (report) => policyFailureOf(report)?.message);
  return [...byMessage.values()].slice(0, MAX_FAILURES).map((same) => {
    const first = same[0] as KubeObject;
    const { reason, message } = policyFailureOf(first) as PolicyFailure;
    const audited = subjectOf(first);
    const objects = `${objectId(audited)}${same.length > 1 ? ` and ${same.length - 1} more` : ''}`;
    return {
      reason,
      message: `a custom policy failed on ${objects}: ${message}`,
      fix,
      isFailure: true,
      objects: same.length,
    };
  });
}
