// The one place that decides whether a control passed. The status of a ClusterComplianceReport and `ashore compliance`
// are both made from its results.
import { compareText, remember } from '../../../base/collections.ts';
import { clip } from '../../../base/text.ts';
import { describeRef } from '../../../clients/kube/objects.ts';
import { canonicalCheckId } from '../../../core/findings/check-id.ts';
import { MAX_EXAMPLES } from '../../../core/findings/inventory-rows.ts';
import { BUILT_IN_CHECKS, type CheckInput, NEEDS_NODE } from '../../../core/reports/audits/built-in-checks.ts';
import type { ObjectAudit } from '../../../core/reports/audits/coverage.ts';
import type { ComplianceSpec, Control, ControlStatus } from './api.ts';
import type { AuditFinding, CheckText, Evidence } from './evidence.ts';

export type AuditedObject = ObjectAudit<AuditFinding>;
type Audits = Exclude<Evidence, { unaudited: string }>;

export interface Failure {
  readonly object: AuditedObject;
  readonly finding: AuditFinding;
  readonly text: CheckText | undefined;
}

export interface ControlResult {
  readonly control: Control;
  readonly status: ControlStatus;
  /** Each object that the control concerns is in one of these counts. */
  readonly objects: { readonly passed: number; readonly failed: number; readonly notAssessed: number };
  readonly outcomes: ReadonlyMap<AuditedObject, keyof ControlResult['objects']>;
  /** One for each finding, so an object with two containers may have two. */
  readonly failures: readonly Failure[];
  /** The findings that waivers set aside. They fail nothing, so an object with no others has passed. */
  readonly waived: readonly Failure[];
  /** What was not assessed, and why. A failed control may have these too. */
  readonly reasons: readonly string[];
  /** Those of the reasons that are about no particular object. */
  readonly obstacles: readonly string[];
}

/** One check's view of a cluster. */
interface Reach {
  /** What keeps the check from passing, whatever the objects say. */
  readonly obstacle?: string | undefined;
  /** The objects that it concerns, each with the reason why it was not checked, if it was not. */
  readonly objects: ReadonlyMap<AuditedObject, string | undefined>;
  readonly failures: readonly Failure[];
}

/** A Deployment is audited through its ReplicaSets, so it need not be audited itself. */
const IMPLIED_KIND = 'Deployment';

export function checksOf({ controls }: Pick<ComplianceSpec, 'controls'>): string[] {
  return [...new Set(controls.flatMap(({ checks = [] }) => checks.map(({ id }) => canonicalCheckId(id))))];
}

/** A control fails if any object fails it. It passes only if each of its checks had input, and saw all of it. */
export function assessControls(controls: readonly Control[], evidence: Evidence): ControlResult[] {
  const reachOf = 'unaudited' in evidence ? () => unreached(evidence.unaudited) : checkReader(evidence);
  return controls.map((control) => {
    const obstacle = whyNotAutomated(control);
    return resultOf(control, obstacle ? [unreached(obstacle)] : checksOf({ controls: [control] }).map(reachOf));
  });
}

/** The objects that any of the controls' checks would read. */
export function concernedObjects(controls: readonly Control[], audits: Audits): AuditedObject[] {
  const inputs = checksOf({ controls }).map((id) => inputOf(id, audits));
  return audits.objects.filter((object) => inputs.some((input) => reads(input, object)));
}

function whyNotAutomated({ name, checks = [], commands = [] }: Control): string | undefined {
  // The benchmarks mark a manual control in its name.
  if (/\bManual\b/.test(name) || /\(manual\)/i.test(name)) return 'It is a manual control.';
  if (checks.length > 0) return undefined;
  return commands.length > 0 ? `It ${NEEDS_NODE}.` : 'It is a manual control: it names no check.';
}

const unreached = (obstacle: string): Reach => ({ obstacle, objects: new Map(), failures: [] });

function resultOf(control: Control, reaches: readonly Reach[]): ControlResult {
  const { failures = [], waived = [] } = Object.groupBy(
    reaches.flatMap((reach) => reach.failures),
    ({ finding }) => (finding.waiver ? 'waived' : 'failures'),
  );
  const failed = new Set(failures.map(({ object }) => object));
  const others = new Map<AuditedObject, string | undefined>();
  for (const reach of reaches)
    for (const [object, why] of reach.objects) if (!failed.has(object)) others.set(object, others.get(object) ?? why);
  const unchecked = [...others].filter(([, why]) => why !== undefined);
  const obstacles = [...new Set(reaches.flatMap(({ obstacle }) => obstacle ?? []))];
  const reasons = [
    ...obstacles,
    ...Array.from(
      Map.groupBy(unchecked, ([, why]) => why),
      ([why, some]) => `${describeObjects(some.map(([object]) => object))}: ${why}.`,
    ),
  ];
  const objects = { passed: others.size - unchecked.length, failed: failed.size, notAssessed: unchecked.length };
  const status = failed.size > 0 ? 'FAIL' : reasons.length > 0 ? 'NOT_ASSESSED' : 'PASS';
  const outcomes = new Map<AuditedObject, keyof typeof objects>(failed.values().map((object) => [object, 'failed']));
  for (const [object, why] of others) outcomes.set(object, why === undefined ? 'passed' : 'notAssessed');
  return { control, status, objects, outcomes, failures, waived, reasons, obstacles };
}

