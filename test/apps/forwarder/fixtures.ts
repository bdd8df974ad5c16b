import * as z from 'zod';
import { Forwarder } from '../../../lib/apps/forwarder/forwarder.ts';
import { CONFIG_MAPS } from '../../../lib/clients/kube/resources.ts';
import { requestFor } from '../../../lib/clients/queue/queue-spec.ts';
import { createLog } from '../../../lib/clients/telemetry/log.ts';
import { scanSection } from '../../../lib/features/scans/settings.ts';
import { connect } from '../../rig/control-plane.ts';
import { onStop } from '../../rig/processes.ts';

export const ECHO = {
  name: 'reconcile-scans',
  key: z.object({ name: z.string() }),
  group: (cluster) => [cluster],
  timeoutSeconds: 1,
  batchSize: 1,
};

export const configMap = (namespace, name, value) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data: { value },
});

/** Wakes each object's name when its data changes. */
export const byName = (resource, namespace, more = {}) => ({
  id: 'test',
  resource,
  scope: { namespace },
  observe: ({ metadata, data }) => ({
    fingerprint: data,
    requests: [requestFor(ECHO, 'rig', { name: metadata.name })],
  }),
  ...more,
});

/** A real forwarder with one feature, which by default follows a namespace's ConfigMaps. It records what SQS accepts. */
export function startForwarder(
  target,
  queues,
  namespace,
  {
    timing = {},
    maxCacheBytes = undefined,
    connection = connect(target),
    subscriptions = () => [byName(CONFIG_MAPS, namespace)],
  } = {},
) {
  const envelopes = [];
  const recording = { send: async (some) => void envelopes.push(...(await queues.send(some).then(() => some))) };
  const forwarder = new Forwarder({
    cluster: 'rig',
    maxCacheBytes,
    connection,
    queues: recording,
    log: createLog(() => undefined),
    features: [{ section: scanSection, subscriptions }],
    timing: { windowMs: 20, replicaWindowMs: 40, firstBackoffMs: 20, ...timing },
  });
  onStop(() => forwarder.stop());
  const keysIn = (queue) =>
    envelopes.filter((envelope) => envelope.queue === queue).flatMap(({ message }) => message.keys);
  return Object.assign(forwarder, {
    envelopes,
    woken: () =>
      keysIn(ECHO.name)
        .map(({ name }) => name)
        .sort(),
    heartbeats: () => keysIn('cleanup'),
    text: () => forwarder.metrics.registry.metrics(),
  });
}
