import { remember } from '../../../../../base/collections.ts';
import { messageOf } from '../../../../../base/errors.ts';
import { canonicalCheckId } from '../../../../../core/findings/check-id.ts';
import { clipField } from '../../../../../core/findings/inventory.ts';
import type { FailureRow } from '../../../../../core/findings/inventory-rows.ts';
import { isOwnedBy } from '../../../../../core/findings/ownership.ts';
import { assessControls, BUILT_IN_SPECS, checksOf, type Evidence } from '../../../../../features/reports/index.ts';
import type { ClusterReader, Scope } from '../../clusters.ts';
import type { AuditGapFacts, ControlFacts, FailureFacts, ObjectGroup } from './facts.ts';

const CONTROLS = BUILT_IN_SPECS.flatMap(({ title, controls }) => controls.map((each) => ({ ...each, spec: title })));
const OUTCOMES = ['passed', 'failed', 'notAssessed'] as const;

export interface AuditFacts {
  readonly cluster: string;
  /** Why its objects could not be read, if they could not. */
  readonly problem: string | undefined;
  readonly failures: readonly FailureFacts[];
  readonly groups: readonly ObjectGroup[];
  readonly gaps: readonly AuditGapFacts[];
  /** For each control. */
  readonly obstacles: readonly (readonly string[])[];
}

/** Adds to a cluster's failures their remedies, its audited objects, and how those fare under the built-in specs. */
export async function auditFactsOf(
  reader: ClusterReader,
  { owners }: Scope,
  failed: readonly FailureRow[],
): Promise<AuditFacts> {
  const cluster = reader.name;
  const ids = new Map(Array.from(new Set(failed.map(({ id }) => id)), (id) => [id, canonicalCheckId(id)]));
  const checks = [...new Set([...checksOf({ controls: CONTROLS }), ...ids.values()])];
  let problem = reader.isReachable || reader.indexed ? undefined : 'The cluster could not be read.';
  const evidence: Evidence = problem
    ? { unaudited: problem }
    : await reader.evidence(checks, { withOwners: true }).catch((error: unknown) => {
        if (reader.indexed) throw error;
        problem = `cannot read its audited objects: ${messageOf(error)}`;
        return { unaudited: problem };
      });
  const { texts, objects: all } = 'unaudited' in evidence ? { texts: [], objects: [] } : evidence;
  const objects = all.filter(({ owner }) => isOwnedBy(owners, owner));
  const results = assessControls(CONTROLS, evidence);

  const groups = new Map<string, ObjectGroup & { objects: number; readonly outcomes: number[] }>();
  for (const object of objects) {
    const { namespace, owner } = object;
    const group = remember(groups, JSON.stringify([namespace, owner]), () => ({
      ...{ cluster, namespace, owner, objects: 0 },
      outcomes: new Array<number>(CONTROLS.length * OUTCOMES.length).fill(0),
    }));
    group.objects++;
    for (const [at, { outcomes }] of results.entries()) {
      const outcome = outcomes.get(object);
      if (outcome) (group.outcomes[at * OUTCOMES.length + OUTCOMES.indexOf(outcome)] as number)++;
    }
  }
  const textOf = new Map(texts);
  return {
    cluster,
    problem,
    failures: failed.map((row) => {
      const { description, remediation } = textOf.get(ids.get(row.id) as string) ?? {};
      return { ...row, cluster, description, remediation };
    }),
    groups: [...groups.values()],
    gaps: objects.flatMap(({ kind, namespace, name, owner, gap }) =>
      gap ? { cluster, kind, namespace, name, owner, reason: clipField(gap.message) } : [],
    ),
    obstacles: results.map(({ obstacles }) => obstacles),
  };
}

export function controlFactsOf(clusters: readonly AuditFacts[]): ControlFacts[] {
  return CONTROLS.map((control, at) => {
    const { spec, id, name, description, severity } = control;
    return {
      ...{ spec, id, name, description, severity, checks: checksOf({ controls: [control] }) },
      obstacles: clusters.flatMap(({ cluster, obstacles }) =>
        (obstacles[at] ?? []).map((why) => [cluster, why] as const),
      ),
    };
  });
}
