// An outline is the part of a pod or a workload that the types below have. It is read from protobuf, which the API server
// writes several times faster than JSON, and in which what is not wanted costs nothing to pass over. The numbers are
// those of Kubernetes' generated.proto files, which never change within an API version.

import type { KubeObject, ObjectMeta, OwnerReference, Resource, StringMap } from './objects.ts';
import {
  boolean,
  type Decoder,
  type Fields,
  flag,
  hashed,
  integer,
  message,
  repeated,
  string,
  stringMap,
  strings,
  time,
  unwrapped,
  whole,
} from './protobuf.ts';

interface Container {
  readonly name: string;
  readonly image?: string;
}

interface ContainerStatus extends Container {
  readonly imageID?: string;
}

/** Of a pod or a template. The API server does not validate a custom workload's template. */
export interface PodSpec {
  readonly nodeName?: string;
  readonly nodeSelector?: StringMap;
  readonly affinity?: {
    readonly nodeAffinity?: {
      readonly requiredDuringSchedulingIgnoredDuringExecution?: { readonly nodeSelectorTerms?: readonly object[] };
    };
  };
  readonly serviceAccountName?: string;
  readonly imagePullSecrets?: readonly { readonly name?: string }[];
  readonly containers?: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly ephemeralContainers?: readonly Container[];
}

/** The outline's `spec` also has a `hash` of the whole spec, so a fingerprint of it misses no change. */
export interface Pod extends KubeObject {
  readonly spec: PodSpec & { readonly containers: readonly Container[] };
  readonly status?: {
    readonly phase?: string;
    readonly containerStatuses?: readonly ContainerStatus[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
    readonly ephemeralContainerStatuses?: readonly ContainerStatus[];
  };
}

/** The fields that the built-in kinds have between them. A custom kind may have any of them, or none. */
export interface Workload extends KubeObject {
  readonly spec?: {
    readonly selector?: Readonly<Record<string, unknown>>;
    readonly template?: { readonly spec?: PodSpec };
    readonly jobTemplate?: { readonly spec?: { readonly template?: { readonly spec?: PodSpec } } };
    readonly paused?: boolean;
    readonly updateStrategy?: { readonly type?: string; readonly rollingUpdate?: { readonly partition?: number } };
  };
  readonly status?: { readonly conditions?: readonly { readonly type: string; readonly status: string }[] };
}

const metadata = message<ObjectMeta & { readonly generateName?: string }>({
  name: [1, string],
  generateName: [2, string],
  namespace: [3, string],
  uid: [5, string],
  resourceVersion: [6, string],
  generation: [7, integer],
  creationTimestamp: [8, time],
  deletionTimestamp: [9, time],
  labels: [11, stringMap],
  annotations: [12, stringMap],
  ownerReferences: [
    13,
    repeated(
      message<OwnerReference>({
        kind: [1, string],
        name: [3, string],
        uid: [4, string],
        apiVersion: [5, string],
        controller: [6, boolean],
        blockOwnerDeletion: [7, boolean],
      }),
    ),
  ],
  finalizers: [14, strings],
});

const container = message<Container>({ name: [1, string], image: [2, string] });
const containerStatuses = repeated(
  message<ContainerStatus>({ name: [1, string], image: [6, string], imageID: [7, string] }),
);
const requirements = repeated(message({ key: [1, string], operator: [2, string], values: [3, strings] }));
const nodeSelector = message({ nodeSelectorTerms: [1, repeated(message({ matchExpressions: [1, requirements] }))] });
const nodeAffinity = message({ requiredDuringSchedulingIgnoredDuringExecution: [1, nodeSelector] });

const podSpec = message<Pod['spec']>({
  containers: [2, repeated(container)],
  nodeSelector: [7, stringMap],
  serviceAccountName: [8, string],
  nodeName: [10, string],
  imagePullSecrets: [15, repeated(message({ name: [1, string] }))],
  affinity: [18, message({ nodeAffinity: [1, nodeAffinity] })],
  initContainers: [20, repeated(container)],
  ephemeralContainers: [34, repeated(unwrapped(container))],
});

const podStatus = message<NonNullable<Pod['status']>>({
  phase: [1, string],
  containerStatuses: [8, containerStatuses],
  initContainerStatuses: [10, containerStatuses],
  ephemeralContainerStatuses: [13, containerStatuses],
});

const template = message({ spec: [2, podSpec] });
const selector = message({ matchLabels: [1, stringMap], matchExpressions: [2, requirements] });
const jobTemplate = message({ spec: [2, message({ template: [6, template] })] });
const jobStatus = message({ conditions: [1, repeated(message({ type: [1, string], status: [2, string] }))] });
const statefulStrategy = message({ type: [1, string], rollingUpdate: [2, message({ partition: [1, integer] })] });

/** Gives all but `apiVersion` and `kind`. It also reads a PartialObjectMetadata. */
export type Outline = (encoded: Uint8Array) => KubeObject;

function outline(spec: Decoder<object>, status?: Decoder<object>): Outline {
  const fields = { metadata: [1, metadata], spec: [2, spec], ...(status && { status: [3, status] }) };
  return whole(fields as unknown as Fields<KubeObject>);
}

const OUTLINES: Readonly<Record<string, Outline>> = {
  '/v1/Pod': outline(hashed(podSpec), podStatus),
  '/v1/ReplicationController': outline(message({ selector: [2, stringMap], template: [3, template] })),
  'apps/v1/Deployment': outline(message({ selector: [2, selector], template: [3, template], paused: [7, flag] })),
  'apps/v1/ReplicaSet': outline(message({ selector: [2, selector], template: [3, template] })),
  'apps/v1/StatefulSet': outline(
    message({ selector: [2, selector], template: [3, template], updateStrategy: [7, statefulStrategy] }),
  ),
  'apps/v1/DaemonSet': outline(
    message({ selector: [1, selector], template: [2, template], updateStrategy: [3, message({ type: [1, string] })] }),
  ),
  'batch/v1/Job': outline(message({ selector: [4, selector], template: [6, template] }), jobStatus),
  'batch/v1/CronJob': outline(message({ jobTemplate: [5, jobTemplate] })),
};

/** `undefined` for any other kind, which is then read whole. */
export const outlineOf = ({ group, version, kind }: Resource): Outline | undefined =>
  OUTLINES[`${group}/${version}/${kind}`];
