// Reads all that the index keeps of a cluster, with the same code that answers `--live`.

import { messageOf } from '../../base/errors.ts';
import type { NamespaceFilter } from '../../base/namespace-filter.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import { nameOf } from '../../core/findings/check-rows.ts';
import { clipField, type Part, requireGranted, rowsIn } from '../../core/findings/inventory.ts';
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

async function readPart<Row>(
  part: Part<Row>,
  clusterContext: ClusterContext,
  see?: (object: KubeObject) => void,
): Promise<{ readonly rows: readonly Row[]; readonly note?: string | undefined }> {
  const reading = await part(clusterContext, { namespaces: EVERYWHERE, check: '*' });
  if ('rows' in reading) return reading;
  const rowsOf = (objects: readonly KubeObject[]): ReturnType<typeof reading.rowsOf> => {
    for (const object of objects) see?.(object);
    return reading.rowsOf(objects);
  };
  return {
    rows: await Array.fromAsync(rowsIn(clusterContext.kube('off'), { ...reading, rowsOf })),
    note: reading.note,
  };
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

  const images = await attempt('containers', scanSection, readImages);
  const audits = await attempt('audits', auditSection, () => readAudits(clusterContext));
  const exceptions = (
    await attempt('exceptions', exceptionSection, () => readPart(exceptionsWithReach, clusterContext))
  )?.rows;
  const expirable = images &&
    exceptions && { own: images.ownWaivers, fleet: images.waiverNote ? [] : fleetSet.waivers, exceptions };
  const expiring = expirable && expiringOf(member.name, expirable, startedAt);
  return { startedAt, problems, images, audits, exceptions, expiring };
}

async function readAudits(clusterContext: ClusterContext): Promise<AuditReading> {
  // Coverage is read first. If it were read last, a report that came in between would make its object look clean.
  const evidence = await readEvidence(clusterContext, EVERYWHERE, 'all');
  const counts = new Map<string, number>();
  const { rows, note } = await readPart(failures, clusterContext, ({ metadata: { namespace = '' } }) =>
    counts.set(namespace, (counts.get(namespace) ?? 0) + 1),
  );
  // So would a report that was deleted in between.
  const failing = new Set(rows.map(nameOf));
  const { kinds, objects: all } = 'unaudited' in evidence ? { kinds: [], objects: [] } : evidence;
  const objects = all.map((each) =>
    each.findings.length > 0 && !failing.has(nameOf(each)) ? { ...each, gap: LOST } : each,
  );
  const state = await auditStateOf(clusterContext, async () => objects, { withOwners: true });
  const audits: StoredAudits = { state, note, reports: [...counts], declared: await declaredChecks(clusterContext) };
  return { kinds, objects, failures: rows, documents: { audits, evidence } };
}
