import pLimit from 'p-limit';
import { IN_FLIGHT } from '../../../clients/kube/list-cache.ts';
import { apiVersionOf, type KubeObject } from '../../../clients/kube/objects.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { anyOf } from '../../../core/images/selectors.ts';
import { type WorkloadRef, workloadId } from '../../../core/images/workloads.ts';
import { type ImageReportKind, reportResource } from '../../../core/reports/kinds.ts';
import { imageKindsOf, type ReportSettings } from '../../../core/reports/settings.ts';
import { nameLabel } from './metadata.ts';
import { reportedBy } from './reported.ts';

/** Up to this many owners, reading their reports one by one is cheaper than a list that may go to etcd. */
const FEW_OWNERS = 32;

/** The kinds that are turned on and have a CRD. */
export async function servedKinds(kube: KubeReader, settings: ReportSettings): Promise<ImageReportKind[]> {
  const kinds = imageKindsOf(settings);
  const served = await Promise.all(
    kinds.map((kind) => kube.discovery.resolve(apiVersionOf(reportResource(kind)), kind)),
  );
  return kinds.filter((_, at) => served[at]);
}

/**
 * The metadata of these owners' reports, ours and trivy-operator's, by `workloadId`. A report that the server's cache
 * lacks is found when creating it conflicts, or by the next resync.
 */
export async function existingReports(
  kube: KubeReader,
  kinds: readonly ImageReportKind[],
  namespace: string,
  owners: readonly WorkloadRef[],
): Promise<Map<string | undefined, KubeObject[]>> {
  const labels = Map.groupBy(
    owners.map(({ name }) => nameLabel(name)),
    ([key]) => key,
  );
  const selectors = [...labels].flatMap(([key, pairs]) =>
    anyOf(
      key,
      pairs.map(([, value]) => value),
    ),
  );
  const notOlderThan = owners.length <= FEW_OWNERS ? '0' : undefined;
  const limit = pLimit(IN_FLIGHT);

  async function read(kind: ImageReportKind, labelSelector: string): Promise<(KubeObject | undefined)[]> {
    const resource = reportResource(kind);
    const options = { metadataOnly: true };
    const listed = await Array.fromAsync(kube.list(resource, { ...options, namespace, labelSelector, notOlderThan }));
    return notOlderThan ? limit.map(listed, ({ metadata }) => kube.get(resource, metadata, options)) : listed;
  }
  const found = await Promise.all(kinds.flatMap((kind) => selectors.map((selector) => read(kind, selector))));
  return Map.groupBy(
    found.flat().filter((report) => report !== undefined),
    (report) => {
      const reported = reportedBy(report);
      return reported && workloadId(reported.owner);
    },
  );
}