const nameOf = (object: AuditedObject): string => `${object.kind} ${describeRef(object)}`;

function describeObjects(objects: readonly AuditedObject[]): string {
  const more = objects.length - MAX_EXAMPLES;
  return objects.slice(0, MAX_EXAMPLES).map(nameOf).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function inputOf(id: string, { customChecks }: Audits): CheckInput {
  const kinds = customChecks.flatMap((check) => (check.id === id ? check.kinds : []));
  const reason = "is neither one of Trivy's Kubernetes checks nor a custom policy of this cluster";
  return BUILT_IN_CHECKS.get(id) ?? (kinds.length > 0 ? { type: 'objects', kinds } : { type: 'unavailable', reason });
}

function reads(input: CheckInput, { kind, components }: AuditedObject): boolean {
  if (input.type === 'objects') return input.kinds.includes(kind);
  return input.type === 'control plane' && components?.includes(input.component) === true;
}

function checkReader(audits: Audits): (id: string) => Reach {
  // A status is written only when it differs, so the order must not depend on that of a list.
  const objects = audits.objects
    .map((object) => ({ object, name: nameOf(object) }))
    .sort((a, b) => compareText(a.name, b.name))
    .map(({ object }) => object);
  const texts = new Map(audits.texts);
  const failures = Map.groupBy(
    objects.flatMap((object) =>
      object.findings.map((finding) => ({ object, finding, text: texts.get(finding.checkID) })),
    ),
    ({ finding }) => finding.checkID,
  );

  function reachOf(id: string): Reach {
    const input = inputOf(id, audits);
    const concerned = objects.filter((object) => reads(input, object));
    const found = failures.get(id) ?? [];
    const isCustom = (kind: string): boolean =>
      audits.customChecks.some((check) => check.id === id && check.kinds.includes(kind));
    return {
      obstacle: obstacleTo(id, input, audits) ?? (concerned.length === 0 ? lackOf(input) : undefined),
      objects: new Map(concerned.map((object) => [object, whyUnchecked(id, input, object, audits)])),
      // An application's own etcd says nothing about the cluster's.
      failures: found.filter(({ object }) => reads(input, object) || isCustom(object.kind) || !BUILT_IN_CHECKS.has(id)),
    };
  }
  const reaches = new Map<string, Reach>();
  return (id) => remember(reaches, id, () => reachOf(id));
}

function obstacleTo(id: string, input: CheckInput, { kinds, ignoredChecks }: Audits): string | undefined {
  // CIS has dozens of node checks, and one sentence lets them be shown together.
  if (input.type === 'unavailable') return `${input.reason === NEEDS_NODE ? 'It' : clip(id, 100)} ${input.reason}.`;
  if (ignoredChecks.includes(id)) return `The setting audits.ignoredChecks has ${id}.`;
  const needed = input.type === 'objects' ? input.kinds : ['Pod'];
  const isImplied = (kind: string): boolean => kind === IMPLIED_KIND && needed.includes('ReplicaSet');
  const missing = needed.filter((kind) => !kinds.includes(kind) && !isImplied(kind));
  return missing.length > 0 ? `The setting audits.kinds leaves out ${missing.join(', ')}.` : undefined;
}

function lackOf(input: CheckInput): string {
  if (input.type === 'control plane')
    return `No pod in kube-system is seen to run ${input.component}. A managed control plane hides its pods.`;
  const kinds = input.type === 'objects' ? input.kinds : [];
  return `There is no ${kinds.includes('ReplicaSet') ? 'workload' : kinds.join(' or ')} to check.`;
}

function whyUnchecked(id: string, input: CheckInput, object: AuditedObject, audits: Audits): string | undefined {
  if (object.gap) return object.gap.message;
  if (audits.ignoredChecks.includes(id)) return `${id} is ignored`;
  const isOverlooked = input.type === 'objects' && input.overlooks?.includes(object.kind);
  return isOverlooked ? `Trivy's ${id} cannot judge this kind of object` : undefined;
}
