import { messageOf, TerminalError } from '../../base/errors.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { requestFor } from '../../clients/queue/queue-spec.ts';
import { type CleanupKey, cleanupOf, cleanupQueue, type ResyncKey } from '../../core/controller/cleanup-queue.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { Controller } from '../../core/controller/controller.ts';
import { unparkKeys } from '../../core/controller/parked-keys.ts';
import { recordRelayHealth } from '../../core/controller/relay-health.ts';
import { reportTerminal } from '../../core/controller/report-terminal.ts';
import { done, type Result } from '../../core/controller/result.ts';
import { FEATURES } from '../registry/features.ts';
import { followDatabase } from './follow-database.ts';
import { recordHealth, refreshHealth } from './health.ts';
import { receiveHeartbeat } from './heartbeats.ts';
import { describeFailure, type ResyncFailure, resyncFeatures } from './resync.ts';

/** Works through the `cleanup` queue, which carries heartbeats and one resync key for each cluster. */
export const cleanupController: Controller<CleanupKey> = {
  queue: cleanupQueue,
  async prepare(keys, clusterContext) {
    if (keys.some((key) => (key.type === 'heartbeat' ? clusterContext.member.pingRelay : key.health === undefined)))
      await recordRelayHealth(clusterContext);
    return (key) => {
      if (key.type === 'heartbeat') return receiveHeartbeat(clusterContext, key);
      return key.health === undefined ? cleanUp(clusterContext, key) : refreshHealth(clusterContext, key.health);
    };
  },
};

/** A retry covers only the features that failed, because the others' lists are the costly part. */
async function cleanUp(clusterContext: ClusterContext, key: ResyncKey): Promise<Result<CleanupKey>> {
  const { runtime, member, log } = clusterContext;
  const wanted = FEATURES.filter(({ section }) => key.features?.split(',').includes(section.key) ?? true);
  const { items, succeeded, failures, settingsProblem } = await resyncFeatures(clusterContext, wanted, {
    isScheduled: true,
  });
  await runtime.queues.enqueue(items.map(({ request }) => request));

  if (key.features === undefined)
    await followDatabase(clusterContext).catch((error: unknown) =>
      log.warn('the next cleanup will ask for a rescan with the new advisories', { cause: messageOf(error) }),
    );
  if (settingsProblem) await reportTerminal(settingsProblem, clusterContext);
  const { lasting = [], passing = [] } = Object.groupBy(failures, (each) =>
    needsPerson(each) ? 'lasting' : 'passing',
  );
  for (const failure of lasting) {
    const message = `cleanup skips a feature until its next run; see \`ashore doctor\`: ${describeFailure(failure)}`;
    await reportTerminal(new TerminalError('ResyncRefused', message), clusterContext);
  }

  const causes = passing.map(describeFailure);
  const hasFinished = await unparkKeys(clusterContext).catch((error: unknown) => void causes.push(messageOf(error)));
  if (causes.length > 0) {
    if (succeeded + lasting.length === 0) throw new Error(causes.join('; '));
    log.warn('will retry a part of the cleanup', { cause: causes.join('; ') });
  }
  if (causes.length > 0 || !hasFinished) {
    const rest = cleanupOf(passing.map(({ feature }) => feature.section));
    await runtime.queues.enqueue([requestFor(cleanupQueue, member.name, rest)]);
  }
  return key.features === undefined ? recordHealth(clusterContext) : done;
}

const needsPerson = ({ error }: ResyncFailure): boolean => hasStatus(error, 403) || error instanceof TerminalError;
