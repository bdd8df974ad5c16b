// Answers from one cluster's files what the function `cleanup` would answer from the cluster.

import { remember } from '../../../base/collections.ts';
import { coversNamespace } from '../../../base/namespace-filter.ts';
import { canonicalCheckId, checkMatcher } from '../../../core/findings/check-id.ts';
import { checkRowsOf } from '../../../core/findings/check-rows.ts';
import type { Asked } from '../../../core/findings/inventory.ts';
import type { FailureRow } from '../../../core/findings/inventory-rows.ts';
import { isOwnedBy } from '../../../core/findings/ownership.ts';
import { decodeDocument } from '../../../core/history/files.ts';
import type { Manifest, StateFile } from '../../../core/history/manifest.ts';
import type { CheckRecord } from '../../../core/history/tables.ts';
import { waiverNow } from '../../../core/reports/audits/waived-checks.ts';
import type { Waivers } from '../../../core/waivers/waivers.ts';
import { auditRowOf } from '../../../features/audits/index.ts';
import { exceptionsIn, reachingInto } from '../../../features/exceptions/index.ts';
import { type Evidence, narrowEvidence } from '../../../features/reports/index.ts';
import { withOwnersOf } from '../../admin/compliance.ts';
import type { PartName } from '../../admin/inventory.ts';
import type { StoredAudits } from '../../indexer/read-cluster.ts';
import type { IndexedCluster, Part } from '../report/clusters.ts';
import { sumOf } from '../report/counts.ts';
import type { LocalCopy } from './local-copy.ts';

export type Doubt = Pick<IndexedCluster, 'problem' | 'isReachable'>;

export function indexedCluster(manifest: Manifest, copy: LocalCopy, doubt: Doubt): IndexedCluster {
  const { files, waiverNote, readAt, checkedAt } = manifest;
  async function bytesOf(name: StateFile): Promise<Uint8Array | undefined> {
    const path = files[name];
    return path === undefined ? undefined : copy.readAlone(path);
  }
  const documentOf = async <T>(name: StateFile): Promise<T | undefined> => {
    const bytes = await bytesOf(name);
    return bytes && decodeDocument<T>(bytes);
  };

  /** They are judged again, because the fleet's waivers may have changed or expired since. */
  async function failuresOf({ namespaces, owners, check = '*' }: Asked, waivers: Waivers): Promise<FailureRow[]> {
    const bytes = await bytesOf('checks');
    const { decodeTable } = await import('../../../clients/tables/parquet.ts');
    const [isAskedFor, asked] = [checkMatcher(check), new Map<string, boolean>()];
    return (bytes ? await decodeTable<CheckRecord>(bytes) : []).flatMap((record) => {
      const { kind, namespace, name, checkId: id, title, severity, message, owner, isDefaultRole, firstSeen } = record;
      const isWanted = remember(asked, id, () => isAskedFor(id)) && isOwnedBy(owners, owner);
      if (!isWanted || !coversNamespace(namespaces, namespace ?? '')) return [];
      const workload = { kind: record.workloadKind, name: record.workload };
      const written = record.waiverDetail === undefined ? undefined : JSON.parse(record.waiverDetail);
      const waiver = waiverNow(id, written, waivers, { namespace, workload });
      const since = firstSeen === undefined ? undefined : new Date(firstSeen).toISOString();
      return {
        kind,
        namespace,
        name,
        id,
        title,
        severity,
        message,
        workload,
        owner,
        waiver,
        isDefaultRole,
        firstSeen: since,
      };
    });
  }

  async function read(part: PartName, asked: Asked, waivers: Waivers): Promise<Part> {
    if (part === 'waivers') return { rows: (await documentOf<object[]>('waivers')) ?? [], note: waiverNote };
    if (part === 'reachingExceptions')
      return { rows: reachingInto(asked.namespaces, (await documentOf('exceptions')) ?? []) };
    if (part === 'exceptions') return { rows: exceptionsIn(asked.namespaces, (await documentOf('exceptions')) ?? []) };
    const audits = await documentOf<StoredAudits>('audits');
    if (!audits) return { rows: [], note: 'Its audits have never been read.' };
    if (part === 'audits') return auditRowOf(audits.state, asked);
    if (part === 'customChecks')
      return { rows: audits.declared.filter((id) => id === canonicalCheckId(asked.check ?? '')) };
    const failures = await failuresOf(asked, waivers);
    const objects = sumOf(
      audits.reports.map(([namespace, count]) => (coversNamespace(asked.namespaces, namespace) ? count : 0)),
    );
    return { rows: part === 'checks' ? checkRowsOf(failures) : failures, objects, note: audits.note };
  }

  return {
    ...doubt,
    asOf: readAt ?? checkedAt,
    read,
    async evidence(asked, waivers) {
      const evidence = await documentOf<Evidence>('evidence');
      if (!evidence || 'unaudited' in evidence) return evidence ?? { unaudited: 'Its audits have never been read.' };
      const audits = asked.withOwners ? await documentOf<StoredAudits>('audits') : undefined;
      return narrowEvidence(audits ? withOwnersOf(audits.state, evidence) : evidence, asked, waivers);
    },
  };
}
