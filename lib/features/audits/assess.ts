import { chunk, uniqueBy } from '../../base/collections.ts';
import { type Assessment, EvaluationError } from '../../clients/trivy/config.ts';
import { PolicyError } from '../../clients/trivy/config-guard.ts';
import type { CustomRego } from '../../clients/trivy/config-rego.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { NO_POLICIES } from '../../core/reports/audits/policies.ts';
import type { PolicyFailure } from '../../core/reports/audits/policy-failure.ts';
import { modulesFor } from '../../core/reports/audits/policy-input.ts';
import { readPolicies } from '../../core/reports/audits/read-policies.ts';
import type { AuditSettings } from '../../core/reports/audits/settings.ts';
import { announce, problemOf } from './accept-policies.ts';
import { assessOnce, inputOf } from './assessment-cache.ts';
import type { Rules } from './plan.ts';
import type { Audit } from './report.ts';

type AuditContext = ReconcileContext<AuditSettings>;

export interface Assessed {
  readonly assessment: Assessment | undefined;
  readonly failure?: PolicyFailure | undefined;
}

/** Enough to find one object among a thousand. What is still suspect after that is tried again in an hour. */
const MAX_RUNS = 24;
const MAX_SEARCH_MS = 120_000;
/** For one more run that times out, the built-in checks and the writes. */
const RESERVE_MS = 330_000;

/**
 * Assesses all the objects in one run. Trivy does not say which object made a policy fail, so after a failure the
 * objects are halved until that is known. Every object gets the built-in checks, whatever the policies do.
 */
export async function assess(
  context: AuditContext,
  audits: readonly Audit[],
  { custom, clusterVersion }: Rules,
): Promise<Map<Audit, Assessed>> {
  const { runtime, settings, signal } = context;
  const assessments = new Map<Audit, Assessment | undefined>();
  const failures = new Map<Audit, PolicyFailure>();
  function keep(group: readonly Audit[], results: readonly (Assessment | undefined)[]): void {
    for (const [at, audit] of group.entries()) assessments.set(audit, results[at]);
  }
  async function run(group: readonly Audit[], rego: CustomRego): Promise<void> {
    if (group.length === 0) return;
    const manifests = group.map(({ object, fields }) => inputOf(object, fields));
    const timeoutMs = settings.policyTimeout;
    keep(group, await assessOnce(context, { manifests, custom: rego, clusterVersion, timeoutMs, signal }));
  }

  const searchEndsAt = runtime.now() + MAX_SEARCH_MS;
  const groups = [audits];
  for (const [runs, group] of groups.entries()) {
    if (runs > 0 && (runs >= MAX_RUNS || runtime.now() > searchEndsAt || context.timeLeftMs() < RESERVE_MS)) break;
    try {
      await run(group, custom);
      for (const audit of group) failures.delete(audit);
    } catch (error) {
      if (!(error instanceof PolicyError)) throw error;
      const suspects = group.filter(({ object }) => modulesFor(object.kind, custom).length > 0);
      const isEvaluation = error instanceof EvaluationError;
      if (isEvaluation) keep(group, error.assessments);
      const { reason, message, retryAt } = problemOf(error, false, runtime.now());
      const isCertain = isEvaluation && suspects.length === 1;
      for (const audit of suspects) failures.set(audit, { reason, message, retryAt: isCertain ? undefined : retryAt });
      if (suspects.length > 1 && (isEvaluation || reason === 'PolicyTooSlow'))
        groups.push(...chunk(suspects, Math.ceil(suspects.length / 2)));
    }
  }
  const unassessed = audits.filter((audit) => !assessments.has(audit));
  await run(unassessed, NO_POLICIES);

  const configMap = failures.size > 0 ? await readPolicies(context) : undefined;
  for (const failure of uniqueBy(failures.values(), ({ message }) => message))
    await announce(context, configMap, failure, 'a custom policy failed on an object');
  return new Map(audits.map((audit) => [audit, { assessment: assessments.get(audit), failure: failures.get(audit) }]));
}
