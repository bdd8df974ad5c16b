import pLimit from 'p-limit';
import { uniqueBy } from '../../base/collections.ts';
import { hashOf } from '../../base/hash.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { IN_FLIGHT } from '../../clients/kube/list-cache.ts';
import { describeRef } from '../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../core/controller/controller.ts';
import { done, type Result, recheckAt } from '../../core/controller/result.ts';
import { ASSESSMENT_REPORTS } from '../../core/reports/audits/api.ts';
import { isAudited } from '../../core/reports/audits/audited-object.ts';
import { ignoredChecksOf } from '../../core/reports/audits/ignored-checks.ts';
import { DEPLOYMENTS, kindNamed } from '../../core/reports/audits/kinds.ts';
import { configHashes, parsePolicies } from '../../core/reports/audits/policies.ts';
import { type PolicyState, readPolicyState } from '../../core/reports/audits/policy-state.ts';
import { auditConfigsQueue, type ObjectKey, PURGE_STALE, purgeReportsQueue } from '../../core/reports/audits/queues.ts';
import { clusterVersionFor, permitted } from '../../core/reports/audits/read-policies.ts';
import { readRouting } from '../../core/reports/audits/read-routing.ts';
import {
  assessmentsFor,
  configReportsFor,
  nameIn,
  type Routing,
  reportKindsOf,
} from '../../core/reports/audits/routing.ts';
import { type AuditSettings, auditSection } from '../../core/reports/audits/settings.ts';
import { announceAudits } from '../../core/reports/compliance-queue.ts';
import { reportSection } from '../../core/reports/settings.ts';
import { EXPIRY_MARGIN_MS } from '../../core/waivers/expiry.ts';
import { readWaivers } from '../../core/waivers/read.ts';
import { acceptPolicies, type ValidatedPolicyState } from './accept-policies.ts';
import { assess } from './assess.ts';
import { rememberKinds } from './assessment-kinds.ts';
import { Observer } from './observe.ts';
import { type Observed, type Plan, planAudit } from './plan.ts';
import { rejudgedReports } from './waivers.ts';
import { deleteReports, replaceReports, writeReports } from './write-reports.ts';

type AuditContext = ReconcileContext<AuditSettings>;

/** How long a kubelet may take to remove a pod after its grace period. */
const POD_REMOVAL_MS = 5000;

