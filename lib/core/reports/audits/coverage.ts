import { coversNamespace, type NamespaceFilter } from '../../../base/namespace-filter.ts';
import { describeRef, type KubeObject, type Resource } from '../../../clients/kube/objects.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { PolicyError } from '../../../clients/trivy/config-guard.ts';
import type { CustomRego } from '../../../clients/trivy/config-rego.ts';
import type { ClusterContext, ReconcileContext } from '../../controller/cluster-context.ts';
import { workloadOf } from '../../waivers/place.ts';
import type { Place } from '../../waivers/waiver.ts';
import { type AuditReport, CONFIG_AUDIT_REPORTS, CONFIG_HASH_LABEL, OMITTED, SPEC_HASH_LABEL } from './api.ts';
import { isInScope, keyOf, specHashOf } from './audited-object.ts';
import { type ControlPlaneComponent, componentsIn } from './control-plane.ts';
import { ignoredChecksOf } from './ignored-checks.ts';
import { PODS, RESOURCE_QUOTAS } from './kinds.ts';
import { listAudited } from './list-audited.ts';
import { configHashes, parsePolicies } from './policies.ts';
import { policyFailureOf } from './policy-failure.ts';
import { fieldsFor } from './policy-input.ts';
import { readPolicyState } from './policy-state.ts';
import type { ObjectKey } from './queues.ts';
import { clusterVersionFor, permitted, readPolicies, usablePolicies } from './read-policies.ts';
import { readRouting } from './read-routing.ts';
import {
  assessmentsFor,
  configReportsFor,
  destinationsOf,
  isPartial,
  nameIn,
  type Routing,
  reportKindsOf,
  supersedes,
} from './routing.ts';
import { type AuditSettings, auditSection } from './settings.ts';
import { objectId, subjectKey } from './staleness.ts';

type AuditContext = ReconcileContext<AuditSettings>;

export interface AuditGap {
  readonly reason: 'NoReport' | 'ObjectChanged' | 'RulesChanged' | 'PolicyFailed' | 'Truncated' | 'Excluded';
  /** The cause. It does not name the object, so gaps can be grouped by it. */
  readonly message: string;
}

export interface ObjectAudit<Finding = never> extends Pick<ObjectKey, 'kind' | 'namespace' | 'name'> {
  /** Absent when the object's report is current. */
  readonly gap?: AuditGap | undefined;
  /** The object itself, or a ReplicaSet's controller. */
  readonly workload?: Place['workload'];
  /** By the fleet's `ownerLabels`. Only some readers look it up. */
  readonly owner?: string | undefined;
  /** The control-plane components whose flags its audit reads, if any. */
  readonly components?: readonly ControlPlaneComponent[] | undefined;
  /** What `findingsIn` made of those of its reports that describe it as it is now, even if they are incomplete. */
  readonly findings: readonly Finding[];
}

/** For a caller that needs the reports whole. */
export interface ReportReader<Finding> {
  findingsIn(report: AuditReport): readonly Finding[];
  /** It gets every report, also one that is stale or describes no object. */
  onPage?: ((reports: readonly AuditReport[]) => Promise<void>) | undefined;
}

interface Subject {
  readonly key: ObjectKey;
  readonly details: Pick<ObjectAudit, 'workload' | 'components'>;
  readonly specHash: string;
  readonly isTerminating: boolean;
  /** Whether it is a pod whose containers may still run. */
  readonly mayRun: boolean;
}

interface Found<Finding = unknown> {
  readonly about: ObjectKey | undefined;
  readonly specHash: string | undefined;
  readonly isStale: boolean;
  readonly isTruncated: boolean;
  readonly failure: string | undefined;
  /** For a ConfigAuditReport. */
  readonly isPartial: boolean;
  readonly supersedes: boolean;
  readonly findings: readonly Finding[];
}

interface Quota extends KubeObject {
  readonly status?: { readonly hard?: Readonly<Record<string, string>>; readonly used?: Record<string, string> };
}

const EXCLUDED: AuditGap = { reason: 'Excluded', message: 'the setting audits.namespaces leaves its namespace out' };
const REPORT_COUNT = `count/${CONFIG_AUDIT_REPORTS.plural}.${CONFIG_AUDIT_REPORTS.group}`;

/**
 * Each object that should have a report, and what keeps that report from being current. It only reads. Without
 * a `reader`, it reads only the reports' metadata.
 */
