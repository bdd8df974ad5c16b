import { NAMESPACES } from '../../clients/kube/resources.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import { HISTORY } from '../../clients/store/history.ts';
import type { Feature } from '../../core/controller/feature.ts';
import { indexSection, syncIndexQueue } from '../../core/controller/index-queue.ts';
import { allow } from '../../core/controller/rbac.ts';
import { notifyQueue } from '../../core/history/notify-queue.ts';

const OWN_FOLDERS = ['index', ...['clusters', 'ledgers', 'changes'].map((folder) => `${HISTORY}/${folder}`)];

/**
 * It watches nothing, because the features that it indexes announce their work. It may read in a cluster what `cleanup`
 * reads there for those features.
 */
export const fleetIndex: Feature = {
  section: indexSection,
  controllers: [
    {
      queue: syncIndexQueue,
      // For its version, which tells whether an audit report is stale.
      usesTrivy: true,
      isClosedToClusters: true,
      iam: {
        sendsTo: [notifyQueue],
        reads: [...OWN_FOLDERS, 'results', 'sboms', 'failures', 'tags', 'waivers', 'feeds'],
        writes: OWN_FOLDERS,
        deletes: OWN_FOLDERS.filter((folder) => folder !== `${HISTORY}/clusters`),
      },
    },
  ],
  // For `ownerLabels`.
  rbac: [allow([syncIndexQueue], ['get'], [NAMESPACES])],
  subscriptions: () => [],
  async resync({ cluster, runtime }, { isScheduled }) {
    // A local command that ends brings the index up to date itself, when all else is done.
    if (runtime.timerHorizonSeconds === 0) return [];
    // S3 charges for each list of the index's folders.
    const key = isScheduled && runtime.host === 'aws' ? { cause: 'changed' as const } : {};
    return [{ request: requestFor(syncIndexQueue, cluster, key) }];
  },
  crds: async () => [],
};
