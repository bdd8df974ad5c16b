import * as z from 'zod';
import { hashOf } from '../../../base/hash.ts';
import type { QueueSpec } from '../../../clients/queue/queue-spec.ts';

const objectKey = z.object({
  kind: z.string().min(1),
  /** Absent at cluster scope. */
  namespace: z.string().min(1).optional(),
  name: z.string().min(1),
  /** Set by `cleanup`. It names a report of this object, which is deleted unless the object is still audited. */
  report: z.string().min(1).optional(),
  /** Its report has just been deleted, so there is nothing to do if the object is gone too. */
  cause: z.literal('unreported').optional(),
});

export type ObjectKey = z.output<typeof objectKey>;

/**
 * Trivy takes seconds to start, so an invocation should hold many keys. A group for each namespace would send a cluster
 * of small namespaces in small messages; two groups for each cluster fill them, and bound the load on its API server.
 */
const GROUPS_PER_CLUSTER = 2;

export const auditConfigsQueue: QueueSpec<ObjectKey> = {
  name: 'audit-configs',
  key: objectKey,
  group: (cluster, { kind, namespace = '', name }) => [
    cluster,
    String(Number.parseInt(hashOf([kind, namespace, name]).slice(0, 4), 16) % GROUPS_PER_CLUSTER),
  ],
  timeoutSeconds: 600,
  batchSize: 10,
};

/** The API server can pick out `stale` reports by their labels. Finding the `expired` ones means reading them all. */
const purgeKey = z.object({ reports: z.enum(['stale', 'expired']) });

export type PurgeKey = z.output<typeof purgeKey>;

export const PURGE_STALE: PurgeKey = { reports: 'stale' };

export const purgeReportsQueue: QueueSpec<PurgeKey> = {
  name: 'purge-reports',
  key: purgeKey,
  group: (cluster) => [cluster],
  timeoutSeconds: 300,
  batchSize: 10,
};
