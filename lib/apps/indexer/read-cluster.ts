// Reads all that the index keeps of a cluster, with the same code that answers `--live`.

import { messageOf } from '../../base/errors.ts';
import type { NamespaceFilter } from '../../base/namespace-filter.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import { nameOf } from '../../core/findings/check-rows.ts';
import { type Asked, clipField, type Part, requireGranted, rowsIn } from '../../core/findings/inventory.ts';
import type { FailureRow } from '../../core/findings/inventory-rows.ts';
import type { Section } from '../../core/settings/section.ts';
import { readFleetSet } from '../../core/waivers/fleet-set.ts';
import { Waivers } from '../../core/waivers/waivers.ts';
import {
  type AuditGap,
  type AuditState,
  auditSection,
  auditStateOf,
  declaredChecks,
  failures,
} from '../../features/audits/index.ts';
import { exceptionSection, exceptionsWithReach } from '../../features/exceptions/index.ts';
import { type AuditReading, expiringOf, type ImageReading, type Reading } from '../../features/fleet-index/index.ts';
import { readEvidence } from '../../features/reports/index.ts';
import { containers, scanSection, scans, workloads } from '../../features/scans/index.ts';
import { waivers } from '../../features/waivers/index.ts';
import { runningRows } from '../admin/running.ts';

/** What the commands need of a cluster's audits, besides the failures. */
export interface StoredAudits {
  readonly state: AuditState;
  /** Why the failures may be missing or out of date. */
  readonly note: string | undefined;
  /** How many reports each namespace has. Those at cluster scope are under the empty name. */
  readonly reports: readonly (readonly [namespace: string, count: number])[];
  /** The ids of the custom policies. */
  readonly declared: readonly string[];
}

const LOST: AuditGap = { reason: 'ObjectChanged', message: 'its report changed while it was being read' };
const EVERYWHERE: NamespaceFilter = { include: [], exclude: [] };
const EVERYTHING: Asked = { namespaces: EVERYWHERE, check: '*' };

async function readPart<Row>(
  part: Part<Row>,
  clusterContext: ClusterContext,
): Promise<{ readonly rows: readonly Row[]; readonly note?: string | undefined }> {
  const reading = await part(clusterContext, EVERYTHING);
  if ('rows' in reading) return reading;
  return { rows: await Array.fromAsync(rowsIn(clusterContext.kube('off'), reading)), note: reading.note };
}

/** A part that fails is left out, and stops no other. */
export async function readCluster(clusterContext: ClusterContext): Promise<Reading> {
  const { runtime, member } = clusterContext;
  const startedAt = runtime.now();
  const fleetSet = await readFleetSet(runtime.store);
  // Without its waivers, every waived finding would seem to have come back.
  if (fleetSet.problem) return { startedAt, problems: [fleetSet.problem] };
  const problems: string[] = [];
  const attempt = <T>(what: string, section: Section, read: () => Promise<T>): Promise<T | undefined> =>
    requireGranted(clusterContext, section)
      .then(read)
      .catch((error: unknown) => void problems.push(clipField(`cannot read its ${what}: ${messageOf(error)}`)));

  async function readImages(): Promise<ImageReading> {
    const own = await readPart(waivers, clusterContext);
    const parts = {
      scans: (await readPart(scans, clusterContext)).rows,
      containers: (await readPart(containers, clusterContext)).rows,
      workloads: (await readPart(workloads, clusterContext)).rows,
    };
    return {
      containers: await runningRows(runtime.store, member.name, parts),
      waivers: new Waivers(own.note ? [] : [own.rows, fleetSet.waivers], startedAt),
      ownWaivers: own.rows,
      waiverNote: own.note,
    };
  }

  // Lambda charges for the time that a function waits, so the parts wait together.
  const [images, audits, exceptions] = await Promise.all([
    attempt('containers', scanSection, readImages),
    attempt('audits', auditSection, () => readAudits(clusterContext)),
    attempt('exceptions', exceptionSection, async () => (await readPart(exceptionsWithReach, clusterContext)).rows),
  ]);
  const expirable = images &&
    exceptions && { own: images.ownWaivers, fleet: images.waiverNote ? [] : fleetSet.waivers, exceptions };
  const expiring = expirable && expiringOf(member.name, expirable, startedAt);
  return { startedAt, problems: problems.sort(), images, audits, exceptions, expiring };
}

async function readAudits(clusterContext: ClusterContext): Promise<AuditReading> {
  const { note, resources, pageSize: limit, rowsOf } = await failures(clusterContext, EVERYTHING);
  const [rows, counts] = [[] as FailureRow[], new Map<string, number>()];
  async function onPage(reports: readonly KubeObject[]): Promise<void> {
    for (const { metadata } of reports)
      counts.set(metadata.namespace ?? '', (counts.get(metadata.namespace ?? '') ?? 0) + 1);
    for (const row of await rowsOf(reports)) rows.push(row);
  }
  // Coverage and failures come from one list of the reports, so none can come or go in between.
  const evidence = await readEvidence(clusterContext, EVERYWHERE, 'all', onPage);
  for (const resource of 'unaudited' in evidence ? resources : [])
    for await (const page of clusterContext.kube('off').pages(resource, { limit })) await onPage(page);
  // Which assessment reports are superseded is read apart, and may have changed meanwhile.
  const failing = new Set(rows.map(nameOf));
  const { kinds, objects: all } = 'unaudited' in evidence ? { kinds: [], objects: [] } : evidence;
  const objects = all.map((each) =>
    each.findings.length > 0 && !failing.has(nameOf(each)) ? { ...each, gap: LOST } : each,
  );
  const state = await auditStateOf(clusterContext, async () => objects, { withOwners: true });
  const audits: StoredAudits = { state, note, reports: [...counts], declared: await declaredChecks(clusterContext) };
  return { kinds, objects, failures: rows, documents: { audits, evidence } };
}
