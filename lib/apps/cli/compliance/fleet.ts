import { messageOf } from '../../../base/errors.ts';
import type { Severity, Waived } from '../../../core/findings/findings.ts';
import type { AuditedObject } from '../../../core/findings/inventory-rows.ts';
import {
  assessControls,
  type ComplianceSpec,
  type Control,
  type ControlResult,
  checksOf,
  concernedObjects,
  type Evidence,
} from '../../../features/reports/index.ts';
import { type AuditsRead, auditCoverageOf } from '../report/audit-coverage.ts';
import { ClusterReader, type IndexedCluster, inSteps, type Scope } from '../report/clusters.ts';
import { type Counts, sumOf, worstOf } from '../report/counts.ts';
import { type Coverage, coverageOf } from '../report/coverage.ts';

const STATUSES = { PASS: 'passed', FAIL: 'failed', NOT_ASSESSED: 'not assessed' } as const;
export type Status = (typeof STATUSES)[keyof typeof STATUSES];
export type Tally = Counts<'passed' | 'failed' | 'notAssessed'>;

export interface ControlInCluster {
  readonly name: string;
  readonly status: Status;
  readonly objects: Tally;
  /** What was not assessed, and why. */
  readonly reasons: readonly string[];
}

/** One object that fails one of a control's checks. */
export interface FailingObject extends AuditedObject {
  readonly cluster: string;
  readonly checkID: string;
  /** One for each container that fails. */
  readonly messages: readonly string[];
  readonly fix: string | undefined;
  readonly waiver: Waived | undefined;
}

export interface FleetControl extends Pick<Control, 'id' | 'name' | 'description' | 'severity'> {
  readonly checks: readonly string[];
  /** `passed` only if it passed in every cluster. */
  readonly status: Status;
  readonly objects: Tally;
  readonly clusters: readonly ControlInCluster[];
  readonly failures: readonly FailingObject[];
  /** The failures that waivers set aside. They fail no control. */
  readonly waived: readonly FailingObject[];
}

/** The JSON format. */
export interface FleetCompliance {
  readonly generatedAt: string;
  readonly spec: Omit<ComplianceSpec, 'controls'>;
  readonly minSeverity: Severity;
  /** Of the failed controls. */
  readonly worst: Severity | undefined;
  /** Numbers of controls. */
  readonly summary: Tally;
  readonly clusters: readonly { readonly name: string; readonly summary: Tally }[];
  readonly controls: readonly FleetControl[];
  readonly coverage: Coverage;
}

export interface ClusterReading {
  readonly name: string;
  /** Why the cluster could not be read, if it could not. */
  readonly problem?: string | undefined;
  readonly evidence: Evidence;
  readonly indexed?: IndexedCluster | undefined;
}

export function readClusters(scope: Scope, spec: ComplianceSpec): Promise<ClusterReading[]> {
  const checks = checksOf(spec);
  return inSteps(scope, 'clusters', scope.clusters, async (name) => {
    const reader = new ClusterReader(scope, name);
    const { indexed } = reader;
    if (indexed) {
      await reader.readWaivers();
      return { name, indexed, problem: indexed.problem, evidence: await reader.evidence(checks) };
    }
    try {
      return { name, evidence: await reader.evidence(checks) };
    } catch (error) {
      return { name, problem: messageOf(error), evidence: { unaudited: 'The cluster could not be read.' } };
    }
  });
}

export function assessFleet(
  { controls, ...spec }: ComplianceSpec,
  readings: readonly ClusterReading[],
  scope: Pick<Scope, 'namespaces' | 'now' | 'fleetSet'>,
): FleetCompliance {
  const assessed = readings.map(({ name, evidence }) => ({ name, results: assessControls(controls, evidence) }));
  const ofFleet = controls.map((control, at) =>
    acrossFleet(
      control,
      assessed.map(({ name, results }) => ({ name, result: results[at] as ControlResult })),
    ),
  );
  const audits = auditCoverageOf(readings.map((reading) => auditsOf(reading, controls)));
  const readers = readings.map(({ name, problem, indexed }) => ({
    name,
    indexed,
    isReachable: problem === undefined,
    problems: problem === undefined ? [] : [problem],
  }));
  const coverage = coverageOf(scope, readers, { audits });
  return {
    generatedAt: new Date(scope.now).toISOString(),
    spec,
    minSeverity: 'UNKNOWN',
    worst: worstOf(ofFleet.filter(({ status }) => status === 'failed').map(({ severity }) => severity)),
    summary: tallyOf(ofFleet.map(({ status }) => status)),
    clusters: assessed.map(({ name, results }) => ({
      name,
      summary: tallyOf(results.map(({ status }) => STATUSES[status])),
    })),
    controls: ofFleet,
    // This answer rests on audits alone, so a cluster without them is a gap.
    coverage: { ...coverage, isComplete: coverage.isComplete && audits.clusters.every(({ note }) => !note) },
  };
}

function tallyOf(statuses: readonly Status[]): Tally {
  const count = (wanted: Status): number => statuses.filter((status) => status === wanted).length;
  return { passed: count('passed'), failed: count('failed'), notAssessed: count('not assessed') };
}

function acrossFleet(control: Control, results: readonly { name: string; result: ControlResult }[]): FleetControl {
  const { id, name, description, severity } = control;
  const clusters = results.map(({ name, result: { status, objects, reasons } }) => ({
    name,
    status: STATUSES[status],
    objects,
    reasons,
  }));
  const { failed, notAssessed } = tallyOf(clusters.map(({ status }) => status));
  const total = (field: keyof Tally): number => sumOf(clusters.map(({ objects }) => objects[field]));
  return {
    id,
    name,
    description,
    severity,
    checks: checksOf({ controls: [control] }),
    status: failed > 0 ? 'failed' : notAssessed > 0 ? 'not assessed' : 'passed',
    objects: { passed: total('passed'), failed: total('failed'), notAssessed: total('notAssessed') },
    clusters,
    failures: results.flatMap(({ name, result }) => failingObjects(name, result.failures)),
    waived: results.flatMap(({ name, result }) => failingObjects(name, result.waived)),
  };
}

function failingObjects(cluster: string, failures: ControlResult['failures']): FailingObject[] {
  const byCheck = Map.groupBy(failures, ({ finding }) => finding.checkID);
  return [...byCheck].flatMap(([checkID, ofCheck]) =>
    Array.from(
      Map.groupBy(ofCheck, ({ object }) => object),
      ([{ kind, namespace, name }, some]) => ({
        cluster,
        namespace,
        kind,
        name,
        checkID,
        messages: [...new Set(some.map(({ finding }) => finding.message))],
        fix: some[0]?.text?.remediation,
        waiver: some[0]?.finding.waiver,
      }),
    ),
  );
}

/** Only the objects that the spec's checks read count towards coverage. */
function auditsOf({ name, problem, evidence }: ClusterReading, controls: readonly Control[]): AuditsRead {
  if ('unaudited' in evidence) {
    const note = problem === undefined ? evidence.unaudited : undefined;
    return { name, objects: undefined, current: undefined, note, problems: [], gaps: [] };
  }
  const objects = concernedObjects(controls, evidence);
  const gaps = objects.flatMap(({ kind, namespace, name, gap }) =>
    gap ? { kind, namespace, name, reason: gap.message } : [],
  );
  return { name, objects: objects.length, current: objects.length - gaps.length, note: undefined, problems: [], gaps };
}