export async function auditCoverage<Finding = never>(
  clusterContext: ClusterContext,
  namespaces: NamespaceFilter,
  reader?: ReportReader<Finding>,
): Promise<ObjectAudit<Finding>[]> {
  const context = await clusterContext.forFeature(auditSection);
  const { kube, settings } = context;
  if (settings.mode === 'off') return [];
  const routing = await readRouting(clusterContext);
  const served = reportKindsOf(routing);
  if (served.length === 0) return [];
  const [only, ...more] = namespaces.include;
  const namespace = more.length === 0 && !only?.includes('*') ? only : undefined;
  const custom = await expectedPolicies(context);
  const fields = new Map(settings.kinds.map((kind) => [kind, fieldsFor(kind, custom)]));

  // Objects count even if their namespace is left out or their report's CRD is missing, because they have no audit.
  const subjects = await listAudited(kube, {
    settings: { ...settings, namespaces: { include: [], exclude: [] } },
    namespace,
    metadataOnly: false,
    summarise(object, deployment): Subject {
      return {
        key: keyOf(object),
        details: { workload: workloadOf(object), components: unlessEmpty(componentsIn(object)) },
        specHash: specHashOf(object, ignoredChecksOf(settings, object, deployment), fields.get(object.kind) ?? []),
        isTerminating: object.metadata.deletionTimestamp !== undefined,
        mayRun: object.kind === PODS.kind && !['Succeeded', 'Failed'].includes(phaseOf(object)),
      };
    },
  });
  const reports = await readReports(context, custom, served, { namespace, reader });
  const quotas = await fullQuotas(kube, namespace);

  function auditOf(subject: Subject): Pick<ObjectAudit<Finding>, 'gap' | 'findings'> {
    const { key, isTerminating } = subject;
    if (!isInScope(settings, key)) return { gap: EXCLUDED, findings: [] };
    const find = (resource: Resource): Found<Finding> | undefined =>
      reports.get(objectId({ ...key, kind: resource.kind, name: nameIn(resource, settings.format, key) }));
    const holders = holdersOf(key, routing, find);
    const gaps = holders.map((resource): AuditGap | undefined => {
      const report = find(resource);
      if (report) return gapIn(report, subject);
      const quota = resource === CONFIG_AUDIT_REPORTS ? quotas.get(key.namespace) : undefined;
      const cause = isTerminating ? 'it is being deleted, and had no report by then' : quota;
      const isServed = served.includes(resource);
      return {
        reason: 'NoReport',
        message: isServed ? (cause ?? 'it has no report') : 'the CRD for its report is not installed',
      };
    });
    const isRestLost = gaps.length === 1 && find(configReportsFor(key))?.isPartial;
    return {
      gap: isRestLost ? { reason: 'NoReport', message: 'it has no InfraAssessmentReport' } : gaps.find(Boolean),
      findings: holders.flatMap((resource, at) => (isAboutNow(gaps[at]) && find(resource)?.findings) || []),
    };
  }

  return subjects
    .filter(
      ({ key, isTerminating, mayRun }) =>
        coversNamespace(namespaces, key.namespace ?? '') && (mayRun || !isTerminating),
    )
    .map((subject) => ({ ...subject.key, ...subject.details, ...auditOf(subject) }));
}

/** The kinds of report that hold an object's findings as things are, which may be before or after a move. */
function holdersOf(key: ObjectKey, routing: Routing, find: (resource: Resource) => Found | undefined): Resource[] {
  const config = configReportsFor(key);
  const assessment = assessmentsFor(key, reportKindsOf(routing));
  if (!assessment || !find(assessment) || find(config)?.supersedes) {
    const isAwaited = assessment && !find(config) && routing.written.includes(assessment);
    return [isAwaited ? assessment : config];
  }
  return destinationsOf(key, { configReports: [config], written: [assessment] }).map(({ resource }) => resource);
}

const isAboutNow = (gap: AuditGap | undefined): boolean =>
  !gap || gap.reason === 'PolicyFailed' || gap.reason === 'Truncated';

const unlessEmpty = <T>(items: readonly T[]): readonly T[] | undefined => (items.length > 0 ? items : undefined);

function phaseOf(pod: KubeObject & { readonly status?: { readonly phase?: string } }): string {
  return pod.status?.phase ?? '';
}

