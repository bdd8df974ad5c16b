import { plural } from '../../../base/text.ts';
import { rankOf, type Severity } from '../../../core/findings/findings.ts';
import { auditGapTable } from '../report/coverage-tables.ts';
import type { Presentation } from '../report/presentation.ts';
import type { FleetCompliance } from './fleet.ts';
import { clusterTable, controlTable, evidenceTable, failureTable, reasonTable, waivedTable } from './tables.ts';

export function presentCompliance(compliance: FleetCompliance): Presentation {
  const { spec, summary, controls, coverage } = compliance;
  const { passed, failed, notAssessed } = summary;
  const total = plural(passed + failed + notAssessed, 'control');
  const failures = controls.flatMap((control) => control.failures);
  const failing = new Set(
    failures.map(({ cluster, namespace, kind, name }) => `${cluster} ${namespace} ${kind} ${name}`),
  );
  const waived = controls.filter((control) => control.waived.length > 0).length;
  const [overview, ...others] = [
    controlTable(controls),
    failureTable(controls),
    ...(waived > 0 ? [waivedTable(controls)] : []),
    reasonTable(controls),
    ...(coverage.audits?.gaps.length ? [auditGapTable(coverage.audits)] : []),
    clusterTable(compliance),
  ] as const;

  return {
    data: compliance,
    title: spec.title,
    summary: [
      `${spec.id}: of ${total}, ${passed} passed, ${failed} failed and ${notAssessed} could not be assessed.`,
      ...(notAssessed > 0 ? ['A control that was not assessed has not passed.'] : []),
      ...(waived > 0
        ? [`${plural(waived, 'control has', 'controls have')} waived failures, which are not counted.`]
        : []),
    ],
    figures: [
      { label: 'Passed', value: passed, detail: `of ${total}, in every cluster` },
      { label: 'Failed', value: failed, detail: 'in at least one cluster' },
      { label: 'Not assessed', value: notAssessed, detail: 'in at least one cluster, and failed in none' },
      {
        label: 'Failing objects',
        value: coverage.audits?.objects ? failing.size : undefined,
        detail: `among ${plural(coverage.audits?.objects ?? 0, 'object')}`,
      },
    ],
    page: { tables: [overview, ...others] },
    tables: [{ table: overview, isWhole: true }, ...others.map((table) => ({ table }))],
    csv: evidenceTable(controls),
  };
}

/** A control that was not assessed may be failing. */
export function unseenAt({ controls }: FleetCompliance, failOn: Severity): string | undefined {
  const unseen = controls.filter(
    ({ status, severity }) => status === 'not assessed' && rankOf(severity) >= rankOf(failOn),
  );
  return unseen.length > 0
    ? `${plural(unseen.length, 'such control was', 'such controls were')} not assessed`
    : undefined;
}
