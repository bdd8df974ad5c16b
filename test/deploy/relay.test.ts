import { join } from 'node:path';
import { expect, it } from 'vitest';
import { relayStatements } from '../../lib/apps/cli/cluster/relay.ts';
import { CLUSTER_QUEUES } from '../../lib/apps/registry/functions.ts';
import { Queues, sqsClient } from '../../lib/clients/queue/queues.ts';
import { requestQueue } from '../../lib/clients/relay/protocol.ts';
import { createQueue } from '../../lib/clients/relay/queues.ts';
import { keyPair, pemOf } from '../../lib/clients/relay/seal.ts';
import { readHealth } from '../../lib/core/controller/health.ts';
import { RELAY_HEALTH } from '../../lib/core/controller/relay-health.ts';
import { scansOf } from '../features/scans/fixtures.ts';
import { only, tempFile } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { runningPod } from '../rig/objects.ts';
import { freePort } from '../rig/processes.ts';
import { FORWARDER, installChart, named, startPod } from './artifacts.ts';
import { startDeployment } from './deployment.ts';
import { ACCOUNT, permissionsIn, roleIdOf } from './template.ts';

const SENDER = 'AROAPRIVATE';

it('serves a cluster for which the packaged functions have no address and no credential', async () => {
  const Statement = relayStatements(`arn:aws:sqs:us-east-1:${ACCOUNT}:ashore-test-`, 'private');
  const [aws, cluster] = await Promise.all([
    startDeployment([SENDER], { moreSenderPermissions: permissionsIn({ Statement }) }),
    startCluster({ name: 'private', crds: [] }),
  ]);
  const keys = keyPair();
  const admin = sqsClient({
    endpoint: aws.gateway.endpoint,
    credentials: { accessKeyId: 'admin', secretAccessKey: 'test' },
  });
  await createQueue(new Queues(admin, aws.queueUrlPrefix), requestQueue('private'));
  await installChart(cluster, {
    cluster: 'private',
    queueUrlPrefix: aws.queueUrlPrefix,
    image: 'registry.example/ashore:1',
    settings: JSON.parse(only({ scans: {} })),
    relay: {
      publicKey: keys.publicKey,
      functions: Object.fromEntries(CLUSTER_QUEUES.map(({ name }) => [name, roleIdOf(name)])),
    },
  });
  await aws.parameters.write('settings', { allowedRegistries: ['127.0.0.1:*'], feeds: { kev: 'off', epss: 'off' } });
  await aws.parameters.write('clusters/private', {
    version: 1,
    server: `https://127.0.0.1:${await freePort()}`,
    senderRoleId: SENDER,
    relay: { publicKey: keys.publicKey },
  });
  const pod = async (deployment, ...args) =>
    startPod(cluster, await cluster.refresh(deployment), join(aws.dist, 'forwarder'), {
      env: aws.environmentOf(SENDER),
      args,
    });
  const relay = await pod(
    named('apps/v1', 'Deployment', 'ashore-system', 'ashore-relay'),
    `--key-file=${tempFile('key.pem', pemOf(keys))}`,
  );
  await relay.until(async () => (await fetch(`${relay.url}/readyz`)).ok);
  const digest = `sha256:${'a'.repeat(64)}`;
  await cluster.apply(
    runningPod('shop', 'web', { app: { tagged: '127.0.0.1:1/web:1', id: `127.0.0.1:1/web@${digest}` } }),
  );
  await pod(FORWARDER);

  await expect.poll(async () => Object.keys(await scansOf(cluster, 'shop'))).toEqual(['pod-web-app']);
  const relayed = cluster.auditLog().filter(({ userAgent }) => userAgent?.startsWith('ashore-relay/'));
  const scanWriters = relayed
    .filter(({ verb, objectRef }) => verb === 'patch' && objectRef.resource === 'containerimagescans')
    .map(({ user, impersonatedUser }) => `${user.username} as ${impersonatedUser.username}`);
  expect(new Set(scanWriters)).toEqual(
    new Set(['system:serviceaccount:ashore-system:ashore-relay as ashore:reconcile-scans']),
  );
  expect(relayed.filter(({ responseStatus }) => [401, 403].includes(responseStatus.code))).toEqual([]);
  expect([...aws.gateway.parameters.keys()].filter((name) => name.includes('credentials'))).toEqual([]);
  expect(aws.gateway.calls.filter(({ isAllowed }) => !isAllowed)).toEqual([]);

  await relay.stop();
  await aws.functions.cleanup.invoke({});
  await expect
    .poll(async () => (await readHealth(aws.store, 'private', RELAY_HEALTH))?.problems)
    .toEqual([{ message: expect.stringContaining('its relay does not answer') }]);
});
