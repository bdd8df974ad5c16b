import pLimit from 'p-limit';
import { coversNamespace } from '../../base/namespace-filter.ts';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { HealthCheck } from '../../core/controller/health.ts';
import { canonicalCheckId } from '../../core/findings/check-id.ts';
import { type Asked, clipField, type Part, type Whole } from '../../core/findings/inventory.ts';
import type { AuditRow } from '../../core/findings/inventory-rows.ts';
import { isOwnedBy } from '../../core/findings/ownership.ts';
import { BUILT_IN_CHECKS } from '../../core/reports/audits/built-in-checks.ts';
import { auditCoverage, type ObjectAudit } from '../../core/reports/audits/coverage.ts';
import { readPolicyState } from '../../core/reports/audits/policy-state.ts';
import { whyUnaudited } from '../../core/reports/audits/read-routing.ts';
import { auditSection } from '../../core/reports/audits/settings.ts';
import { policyProblems } from './policy-problems.ts';
import { subjectFinder } from './subjects.ts';

/** A function's response is limited in size. The count of gaps is exact all the same. */
const MAX_GAPS = 2000;

/** All that a cluster's audit coverage is judged by. With a note, the cluster is not audited. */
export interface AuditState {
  readonly note?: string | undefined;
  readonly kinds: readonly string[];
  readonly ignoredChecks: readonly string[];
  readonly objects: readonly Omit<ObjectAudit, 'findings'>[];
  readonly problems: readonly string[];
}

export async function auditStateOf(
  clusterContext: ClusterContext,
  readObjects: () => Promise<readonly ObjectAudit<unknown>[]>,
  { withOwners, isFiltered = false }: { readonly withOwners: boolean; readonly isFiltered?: boolean },
): Promise<AuditState> {
  const note = await whyUnaudited(clusterContext);
  if (note) return { note, kinds: [], ignoredChecks: [], objects: [], problems: [] };
  const { ignoredChecks, kinds } = (await clusterContext.settings()).of(auditSection);
  // A failure on single objects is among the gaps, where the namespace filter applies to it.
  const [all, problems] = await Promise.all([
    readObjects(),
    policyProblems(clusterContext, { ofSingleObjects: false }),
  ]);
  const subjectOf = withOwners && (await subjectFinder(clusterContext, { needsWorkloads: false, isFiltered }));
  const objects = await pLimit(IN_FLIGHT).map(all, async ({ findings: _, ...object }) =>
    subjectOf ? { ...object, owner: (await subjectOf(object)).owner } : object,
  );
  return {
    kinds,
    ignoredChecks,
    objects,
    problems: problems.flatMap(({ isFailure, message }) => (isFailure ? clipField(message) : [])),
  };
}

/** One row, or none and a note. Objects are counted and not reports, because coverage must show those that have none. */
export function auditRowOf(state: AuditState, { namespaces, check, owners }: Asked): Whole<AuditRow> {
  const all = state.objects.filter(({ namespace = '' }) => coversNamespace(namespaces, namespace));
  const isIgnored = check && state.ignoredChecks.includes(canonicalCheckId(check));
  const note =
    state.note ??
    (isIgnored ? `The setting audits.ignoredChecks has ${check}.` : check && whyUnread(check, state.kinds, all));
  if (note) return { rows: [], note };
  const objects = all.filter(({ owner }) => isOwnedBy(owners, owner));
  const gaps = objects.flatMap(({ kind, namespace, name, gap }) => (gap ? { kind, namespace, name, gap } : []));
  const row = {
    objects: objects.length,
    current: objects.length - gaps.length,
    gaps: gaps.slice(0, MAX_GAPS).map(({ gap, ...object }) => ({ ...object, reason: clipField(gap.message) })),
    problems: state.problems,
  };
  return { rows: [row] };
}

export const audits: Part<AuditRow> = async (clusterContext, asked) => {
  const readObjects = (): Promise<ObjectAudit[]> => auditCoverage(clusterContext, asked.namespaces);
  const isFiltered = asked.owners !== undefined;
  return auditRowOf(await auditStateOf(clusterContext, readObjects, { withOwners: isFiltered, isFiltered }), asked);
};

/** Why a built-in check had nothing to read, so that its having no failures proves nothing. */
export function whyUnread(
  check: string,
  audited: readonly string[],
  objects: readonly Pick<ObjectAudit, 'components'>[],
): string | undefined {
  const input = BUILT_IN_CHECKS.get(canonicalCheckId(check));
  if (input?.type === 'unavailable') return `${check} ${input.reason}.`;
  if (input?.type === 'objects' && !input.kinds.some((kind) => audited.includes(kind)))
    return `${check} reads no kind that the setting audits.kinds has.`;
  if (input?.type === 'control plane' && !objects.some(({ components }) => components?.includes(input.component)))
    return `${check} reads the flags of ${input.component}, and no audited pod shows them.`;
  return undefined;
}

/** The ids that the cluster's custom policies declare. */
export async function declaredChecks(clusterContext: ClusterContext): Promise<string[]> {
  if ((await clusterContext.settings()).modeOf(auditSection) !== 'enforce') return [];
  const { accepted } = await readPolicyState(clusterContext.kube('off'));
  const declarations = Object.values(accepted).flatMap((text) => [...text.matchAll(/\bid"? ?:=? ?["']?([^\s"',]+)/g)]);
  return declarations.map(([, id = '']) => canonicalCheckId(id));
}

/** The id that is asked for, if it is one of those. */
export const customChecks: Part<string> = async (clusterContext, { check = '' }) => ({
  rows: (await declaredChecks(clusterContext)).includes(canonicalCheckId(check)) ? [check] : [],
});

export const auditHealth: HealthCheck = async (clusterContext) => {
  if (await whyUnaudited(clusterContext)) return [];
  const problems = await policyProblems(clusterContext);
  return problems.map(({ message, fix, isFailure }) => ({
    message: `${clipField(message)}; ${fix}`,
    isWarning: !isFailure,
  }));
};
