import pLimit from 'p-limit';
import { uniqueBy } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import { ignoreStatus } from '../../clients/kube/errors.ts';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import { checkMatcher } from '../../core/findings/check-id.ts';
import { checkRowsOf, nameOf } from '../../core/findings/check-rows.ts';
import { SEVERITIES, type Severity } from '../../core/findings/findings.ts';
import { type Asked, clipField, type Part, type Reading } from '../../core/findings/inventory.ts';
import type { CheckRow, FailureRow } from '../../core/findings/inventory-rows.ts';
import { isOwnedBy } from '../../core/findings/ownership.ts';
import { type AuditCheck, type AuditReport, auditedBy } from '../../core/reports/audits/api.ts';
import { KINDS } from '../../core/reports/audits/kinds.ts';
import { auditReportKinds, supersededFilter, whyUnaudited } from '../../core/reports/audits/read-routing.ts';
import { allChecksOf, waiverNow } from '../../core/reports/audits/waived-checks.ts';
import { readWaivers } from '../../core/waivers/read.ts';
import { subjectFinder } from './subjects.ts';

export * from './inventory-coverage.ts';

const DEFAULT_ROLES = 'kubernetes.io/bootstrapping=rbac-defaults';

export const checks: Part<CheckRow> = async (clusterContext, { owners }) => {
  // Reports are read even under invalid settings. It is the part `audits` that fails then.
  const [resources, note] = await Promise.all([
    auditReportKinds(clusterContext),
    whyUnaudited(clusterContext).catch(messageOf),
  ]);
  const failuresIn = await failureReader(clusterContext, { owners });
  return {
    resources,
    pageSize: 100,
    note,
    rowsOf: async (reports) => checkRowsOf(await failuresIn(reports)),
  };
};

/** Each object that fails the check which is asked for. It takes any spelling of an id, and `*` for anything. */
export async function failures(
  clusterContext: ClusterContext,
  { check = '', owners }: Asked,
): Promise<Reading<FailureRow>> {
  const failuresIn = await failureReader(clusterContext, { owners, needsWorkloads: true });
  return {
    resources: await auditReportKinds(clusterContext),
    pageSize: 100,
    note: await whyUnaudited(clusterContext).catch(messageOf),
    rowsOf: (reports) => failuresIn(reports, checkMatcher(check)),
  };
}

/** Checks are judged here, so that a report which is behind its waivers misleads nobody. */
async function failureReader(
  clusterContext: ClusterContext,
  { owners, needsWorkloads = false }: Pick<Asked, 'owners'> & { readonly needsWorkloads?: boolean },
): Promise<(reports: readonly AuditReport[], isWanted?: (id: string) => boolean) => Promise<FailureRow[]>> {
  let defaultRoles: Promise<ReadonlySet<string>> | undefined;
  const withoutSuperseded = supersededFilter(clusterContext);
  const waivers = await readWaivers(clusterContext);
  const subjectOf = await subjectFinder(clusterContext, {
    needsWorkloads: needsWorkloads || waivers.mayWaiveChecks,
    isFiltered: owners !== undefined,
  });

  async function failuresOf(
    report: AuditReport,
    isWanted: (id: string) => boolean,
  ): Promise<Omit<FailureRow, 'isDefaultRole'>[]> {
    const { kind, namespace, name } = auditedBy(report) ?? { kind: report.kind, ...report.metadata };
    const failed = allChecksOf(report).filter(({ check }) => !check.success && isWanted(check.checkID));
    if (failed.length === 0) return [];
    const subject = await subjectOf({ kind, namespace, name });
    if (!isOwnedBy(owners, subject.owner)) return [];
    // A check may be listed once for each container.
    return uniqueBy(failed, ({ check }) => check.checkID).map(({ check, waiver }) => ({
      kind,
      namespace,
      name,
      id: clipField(check.checkID),
      title: clipField(check.title ?? check.message ?? ''),
      severity: severityOf(check),
      message: clipField(check.messages?.[0] ?? check.message ?? ''),
      ...subject,
      waiver: waiverNow(check.checkID, waiver, waivers, { namespace, ...subject }),
    }));
  }

  return async (reports, isWanted = () => true) => {
    const current = await withoutSuperseded(reports);
    const rows = (await pLimit(IN_FLIGHT).map(current, (report) => failuresOf(report, isWanted))).flat();
    if (rows.some(({ kind }) => kind.includes('Role'))) defaultRoles ??= readDefaultRoles(clusterContext);
    const defaults = await defaultRoles;
    return rows.map((row) => ({ ...row, isDefaultRole: defaults?.has(nameOf(row)) ?? false }));
  };
}

/** The API server labels the roles and bindings that it creates. Where they may not be listed, all count as users'. */
async function readDefaultRoles(clusterContext: ClusterContext): Promise<Set<string>> {
  const kube = clusterContext.kube('off');
  const lists = KINDS.filter(({ group }) => group === 'rbac.authorization.k8s.io').map((resource) =>
    ignoreStatus([403], Array.fromAsync(kube.list(resource, { labelSelector: DEFAULT_ROLES, metadataOnly: true }))),
  );
  // A tenant can put that label on a Role, but Kubernetes creates Roles only in its own two namespaces.
  const own = (await Promise.all(lists))
    .flatMap((objects = []) => objects)
    .filter(({ metadata: { namespace } }) => !namespace || ['kube-system', 'kube-public'].includes(namespace));
  return new Set(own.map(({ kind, metadata }) => nameOf({ kind, ...metadata })));
}

/** Starboard's format has only two levels. Each counts as the worst that it may stand for, so --fail-on misses none. */
function severityOf({ severity }: AuditCheck): Severity {
  if (severity === 'danger') return 'CRITICAL';
  if (severity === 'warning') return 'MEDIUM';
  return SEVERITIES.find((level) => level === severity) ?? 'UNKNOWN';
}
