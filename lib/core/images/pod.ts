import { messageOf } from '../../base/errors.ts';
import type { KubeObject, StringMap } from '../../clients/kube/objects.ts';
import type { Pod, PodSpec } from '../../clients/kube/outlines.ts';
import { hasRegistry, type ImageReference, parseImageReference } from '../findings/image-reference.ts';

export const IGNORE_UNFIXED = 'image-scanner.statnett.no/ignore-unfixed';

/** Why an image that is not `isPullable` has no result. */
export const NOT_PULLABLE =
  'This image cannot be scanned: the node knows it only by a local id, so it was loaded there and not pulled. Push it to a registry and run it from there.';

/** A container whose image the node has pulled. */
export interface StartedContainer {
  readonly name: string;
  readonly specImage: string;
  readonly image: string;
  readonly imageID: string;
}

export interface RunningImage {
  readonly container: string;
  /** The one that the pod names, where that can hold the digest. */
  readonly repository: string;
  /** The one that the runtime reports. containerd gives the first that it knows for a digest, which may be any pod's. */
  readonly reportedRepository: string;
  readonly digest: string;
  readonly tag: string | undefined;
  /** False when the runtime knows the image only by a local id, which no registry can serve. */
  readonly isPullable: boolean;
}

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** Includes init, sidecar and ephemeral containers. A terminating pod has none once it has stopped. */
export function startedContainers(pod: Pod): StartedContainer[] {
  const { metadata, spec, status = {} } = pod;
  if (metadata.deletionTimestamp && isFinished(pod)) return [];
  const specs = [spec.containers, spec.initContainers, spec.ephemeralContainers].flatMap((some) => some ?? []);
  return [status.containerStatuses, status.initContainerStatuses, status.ephemeralContainerStatuses]
    .flatMap((some) => some ?? [])
    .flatMap(({ name, image = '', imageID }) =>
      imageID ? { name, image, imageID, specImage: specs.find((each) => each.name === name)?.image ?? '' } : [],
    );
}

/** The image that a container runs, or the reason why that cannot be determined. */
export function runningImage({
  name,
  specImage,
  image,
  imageID,
}: StartedContainer): RunningImage | { readonly problem: string } {
  try {
    const id = parseImageReference(imageID);
    const [reported, asked] = [image, specImage].map(parseIfValid);
    const repository = id.repository ?? reported?.repository ?? asked?.repository;
    const digest = id.digest ?? reported?.digest;
    if (!repository || !digest) throw new Error(`"${imageID}" names no ${repository ? 'digest' : 'repository'}`);
    const tag = !asked || asked.digest ? undefined : (asked.tag ?? 'latest');
    const isPullable =
      !!id.repository || [reported, asked].some((named) => named?.repository && named.digest === digest);
    const own = asked?.repository;
    const isOwn = own && (asked.digest ?? digest) === digest && !isShortNameOf(repository, specImage);
    return {
      container: name,
      repository: isOwn ? own : repository,
      reportedRepository: repository,
      digest,
      tag,
      isPullable,
    };
  } catch (error) {
    return { problem: `Container ${name} is not scanned: ${messageOf(error)}.` };
  }
}

/** CRI-O looks for an image that names no registry in several, so the one that it reports is the pod's own. */
function isShortNameOf(repository: string, specImage: string): boolean {
  const name = specImage.replace(/(:[\w.-]+)?(@.*)?$/, '');
  return !hasRegistry(name) && repository.endsWith(`/${name}`);
}

function parseIfValid(text: string): ImageReference | undefined {
  try {
    return parseImageReference(text);
  } catch {
    return undefined;
  }
}

/** Whose credentials pulled a pod's images. */
export interface PullIdentity {
  readonly serviceAccount: string;
  readonly pullSecrets: string;
}

export function pullIdentityOf({ spec }: { readonly spec: PodSpec }): PullIdentity {
  const names = [spec.imagePullSecrets ?? []].flat().flatMap((secret) => secret?.name || []);
  return { serviceAccount: String(spec.serviceAccountName || 'default'), pullSecrets: names.join(',') };
}

/** The little that is kept of a pod while its workload is reconciled. */
export interface PodSummary extends KubeObject {
  readonly containers: readonly StartedContainer[];
  readonly nodeName: string | undefined;
  readonly nodeSelector: StringMap | undefined;
  readonly identity: PullIdentity;
  /** It has succeeded or failed, and will not run again. */
  readonly isFinished: boolean;
}

export function summarisePod(pod: Pod): PodSummary {
  const { namespace, name, uid, resourceVersion, creationTimestamp, labels, ownerReferences, annotations } =
    pod.metadata;
  const { deletionTimestamp } = pod.metadata;
  const kept = { [IGNORE_UNFIXED]: annotations?.[IGNORE_UNFIXED] ?? '' };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      name,
      uid,
      resourceVersion,
      creationTimestamp,
      labels,
      ownerReferences,
      deletionTimestamp,
      annotations: kept,
    },
    containers: startedContainers(pod),
    nodeName: pod.spec.nodeName,
    nodeSelector: pod.spec.nodeSelector,
    identity: pullIdentityOf(pod),
    isFinished: isFinished(pod),
  };
}