export const auditConfigs: Controller<ObjectKey> = featureController({
  queue: auditConfigsQueue,
  section: auditSection,
  concurrency: IN_FLIGHT,

  async prepare(allKeys, context) {
    const { kube, settings, runtime, signal, clusterContext } = context;
    const recorded = await readPolicyState(kube);
    const mayBeAssessed = allKeys.some((key) => assessmentsFor(key, ASSESSMENT_REPORTS));
    const routing = await readRouting(clusterContext, { policyState: recorded, heedsPause: mayBeAssessed });
    const reportKinds = reportKindsOf(routing);
    // If one object has two keys, the one without a cause is kept, because it covers the other.
    const keys = uniqueBy(
      allKeys
        .filter(
          (key) =>
            kindNamed(key.kind) && (reportKinds.includes(configReportsFor(key)) || assessmentsFor(key, reportKinds)),
        )
        .sort((a, b) => Number('cause' in a) - Number('cause' in b)),
      ({ kind, namespace, name, report }) => JSON.stringify([kind, namespace, name, report]),
    );
    if (keys.length === 0) return async () => done;

    const [policyState, trivyVersion] = await Promise.all([
      validatedPolicyState(context, recorded),
      runtime.trivy.version(signal),
    ]);
    const custom = parsePolicies(permitted(context, policyState.accepted));
    const isPurgeStopped = policyState.state.problem?.stopsPurge === true;
    const clusterVersion = await clusterVersionFor(kube, custom);
    const hashes = configHashes(custom, settings, trivyVersion, clusterVersion);
    const all = await clusterContext.settings();
    const labels = all.stops(reportSection) ? undefined : all.of(reportSection);
    const rules = { settings, custom, clusterVersion, isPurgeStopped, hashes, routing, labels, now: runtime.now() };

    if (mayBeAssessed) await rememberKinds(context, policyState, routing);

    const observer = new Observer(context, routing, keys);
    const waivers = await readWaivers(clusterContext);
    const limit = pLimit(IN_FLIGHT);
    async function planFor(key: ObjectKey): Promise<{ seen: Observed; plan: Plan }> {
      const seen = await observer.observe(key);
      const plan = planAudit(seen, rules);
      const reports = plan.type === 'nothing' ? await limit(rejudgedReports, context, seen, routing, waivers) : [];
      return { seen, plan: reports.length > 0 ? { type: 'rejudge', reports } : plan };
    }
    const plans = new Map(keys.map((key) => [key, planFor(key)]));
    // A key whose reads failed is left out here, and fails when it is reconciled.
    const planned = (await Promise.allSettled(plans.values())).flatMap((result) =>
      result.status === 'fulfilled' ? result.value : [],
    );
    const audits = planned.flatMap(({ plan }) => (plan.type === 'audit' ? plan.audit : []));
    const assessed = await assess(context, audits, rules);
    if (planned.some(({ plan }) => plan.type === 'leave-to-purge'))
      await context.send(purgeReportsQueue, [PURGE_STALE]);

    let unwritten = assessed.size;
    const unannounced = new Set(
      planned.flatMap(({ seen, plan }) => (plan.type === 'nothing' && seen.object ? [] : seen.key)),
    );

    async function execute(key: ObjectKey, plan: Plan): Promise<void> {
      try {
        if (plan.type === 'name-taken') context.log.warn("another tool's report has the name that ours needs", key);
        if (plan.type === 'delete') await deleteReports(context, plan.reports);
        if (plan.type === 'rejudge') await replaceReports(context, plan.reports);
        if (plan.type === 'audit')
          await writeReports(context, plan.audit, assessed.get(plan.audit), { trivyVersion, waivers });
      } finally {
        if (plan.type === 'audit' && --unwritten === 0) await enqueuePurgeIfPoliciesChanged(context, policyState);
        if (unannounced.delete(key) && unannounced.size === 0) await announceAudits(context);
      }
    }

    return async (key) => {
      const { seen, plan } = (await plans.get(key)) ?? {};
      if (!seen || !plan) return done;
      // Where the garbage collector has taken the report, it takes the pods too.
      if (plan.type === 'delete' && !seen.object) await context.send(auditConfigsQueue, await observer.orphans(key));
      await execute(key, plan);
      logWithheld(context, seen, routing);
      if (key.kind === DEPLOYMENTS.kind && !key.report)
        await context.send(auditConfigsQueue, await observer.revisions(key));
      return nextLook(context, seen, waivers.now);
    };
  },
});

/** No event says that a superseded ReplicaSet's last pod has stopped, or that an annotation has expired. */
function nextLook({ settings, runtime }: AuditContext, seen: Observed, judgedAt: number): Result {
  const { object, deployment, podsEndAt = Infinity } = seen;
  const drainedAt = podsEndAt + POD_REMOVAL_MS;
  const expiry = Date.parse((object && ignoredChecksOf(settings, object, deployment)?.expiresAt) ?? '');
  const at = Math.min(
    drainedAt > runtime.now() ? drainedAt : Infinity,
    expiry > judgedAt ? expiry + EXPIRY_MARGIN_MS : Infinity,
  );
  return Number.isFinite(at) ? recheckAt(at) : done;
}

/**
 * The purge normally accepts policies. The first audit does it too, because otherwise everything would be audited
 * twice.
 */
async function validatedPolicyState(context: AuditContext, policyState: PolicyState): Promise<ValidatedPolicyState> {
  if (policyState.state) return { ...policyState, state: policyState.state };
  return acceptPolicies(context, policyState).catch(async (error: unknown) => {
    const fresh = hasStatus(error, 409) ? await readPolicyState(context.kube) : undefined;
    if (!fresh?.state) throw error;
    return { ...fresh, state: fresh.state };
  });
}

/**
 * If new policies were accepted while Trivy ran, the reports just written are already stale, and the purge may have
 * missed them.
 */
async function enqueuePurgeIfPoliciesChanged(context: AuditContext, used: ValidatedPolicyState): Promise<void> {
  const { lease, accepted } = await readPolicyState(context.kube);
  if (lease && hashOf(accepted) !== hashOf(used.accepted)) await context.send(purgeReportsQueue, [PURGE_STALE]);
}

/** Says what `reports.mode: enforce` would add. Audits themselves go on as they are. */
function logWithheld({ log, runtime, settings }: AuditContext, seen: Observed, routing: Routing): void {
  const { key, object, assessment } = seen;
  const resource = assessmentsFor(key, routing.observed);
  if (!resource || !object || assessment || !isAudited(settings, object, seen)) return;
  log.info(`would write ${resource.kind} ${describeRef({ ...key, name: nameIn(resource, settings.format, key) })}`);
  runtime.metrics.count('WritesWithheld');
}
