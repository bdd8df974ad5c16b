// All that the fleet's page knows. It holds no sums, so that the browser can count any part of the fleet.
import type { Exploitation } from '../../../../../core/feeds/exploitation.ts';
import type { Finding, Waived } from '../../../../../core/findings/findings.ts';
import type { AuditGap, FailureRow } from '../../../../../core/findings/inventory-rows.ts';
import type { Package } from '../../../../../core/findings/packages.ts';
import type { ReachingException } from '../../../../../features/exceptions/index.ts';
import type { Control } from '../../../../../features/reports/index.ts';
import type { ClusterAudits } from '../../audit-coverage.ts';
import type { Coverage } from '../../coverage.ts';
import type { ShownChange, Trend, TrendRow } from '../../history.ts';
import type { Image, Use } from '../../images.ts';
import type { SecretMatch } from '../../secrets.ts';
import type { Section } from '../../sections.ts';
import type { Packed } from '../packed.ts';

/** The lists that a cluster may refuse. */
export type List = 'containers' | 'checks' | 'exceptions';

export interface ClusterFacts {
  readonly name: string;
  readonly isReachable: boolean;
  readonly problems: readonly string[];
  readonly indexed: { readonly asOf: string } | undefined;
  /** These may be missing, in whole or in part. */
  readonly unread: readonly List[];
  /** Absent when its objects were not read. */
  readonly audits: Pick<ClusterAudits, 'note' | 'problems'> | undefined;
}

export interface FindingFacts extends Finding, Exploitation {}

export interface ImageFacts extends Pick<Image, 'scannedAt' | 'databaseBuiltAt' | 'os' | 'caveats'> {
  /** Places among `findings`, as steps. Absent without a result. */
  readonly findings: readonly number[] | undefined;
  /** Places among `packages`, as steps. Absent without an SBOM. */
  readonly packages: readonly number[] | undefined;
}

export interface UseFacts extends Use {
  readonly imageAt: number;
  /** Each waived finding's place in the image, with its waiver's place among `waivers`. */
  readonly waived: readonly (readonly [at: number, waiver: number])[] | undefined;
}

export interface FailureFacts extends FailureRow {
  readonly cluster: string;
  readonly description: string | undefined;
  readonly remediation: string | undefined;
}

/** The audited objects that one owner has in one namespace. */
export interface ObjectGroup {
  readonly cluster: string;
  readonly namespace: string | undefined;
  readonly owner: string | undefined;
  readonly objects: number;
  /** Three numbers for each control: the objects that passed, failed and were not assessed. */
  readonly outcomes: readonly number[];
}

export interface ControlFacts extends Pick<Control, 'id' | 'name' | 'description' | 'severity'> {
  readonly spec: string;
  readonly checks: readonly string[];
  /** By cluster, what keeps it from passing whatever the objects say. */
  readonly obstacles: readonly (readonly [cluster: string, reason: string])[];
}

export interface AuditGapFacts extends AuditGap {
  readonly cluster: string;
  readonly owner: string | undefined;
}

export interface ExceptionFacts extends ReachingException {
  readonly cluster: string;
}

export interface FactRows {
  readonly findings: FindingFacts;
  readonly packages: Package;
  readonly images: ImageFacts;
  /** In the order of their places. */
  readonly uses: UseFacts;
  readonly secrets: SecretMatch;
  readonly failures: FailureFacts;
  readonly groups: ObjectGroup;
  readonly auditGaps: AuditGapFacts;
  readonly exceptions: ExceptionFacts;
  readonly changes: ShownChange;
  readonly trend: TrendRow;
}

export interface Facts extends Pick<Coverage, 'namespaces' | 'feeds' | 'waiverProblem'> {
  readonly sections: readonly Section[];
  readonly clusters: readonly ClusterFacts[];
  readonly waivers: readonly Waived[];
  readonly controls: readonly ControlFacts[];
  /** Absent when the command was limited to some sections. */
  readonly history: Omit<Trend, 'rows'> | undefined;
  readonly rows: { readonly [Name in keyof FactRows]: Packed<FactRows[Name]> };
}