function gapIn(
  { about, specHash, isStale, isTruncated, failure }: Found,
  { key, ...subject }: Subject,
): AuditGap | undefined {
  if (about?.kind !== key.kind || about.name !== key.name)
    return { reason: 'NoReport', message: "another tool's report has the name that its report needs" };
  if (isStale) return { reason: 'RulesChanged', message: 'its report was made under other policies or settings' };
  if (specHash !== subject.specHash) return { reason: 'ObjectChanged', message: 'it has changed since its audit' };
  if (failure) return { reason: 'PolicyFailed', message: `a custom policy failed: ${failure}` };
  return isTruncated ? { reason: 'Truncated', message: 'its report is too small for all its findings' } : undefined;
}

/** An edit counts from when it is saved, unless it is refused. */
export async function expectedPolicies(context: AuditContext): Promise<CustomRego> {
  const [configMap, { state, accepted }] = await Promise.all([readPolicies(context), readPolicyState(context.kube)]);
  const offered = usablePolicies(permitted(context, configMap?.data));
  return state?.problem || offered instanceof PolicyError ? parsePolicies(permitted(context, accepted)) : offered;
}

/**
 * By kind, namespace and name. The reader may have another Trivy than the functions, or none. So a config hash is checked
 * with the Trivy version that a report of that hash names.
 */
async function readReports<Finding>(
  { kube, settings }: AuditContext,
  custom: CustomRego,
  resources: readonly Resource[],
  { namespace, reader }: { namespace: string | undefined; reader: ReportReader<Finding> | undefined },
): Promise<Map<string, Found<Finding>>> {
  const clusterVersion = await clusterVersionFor(kube, custom);
  const current = new Set<string>();
  const checked = new Set<string>();
  const reports = new Map<string, Found<Finding>>();
  for (const resource of resources.filter(({ namespaced }) => namespaced || namespace === undefined)) {
    for await (const report of listReports(kube, resource, namespace, reader)) {
      const about = subjectKey(report);
      const { [CONFIG_HASH_LABEL]: hash = '', [SPEC_HASH_LABEL]: specHash } = report.metadata.labels ?? {};
      if (about && hash && !current.has(hash) && !checked.has(hash)) {
        checked.add(hash);
        const labelSelector = `${CONFIG_HASH_LABEL}=${hash}`;
        const scope = { namespace, labelSelector, limit: 1 };
        const [whole] = reader ? [report] : (await kube.page<AuditReport>(resource, scope)).items;
        const hashes = configHashes(custom, settings, whole?.report?.scanner?.version ?? '', clusterVersion);
        for (const each of Object.values(hashes)) current.add(each);
      }
      const failure = policyFailureOf(report)?.message;
      const isTruncated = report.metadata.annotations?.[OMITTED] !== undefined;
      const found = { about, specHash, isStale: !current.has(hash), isTruncated, failure };
      reports.set(objectId({ ...report.metadata, kind: resource.kind }), {
        ...found,
        isPartial: isPartial(report),
        supersedes: supersedes(report),
        findings: reader?.findingsIn(report) ?? [],
      });
    }
  }
  return reports;
}

/** A whole report may be a megabyte. */
const WHOLE_PER_PAGE = 100;

async function* listReports(
  kube: KubeReader,
  resource: Resource,
  namespace: string | undefined,
  reader: ReportReader<unknown> | undefined,
): AsyncGenerator<AuditReport, unknown> {
  if (!reader?.onPage) return yield* kube.list<AuditReport>(resource, { namespace, metadataOnly: !reader });
  for await (const page of kube.pages<AuditReport>(resource, { namespace, limit: WHOLE_PER_PAGE })) {
    await reader.onPage(page);
    yield* page;
  }
}

/** By namespace: the sentence about a quota that refuses new reports there. */
async function fullQuotas(kube: KubeReader, namespace: string | undefined): Promise<Map<string | undefined, string>> {
  const full = new Map<string | undefined, string>();
  for await (const { metadata, status } of kube.list<Quota>(RESOURCE_QUOTAS, { namespace })) {
    const [hard, used] = [status?.hard?.[REPORT_COUNT], status?.used?.[REPORT_COUNT]];
    // The API server also refuses while it does not know the usage. A quantity such as 1k is compared as text.
    if (hard !== undefined && (used === undefined || used === hard || Number(used) >= Number(hard)))
      full.set(metadata.namespace, `the ResourceQuota ${describeRef(metadata)} allows no more reports`);
  }
  return full;
}
