import * as z from 'zod';
import { hashOf } from '../../base/hash.ts';
import type { QueueSpec } from '../../clients/queue/queue-spec.ts';

export const workloadKey = z.object({
  namespace: z.string().min(1),
  /** A pod, anything that controls one, or a ContainerImageScan. */
  group: z.string(),
  kind: z.string().min(1),
  name: z.string().min(1),
  /** The `LabelHint` of the pods that queued this key. */
  label: z.string().optional(),
  labelSet: z.string().optional(),
  /** What an older forwarder sends in its place: the UID by which a pod knows this controller. */
  uid: z.string().optional(),
  /** The resource version of the pod event that queued this key. */
  after: z.string().optional(),
  /**
   * Set by `scan-image`. Such a key collects results and requests no new scans, so that the two functions cannot
   * trigger each other for ever.
   */
  cause: z.literal('scanned').optional(),
});

export type WorkloadKey = z.output<typeof workloadKey>;

/** Most of these only say that a pod has replaced one like it. */
export const isPodEvent = ({ after }: WorkloadKey): boolean => after !== undefined;

export const reconcileScansQueue: QueueSpec<WorkloadKey> = {
  name: 'reconcile-scans',
  key: workloadKey,
  group: (cluster, { namespace }) => [cluster, namespace],
  timeoutSeconds: 120,
  batchSize: 10,
};

/** Its keys may name any workload of a chain of owners, such as a Deployment whose ReplicaSet has the reports. */
export const reconcileReportsQueue: QueueSpec<WorkloadKey> = {
  name: 'reconcile-reports',
  key: workloadKey,
  group: (cluster, { namespace }) => [cluster, namespace],
  timeoutSeconds: 120,
  batchSize: 10,
};

const scanRequest = z.object({
  repository: z.string(),
  /** Another repository in which the node knows this digest. It is tried when the pod's own does not serve it. */
  alsoIn: z.string().optional(),
  /** Empty in a request to resolve. */
  digest: z.string(),
  /** The tag or digest that a template names. It is looked up in the registry, and its digest is then queued. */
  resolve: z.string().optional(),
  platform: z.string(),
  /** A stored result from before this time is due for a rescan. */
  freshAfter: z.iso.datetime(),
  /** Whose credentials to pull with. These are names only, and `pullSecrets` is separated by commas. */
  namespace: z.string(),
  serviceAccount: z.string(),
  pullSecrets: z.string(),
  /**
   * Such a request is answered from the stored packages, together with others, and pulls nothing. It comes from
   * `ashore rescan`, from a result that is due, or from a new database, which was noticed at `freshAfter`.
   */
  cause: z.enum(['rescan', 'interval', 'database']).optional(),
  /** The feature whose mode, pause and settings govern the request. `scans` when absent. */
  feature: z.literal('reports').optional(),
  /** The workload to reconcile when the scan is done. */
  group: z.string(),
  kind: z.string(),
  name: z.string(),
});

export type ScanRequest = z.output<typeof scanRequest>;

/** A cluster's stored images stay in one message, and the fleet's leave most of the function's concurrency to pulls. */
const STORED_GROUPS = 4;

export const scanImageQueue: QueueSpec<ScanRequest> = {
  name: 'scan-image',
  key: scanRequest,
  // The group leaves out the cluster, so that the whole fleet waits for one scan of a digest, or one lookup of a tag.
  group: (cluster, { repository, digest, platform, resolve, cause }) =>
    cause
      ? ['stored', String(Number.parseInt(hashOf(cluster).slice(0, 4), 16) % STORED_GROUPS)]
      : resolve
        ? [repository, resolve]
        : [digest, platform],
  timeoutSeconds: 900,
  batchSize: 1,
};
