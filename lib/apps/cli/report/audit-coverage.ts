import { plural } from '../../../base/text.ts';
import type { AuditGap } from '../../../core/findings/inventory-rows.ts';
import type { ClusterReader } from './clusters.ts';
import { sumOf } from './counts.ts';

/** The counts are absent when the cluster is not audited, or its objects could not be read. */
export interface ClusterAudits {
  readonly name: string;
  /** How many objects should have an audit. */
  readonly objects: number | undefined;
  readonly current: number | undefined;
  /** Why the cluster is not audited at all. */
  readonly note: string | undefined;
  /** Why the checks that ran are not those that were asked for. */
  readonly problems: readonly string[];
}

export interface AuditCoverage {
  readonly objects: number;
  readonly current: number;
  readonly clusters: readonly ClusterAudits[];
  /** Objects with no current audit. A cluster lists only its first few thousand. */
  readonly gaps: readonly (AuditGap & { readonly cluster: string })[];
}

export interface AuditsRead extends ClusterAudits {
  readonly gaps: readonly AuditGap[];
}

/** With `check`, a cluster that ignores that check counts as not audited. */
export async function readAudits(reader: ClusterReader, check?: string): Promise<AuditsRead> {
  let read: Omit<AuditsRead, 'name' | 'note'> = { objects: undefined, current: undefined, gaps: [], problems: [] };
  const page = await reader.read(
    'audits',
    (row) => {
      read = row;
    },
    check,
  );
  return { name: reader.name, note: page?.note, ...read };
}

export function auditCoverageOf(read: readonly AuditsRead[]): AuditCoverage {
  return {
    objects: sumOf(read.map(({ objects = 0 }) => objects)),
    current: sumOf(read.map(({ current = 0 }) => current)),
    clusters: read.map(({ gaps: _, ...cluster }) => cluster),
    gaps: read.flatMap(({ name, gaps }) => gaps.map((gap) => ({ cluster: name, ...gap }))),
  };
}

/** A cluster whose audits are off is no gap in itself. The caller decides whether it was asked about. */
export function hasAuditGaps({ objects, current, clusters }: AuditCoverage): boolean {
  return current < objects || clusters.some(({ problems }) => problems.length > 0);
}

export function describeAudits({ objects, current, clusters, gaps }: AuditCoverage): string[] {
  const [first] = gaps;
  const example = first ? `. For example, ${describeObject(first)} in ${first.cluster}: ${first.reason}` : '';
  const uncounted = clusters.filter((cluster) => cluster.objects === undefined).length;
  const rest = uncounted > 0 ? `; ${plural(uncounted, 'cluster')} not audited or not read` : '';
  const share = `${current.toLocaleString('en')} of ${plural(objects, 'object')} current${rest}${example}`;
  return [
    `Audits: ${uncounted < clusters.length ? share : 'unknown, since no cluster is both audited and read'}.`,
    ...clusters.flatMap(({ name, problems }) => problems.map((problem) => `${name}: ${problem}`)),
  ];
}

function describeObject({ kind, namespace, name }: AuditGap): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
