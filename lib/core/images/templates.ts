import { uniqueBy } from '../../base/collections.ts';
import { controllerOf } from '../../clients/kube/objects.ts';
import type { PodSpec, Workload } from '../../clients/kube/outlines.ts';
import { type ImageReference, parseImageReference } from '../findings/image-reference.ts';
import { clipField } from '../findings/inventory.ts';
import type { ContainerRow, WorkloadRow } from '../findings/inventory-rows.ts';

export type Declared = Pick<ContainerRow, 'container' | 'repository' | 'digest' | 'tag' | 'specImages' | 'isUnstarted'>;

/** The containers of a pod's spec, with what the spec says of their images. */
export function declaredContainers({ containers, initContainers, ephemeralContainers }: PodSpec): Declared[] {
  // The API server does not validate a custom workload's template.
  const lists = [containers, initContainers, ephemeralContainers].filter((some) => Array.isArray(some));
  const declared = lists.flat().map((each) => declare(String(each?.name ?? ''), String(each?.image ?? '')));
  return uniqueBy(declared, ({ container }) => container);
}

function declare(container: string, image: string): Declared {
  let reference: ImageReference = {};
  try {
    reference = parseImageReference(image);
  } catch {
    // It is listed as it was written.
  }
  const { repository = clipField(image), digest = '' } = reference;
  const tag = reference.tag ?? (reference.repository && !digest ? 'latest' : undefined);
  return {
    container: clipField(container),
    repository,
    digest,
    tag,
    specImages: [clipField(image)],
    isUnstarted: true,
  };
}

export function templateOf({ spec }: Workload): PodSpec {
  return (spec?.jobTemplate?.spec ?? spec)?.template?.spec ?? {};
}

/** A workload with no template that we can read still gets a row, so that it is not taken for one with nothing to run. */
export function containersOfTemplate(workload: Workload): Declared[] {
  const hasEnded =
    workload.kind === 'Job' &&
    workload.apiVersion === 'batch/v1' &&
    workload.status?.conditions?.some(({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True');
  if (hasEnded || workload.metadata.deletionTimestamp) return [];
  const declared = declaredContainers(templateOf(workload));
  return declared.length > 0 ? declared : [declare('', '')];
}

export function lineageOf(workload: Workload): Omit<WorkloadRow, 'containers'> {
  const { kind, metadata, spec = {} } = workload;
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  // A rollback gives an old ReplicaSet the highest revision, so its age alone does not tell.
  const [, numbered] = Object.entries(metadata.annotations ?? {}).find(([key]) => key.endsWith('/revision')) ?? [];
  const isRevision = kind === 'ReplicaSet' || kind === 'ReplicationController';
  return {
    uid: metadata.uid,
    controller: controllerOf(workload)?.uid,
    revision: isRevision ? Number(numbered) || Date.parse(metadata.creationTimestamp) : undefined,
    replacesPods: !(spec.jobTemplate || spec.paused || type === 'OnDelete' || rollingUpdate?.partition),
  };
}
