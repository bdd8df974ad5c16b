import { coversNamespace } from '../../base/namespace-filter.ts';
import { controllerOf, describeRef, groupOf } from '../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type ImageReference, parseImageReference } from '../../core/findings/image-reference.ts';
import { served } from '../../core/findings/inventory.ts';
import { type Chosen, imageMatcher, isSince, type Rescan } from '../../core/images/rescan.ts';
import { WORKLOAD_LABEL } from '../../core/images/workloads.ts';
import {
  FINDINGS_ANNOTATION,
  IMAGES_ANNOTATION,
  OUTDATED_ANNOTATION,
  SCANNED_AT_ANNOTATION,
} from '../../core/reports/api.ts';
import { describeContainer, failingContainers } from '../../core/reports/image-health.ts';
import { reportResource } from '../../core/reports/kinds.ts';
import type { ReportSettings } from '../../core/reports/settings.ts';

const REPORTS = reportResource('VulnerabilityReport');

/** The VulnerabilityReports that a rescan concerns. Their rows are large, so only their metadata is read. */
export async function chooseReports(
  { kube, settings, clusterContext }: ReconcileContext<ReportSettings>,
  { since, images: references }: Rescan,
): Promise<Chosen[]> {
  const chosen: Chosen[] = [];
  if ((await served(clusterContext, [REPORTS])).length === 0) return chosen;
  const isWanted = imageMatcher(...references);
  for await (const report of kube.list(REPORTS, { labelSelector: WORKLOAD_LABEL, metadataOnly: true })) {
    const { namespace = '', annotations = {} } = report.metadata;
    const owner = controllerOf(report);
    const images = imagesIn(annotations[IMAGES_ANNOTATION]);
    if (!owner || !coversNamespace(settings.namespaces, namespace) || !images.some(isWanted)) continue;
    chosen.push({
      name: `${REPORTS.kind} ${describeRef(report.metadata)}`,
      namespace,
      workload: { group: groupOf(owner.apiVersion), kind: owner.kind, name: owner.name },
      images,
      findings: Number(annotations[FINDINGS_ANNOTATION]) || 0,
      isUpdated: isSince(since, annotations[SCANNED_AT_ANNOTATION]),
      failure: annotations[OUTDATED_ANNOTATION],
    });
  }
  return chosen;
}

/** Why some of the chosen containers have no report to update: their first scan has failed. */
export async function whyUnreported({ clusterContext }: ReconcileContext, { images }: Rescan): Promise<string[]> {
  const isWanted = imageMatcher(...images);
  const { failing } = await failingContainers(clusterContext);
  return failing.filter((each) => !each.hasResult && isWanted(each)).map(describeContainer);
}

/** Anybody may have edited the annotation. */
function imagesIn(list = ''): ImageReference[] {
  try {
    return list.split(',').map(parseImageReference);
  } catch {
    return [{}];
  }
}
