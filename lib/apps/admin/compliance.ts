import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { namespaceFilter } from '../../base/namespace-filter.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { isDnsName } from '../../clients/kube/validation.ts';
import { type AuditState, auditStateOf } from '../../features/audits/index.ts';
import {
  COMPLIANCE_REPORTS,
  type ComplianceReport,
  type ComplianceSpec,
  type Evidence,
  readEvidence,
  specOf,
} from '../../features/reports/index.ts';
import type { ClusterAction } from './cluster-action.ts';

/** A function's response is limited to 6 MB. */
const MAX_PACKED_BYTES = 5_500_000;

/**
 * Findings repeat themselves, so they shrink to a small part of their size. That lets one response hold a cluster as it
 * was at one reading, which pages would not.
 */
export function packEvidence(evidence: Evidence, maxBytes: number = MAX_PACKED_BYTES): string {
  const packed = gzipSync(JSON.stringify(evidence)).toString('base64');
  if (packed.length <= maxBytes) return packed;
  throw new Error('its findings are too many for one response; ask for a part of it with --namespace');
}

export function unpackEvidence(packed: string): Evidence {
  return JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString());
}

type Audited = Exclude<Evidence, { unaudited: string }>;

/** The state must be of the same objects, in the same order. */
export function withOwnersOf({ objects }: AuditState, evidence: Audited): Audited {
  return { ...evidence, objects: evidence.objects.map((object, at) => ({ ...object, ...objects[at] })) };
}

const evidenceInput = z.object({
  namespaces: namespaceFilter(),
  checks: z.array(z.string()).readonly(),
  withOwners: z.boolean().optional(),
});

/** What `ashore compliance` judges one cluster by. It only reads. */
export const evidenceAction: ClusterAction<z.output<typeof evidenceInput>, { readonly packed: string }> = {
  name: 'compliance-evidence',
  input: evidenceInput,
  async run({ namespaces, checks, withOwners }, clusterContext) {
    const evidence = await readEvidence(clusterContext, namespaces, checks);
    if (!withOwners || 'unaudited' in evidence) return { packed: packEvidence(evidence) };
    const state = await auditStateOf(clusterContext, async () => evidence.objects, { withOwners });
    return { packed: packEvidence(withOwnersOf(state, evidence)) };
  },
};

const specInput = z.object({ name: z.string().refine(isDnsName) });

/** The spec of a ClusterComplianceReport, if the cluster has one of that name. */
export const complianceSpecAction: ClusterAction<z.output<typeof specInput>, { readonly spec?: ComplianceSpec }> = {
  name: 'compliance-spec',
  input: specInput,
  async run({ name }, clusterContext) {
    try {
      const report = await clusterContext.kube('off').get<ComplianceReport>(COMPLIANCE_REPORTS, { name });
      return report ? { spec: specOf(report) } : {};
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const message = 'Ashore may read its specs only while reports.kinds has ClusterComplianceReport';
      throw new Error(message, { cause: error });
    }
  },
};
