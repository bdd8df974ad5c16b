import { DocumentError } from '../../../base/document.ts';
import { ignoreStatus, isTooLarge } from '../../../clients/kube/errors.ts';
import { postEvent } from '../../../clients/kube/events.ts';
import { kubeTime, referenceTo } from '../../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../../core/controller/cluster-context.ts';
import { type Controller, featureController } from '../../../core/controller/controller.ts';
import { done, requeueAt } from '../../../core/controller/result.ts';
import { served } from '../../../core/findings/inventory.ts';
import { AUDIT_REPORTS } from '../../../core/reports/audits/api.ts';
import { auditSection } from '../../../core/reports/audits/settings.ts';
import { type ComplianceKey, syncComplianceQueue } from '../../../core/reports/compliance-queue.ts';
import { reportSection, writesKind } from '../../../core/reports/settings.ts';
import { COMPLIANCE_REPORTS, type ComplianceReport, type ComplianceSpec } from './api.ts';
import { readEvidence } from './evidence.ts';
import { assessControls, checksOf } from './join.ts';
import { nextReadingAt } from './pace.ts';
import { specOf } from './spec.ts';
import { isWritten, type Outcome, outcomeOf, storedBytes } from './status.ts';

/** etcd takes about 1.5 MB an object. */
const MAX_OBJECT_BYTES = 1_000_000;

export const syncCompliance: Controller<ComplianceKey> = featureController({
  queue: syncComplianceQueue,
  section: reportSection,
  isRoutine: () => true,

  async prepare(keys, context) {
    const isOn = writesKind(context.settings, 'ClusterComplianceReport');
    if (!isOn || (await served(context.clusterContext, [COMPLIANCE_REPORTS])).length === 0) return async () => done;
    const isReadingNow = keys.some(({ cause }) => cause === undefined);

    return async ({ cause }) => {
      if (cause === undefined) return fillStatuses(context).then(() => done);
      if (isReadingNow) return done;
      const { items } = await context.kube.page(COMPLIANCE_REPORTS, { limit: 1, metadataOnly: true });
      if (items.length === 0) return done;
      const reports = await countReports(context);
      return requeueAt(nextReadingAt(context.runtime.now(), reports), {});
    };
  },
});

async function countReports({ kube, clusterContext }: ReconcileContext): Promise<number> {
  // The chart grants no audit report while audits are off.
  if ((await clusterContext.settings()).modeOf(auditSection) !== 'enforce') return 0;
  const resources = await served(clusterContext, AUDIT_REPORTS);
  const pages = await Promise.all(resources.map((resource) => kube.page(resource, { limit: 1, metadataOnly: true })));
  return pages.reduce((sum, { items, remainingItemCount = 0 }) => sum + items.length + remainingItemCount, 0);
}

/** One spec's failure does not keep the others from their status. */
async function fillStatuses(context: ReconcileContext): Promise<void> {
  const valid: { report: ComplianceReport; spec: ComplianceSpec }[] = [];
  const errors: unknown[] = [];
  for await (const report of context.kube.list<ComplianceReport>(COMPLIANCE_REPORTS)) {
    try {
      valid.push({ report, spec: specOf(report) });
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error;
      await refuse(context, report, error.message).catch((cause: unknown) => errors.push(cause));
    }
  }
  if (valid.length > 0) {
    const checks = checksOf({ controls: valid.flatMap(({ spec }) => spec.controls) });
    const evidence = await readEvidence(context.clusterContext, { include: [], exclude: [] }, checks);
    for (const { report, spec } of valid) {
      // The metadata that changes with each write is left out, so that the same audits always give the same status.
      const room = MAX_OBJECT_BYTES - storedBytes([report.spec, report.metadata.annotations]);
      const results = assessControls(spec.controls, evidence);
      await writeStatus(context, report, outcomeOf(spec, report.spec?.reportType ?? 'summary', results, room))
        .catch((error: unknown) => {
          if (!isTooLarge(error)) throw error;
          return refuse(context, report, 'the API server finds it too large, even with its failures left out');
        })
        .catch((error: unknown) => errors.push(error));
    }
  }
  if (errors.length > 0) throw errors[0];
}

/** The results of an earlier spec are removed, since they would pass for those of this one. */
async function refuse(context: ReconcileContext, report: ComplianceReport, problem: string): Promise<void> {
  const message = `no control is assessed, because the spec cannot be used: ${problem}`;
  context.log.warn(message, { object: `${report.kind} ${report.metadata.name}` });
  await writeStatus(context, report, {});
  await postEvent(context.kube, referenceTo(report), { type: 'Warning', reason: 'InvalidSpec', message });
}

async function writeStatus(
  { kube, runtime }: ReconcileContext,
  report: ComplianceReport,
  outcome: Outcome,
): Promise<void> {
  if (isWritten(report.status, outcome)) return;
  const status = { updateTimestamp: kubeTime(runtime.now()), ...outcome };
  // A control rightly goes back and forth as objects come and go, which a guard would take for a fight.
  const options = { subresource: 'status', isPaced: true, isMinor: true };
  await ignoreStatus([404], kube.replace(COMPLIANCE_REPORTS, { ...report, status }, options));
}
