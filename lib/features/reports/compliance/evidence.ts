import { remember } from '../../../base/collections.ts';
import { coversNamespace, type NamespaceFilter } from '../../../base/namespace-filter.ts';
import type { Policy } from '../../../clients/trivy/config-rego.ts';
import type { ClusterContext } from '../../../core/controller/cluster-context.ts';
import { canonicalCheckId } from '../../../core/findings/check-id.ts';
import type { Waived } from '../../../core/findings/findings.ts';
import { clipField } from '../../../core/findings/inventory.ts';
import type { AuditCheck, AuditReport } from '../../../core/reports/audits/api.ts';
import {
  auditCoverage,
  expectedPolicies,
  type ObjectAudit,
  type ReportReader,
} from '../../../core/reports/audits/coverage.ts';
import { whyUnaudited } from '../../../core/reports/audits/read-routing.ts';
import { auditSection } from '../../../core/reports/audits/settings.ts';
import { allChecksOf, waiverNow } from '../../../core/reports/audits/waived-checks.ts';
import { readWaivers } from '../../../core/waivers/read.ts';
import type { Waivers } from '../../../core/waivers/waivers.ts';

/** What all findings of one check have in common. */
export type CheckText = Pick<AuditCheck, 'severity' | 'title' | 'description' | 'category' | 'remediation'>;

export interface AuditFinding {
  readonly checkID: string;
  readonly message: string;
  /** The name of the report that has it. */
  readonly report: string;
  readonly waiver?: Waived | undefined;
}

/** All that compliance rests on in one cluster. It is JSON, and every check id in it is canonical. */
export type Evidence =
  | { readonly unaudited: string }
  | {
      readonly kinds: readonly string[];
      readonly ignoredChecks: readonly string[];
      /** The ids that the cluster's custom policies declare, with the kinds that each reads. */
      readonly customChecks: readonly { readonly id: string; readonly kinds: readonly string[] }[];
      readonly texts: readonly (readonly [id: string, text: CheckText])[];
      readonly objects: readonly ObjectAudit<AuditFinding>[];
    };

/** Reads a cluster's objects and audit reports, each once, and keeps the findings of `checks` alone. */
export async function readEvidence(
  clusterContext: ClusterContext,
  namespaces: NamespaceFilter,
  checks: readonly string[] | 'all',
  onPage?: ReportReader<AuditFinding>['onPage'],
): Promise<Evidence> {
  if (await clusterContext.isStopped(auditSection)) return { unaudited: 'The audits settings are invalid.' };
  const unaudited = await whyUnaudited(clusterContext);
  if (unaudited) return { unaudited };

  const wanted = checks === 'all' ? { has: () => true } : new Set(checks);
  const canonical = new Map<string, string>();
  const texts = new Map<string, CheckText>();
  const findingsIn = (report: AuditReport): AuditFinding[] =>
    allChecksOf(report).flatMap(({ check, waiver }) => {
      const checkID = remember(canonical, check.checkID, () => canonicalCheckId(check.checkID));
      if (check.success || !wanted.has(checkID)) return [];
      // A report in Starboard's format has no title, and may still be there after a change of format.
      if (!texts.get(checkID)?.title) texts.set(checkID, textOf(check));
      const message = clipField(check.messages?.[0] ?? check.message ?? '');
      return { checkID, message, report: report.metadata.name, waiver };
    });

  const context = await clusterContext.forFeature(auditSection);
  const { kinds, ignoredChecks } = context.settings;
  const { policies } = await expectedPolicies(context);
  const waivers = await readWaivers(clusterContext);
  const objects = (await auditCoverage(clusterContext, namespaces, { findingsIn, onPage })).map((object) =>
    judged(object, waivers),
  );
  const customChecks = policies.flatMap((policy) => {
    // `*` and `Workload` stand for whatever is audited.
    const read = policy.kinds.filter((kind) => kinds.includes(kind) || policy.namedKinds.includes(kind));
    return idsOf(policy).flatMap((id) => (wanted.has(id) ? { id, kinds: read } : []));
  });
  return { kinds, ignoredChecks, customChecks, texts: [...texts], objects };
}

/** What `readEvidence` would now give for these namespaces and checks, from an earlier reading of them all. */
export function narrowEvidence(
  evidence: Evidence,
  { namespaces, checks }: { readonly namespaces: NamespaceFilter; readonly checks: readonly string[] },
  waivers: Waivers,
): Evidence {
  if ('unaudited' in evidence) return evidence;
  const wanted = new Set(checks);
  const objects = evidence.objects
    .filter(({ namespace = '' }) => coversNamespace(namespaces, namespace))
    .map((object) =>
      judged({ ...object, findings: object.findings.filter(({ checkID }) => wanted.has(checkID)) }, waivers),
    );
  return { ...evidence, objects };
}

const judged = (object: ObjectAudit<AuditFinding>, waivers: Waivers): ObjectAudit<AuditFinding> => ({
  ...object,
  findings: object.findings.map((each) => ({ ...each, waiver: waiverNow(each.checkID, each.waiver, waivers, object) })),
});

function textOf({ severity, title, description, category, remediation }: AuditCheck): CheckText {
  const clipped = (text: string | undefined): string | undefined => text && clipField(text);
  return {
    severity: clipField(severity),
    title: clipped(title),
    description: clipped(description),
    category: clipped(category),
    remediation: clipped(remediation),
  };
}

const METADATA_ID = [
  /^__rego_metadata__\s*:?=\s*\{[^}]{0,10000}?"id"\s*:\s*"([^"]+)"/m,
  /^#\s*METADATA\s*\n(?:#.*\n){0,200}?#[ \t]+id:\s*["']?([^\s"']+)/m,
];

/** The id that a policy's findings get: that of its metadata, or else its name. None if that cannot be told. */
function idsOf({ name, rego }: Policy): string[] {
  const declared = METADATA_ID.flatMap((pattern) => pattern.exec(rego)?.[1] ?? []);
  const hasMetadata = /__rego_metadata__|^#\s*METADATA/m.test(rego);
  return (hasMetadata ? declared.slice(0, 1) : [name]).map(canonicalCheckId);
}
