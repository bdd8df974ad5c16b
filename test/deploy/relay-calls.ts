import { expect, onTestFinished } from 'vitest';
import { CLUSTER_QUEUES } from '../../lib/apps/registry/functions.ts';
import { Relay } from '../../lib/apps/relay/relay.ts';
import { Relays } from '../../lib/clients/fleet/relayed.ts';
import { Queues, sqsClient } from '../../lib/clients/queue/queues.ts';
import { requestQueue } from '../../lib/clients/relay/protocol.ts';
import { createQueue, REPLY_QUEUE_MS, removeAbandonedQueues } from '../../lib/clients/relay/queues.ts';
import { keyPair } from '../../lib/clients/relay/seal.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { roleIdOf } from './template.ts';

/** Pings a relay under each function's role, and then removes the reply queues under that of `cleanup`. */
export async function callRelayAsEachFunction({ gateway, queueUrlPrefix }) {
  const queuesOf = (accessKeyId: string) =>
    new Queues(
      sqsClient({ endpoint: gateway.endpoint, credentials: { accessKeyId, secretAccessKey: 'test' } }),
      queueUrlPrefix,
    );
  const [queues, keys] = [queuesOf('admin'), keyPair()];
  await createQueue(queues, requestQueue('private'));
  const relay = new Relay({ cluster: 'private', queues, keys, log: createLog(() => undefined), accessFor: () => ({}) });
  onTestFinished(() => relay.stop());

  const cluster = { name: 'private', publicKey: keys.publicKey, isSender: () => true };
  for (const { name } of CLUSTER_QUEUES) {
    await (await new Relays(queuesOf(roleIdOf(name))).clientFor(cluster, name)).ping();
    const isDeletion = ({ caller, action }) => caller === roleIdOf(name) && action === 'sqs:DeleteMessage';
    await expect.poll(() => gateway.calls.some(isDeletion)).toBe(true);
  }
  const later = Date.now() + 3 * REPLY_QUEUE_MS;
  expect(await removeAbandonedQueues(queuesOf(roleIdOf('cleanup')), later)).toBe(CLUSTER_QUEUES.length);
}
