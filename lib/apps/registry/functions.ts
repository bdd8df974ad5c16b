import type { QueueSpec } from '../../clients/queue/queue-spec.ts';
import { HISTORY } from '../../clients/store/history.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import type { ControllerSpec } from '../../core/controller/controller-spec.ts';
import { RETRY_DELAYS_SECONDS } from '../../core/controller/runtime.ts';
import { notifyQueue } from '../../core/history/notify-queue.ts';
import { REGISTRY_STATEMENTS } from '../../core/images/rbac.ts';
import { FEATURES } from './features.ts';

const NOTIFY_FOLDERS = ['rules', 'outbox', 'deliveries'].map((folder) => `${HISTORY}/${folder}`);

/** Its rules are in the fleet settings, so it belongs to none of a cluster's features. */
const NOTIFY: ControllerSpec = {
  queue: notifyQueue,
  isClosedToClusters: true,
  staysOutside: true,
  iam: {
    reads: [...NOTIFY_FOLDERS, ...['clusters', 'ledgers', 'changes'].map((folder) => `${HISTORY}/${folder}`)],
    writes: NOTIFY_FOLDERS,
    deletes: [`${HISTORY}/outbox`],
    listsClusters: true,
    statements: [
      { actions: ['sns:Publish'], resource: 'arn:{AWS::Partition}:sns:*:*:*' },
      {
        actions: ['securityhub:BatchImportFindings'],
        resource: 'arn:{AWS::Partition}:securityhub:{AWS::Region}:{AWS::AccountId}:product/{AWS::AccountId}/default',
      },
    ],
  },
};

const OTHERS = [...FEATURES.flatMap(({ controllers }) => controllers), NOTIFY];

const CLEANUP: ControllerSpec = {
  queue: cleanupQueue,
  // Trivy's version is one of the things that make an audit report stale.
  usesTrivy: true,
  iam: {
    sendsTo: OTHERS.map(({ queue }) => queue),
    reads: [
      'heartbeats',
      'database',
      'advisories',
      'held',
      'health',
      'results',
      'failures',
      'tags',
      'waivers',
      'waivers-synced',
      'feeds',
    ],
    writes: ['heartbeats', 'database', 'health', 'feeds'],
    deletes: ['held'],
    statements: [
      // It asks a mirror on ECR for the advisory database's digest.
      ...REGISTRY_STATEMENTS,
      { actions: ['sqs:ListQueues'], resource: '*' },
      {
        actions: ['sqs:DeleteQueue'],
        resource: 'arn:{AWS::Partition}:sqs:{AWS::Region}:{AWS::AccountId}:{AWS::StackName}-reply-*',
      },
    ],
    listsClusters: true,
  },
};

/** The functions that have a FIFO queue. The stack's queues and those of `ashore run` are both made from this list. */
export const CONTROLLERS: readonly ControllerSpec[] = [CLEANUP, ...OTHERS];
export const WORK_QUEUES: readonly QueueSpec[] = CONTROLLERS.map(({ queue }) => queue);
/** Those that have an identity in each cluster. */
export const CLUSTER_QUEUES: readonly QueueSpec[] = CONTROLLERS.flatMap(({ queue, staysOutside }) =>
  staysOutside ? [] : queue,
);

/** The one function on the timer queue. */
export const WAKE = { name: 'wake', timeoutSeconds: 30, batchSize: 10 } as const;

/** AWS advises a visibility timeout of six times the function's. */
export const VISIBILITY_FACTOR = 6;
/** A failed message comes back after the same delays as a failed key, and so gets as many tries. */
export const MAX_RECEIVES = RETRY_DELAYS_SECONDS.length + 1;
