import { once } from 'node:events';
import https from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetRoleCommand } from '@aws-sdk/client-iam';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { beforeAll, expect, it } from 'vitest';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { EventSourceMapping } from '../../lib/apps/host/event-source-mapping.ts';
import { credentialsSchema, entrySchema } from '../../lib/clients/fleet/entry.ts';
import { credentialsName } from '../../lib/clients/fleet/parameters.ts';
import { deadLetterQueue, TIMER_QUEUE, workQueue } from '../../lib/clients/queue/queues.ts';
import { requestQueue } from '../../lib/clients/relay/protocol.ts';
import { createQueue } from '../../lib/clients/relay/queues.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { scansOf } from '../features/scans/fixtures.ts';
import { ashore, only, tempFile } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { runningPod } from '../rig/objects.ts';
import { freePort, onStop } from '../rig/processes.ts';
import { helmEnvironment, startFunction } from './artifacts.ts';
import { startGateway } from './gateway.ts';
import { startMoto } from './moto.ts';
import { startRollouts } from './rollouts.ts';
import { buildService, deployTo, sendersOf, trustOf } from './service.ts';
import { startWebIdentity } from './web-identity.ts';

const IMAGE = { tagged: '127.0.0.1:1/web:1', id: `127.0.0.1:1/web@sha256:${'a'.repeat(64)}` };
const [FORWARDER, RELAY] = ['forwarder', 'relay'].map((pod) => `system:serviceaccount:ashore-system:ashore-${pod}`);

let moto, service, stage, cluster, issuer, sqs, gateway;

const senders = () => sendersOf(stage, 'own');
const token = () => stage.parameters.read(credentialsName('reconcile-scans', 'own'), credentialsSchema);
const relayQueues = async () =>
  (await new SQSClient().send(new ListQueuesCommand({ QueueNamePrefix: 'ashore-test-relay-' }))).QueueUrls ?? [];
const command = (...args: string[]) =>
  ashore(['cluster', ...args, 'own', '--stage=test', '--kubeconfig', cluster.adminKubeconfig], {
    ...helmEnvironment(),
    NODE_EXTRA_CA_CERTS: tempFile('ca.crt', cluster.ca),
  });
const add = (...flags: string[]) => {
  const values = tempFile('values.yaml', `settings: ${only({ scans: {} })}`);
  return command('add', '--image=registry.example/ashore:1', `--values=${values}`, '--timeout=90s', ...flags);
};

/** Runs a packaged function under its role. Returns what starts the polling of its queue. */
async function deployed(name: string, queueName: string, roleIds: Set<string>) {
  const { Environment, Role } = await new LambdaClient().send(
    new GetFunctionConfigurationCommand({ FunctionName: `ashore-test-${name}` }),
  );
  const { RoleId } = (await stage.iam.send(new GetRoleCommand({ RoleName: Role.split('/').at(-1) }))).Role;
  roleIds.add(RoleId);
  const { invoke } = await startFunction(join(service, `dist/functions/${name}.zip`), 120, {
    ...{ ...process.env, ...Environment.Variables, AWS_ACCESS_KEY_ID: RoleId },
    AWS_ENDPOINT_URL_SQS: gateway.endpoint,
    ASHORE_QUEUE_URL_PREFIX: sqs.urlPrefix.replace(sqs.endpoint, gateway.endpoint),
  });
  const handler = ({ Records }) => invoke({ Records: Records.map(gateway.signed) });
  const mapping = { name, queueName, handler, timeoutSeconds: 120, batchSize: 10, concurrency: 2 };
  return function poll() {
    const stopped = new AbortController();
    const runtime = { queues: sqs.queues, log: createLog(console.log) };
    const polling = new EventSourceMapping(mapping, sqs.client, runtime).run(stopped.signal);
    onStop(() => {
      stopped.abort();
      return polling;
    });
  };
}

beforeAll(async () => {
  issuer = `https://127.0.0.1:${await freePort()}`;
  const flags = { controllers: ['serviceaccount-token'], apiServerFlags: [`--service-account-issuer=${issuer}`] };
  [moto, service, cluster, sqs] = await Promise.all([
    startMoto(),
    buildService(),
    startCluster({ name: 'own', crds: [], ...flags }),
    // Not moto's queues: it would answer each message by starting the function in Docker.
    startEmbeddedSqs(),
  ]);
  onStop(sqs.stop);
  [stage, gateway] = await Promise.all([deployTo(moto, service), startGateway({}, sqs.endpoint)]);
  await createQueue(sqs.queues, requestQueue('own'));
});

it('makes nothing for an issuer that is not public, and says what to do', async () => {
  const { stderr } = await add('--sender=oidc');
  expect(stderr).toMatch(/needs a service-account issuer that AWS can read.*--sender keys/s);
  expect(await senders()).toEqual([]);
});

it('switches from a key to a projected token and a relay, and back, while pods are made', async () => {
  const keys = await cluster.kubectl(['get', '--raw', '/openid/v1/jwks']);
  const published = https.createServer(cluster.tls, ({ url }, response) =>
    response.end(url === '/keys' ? keys : JSON.stringify({ issuer, jwks_uri: `${issuer}/keys` })),
  );
  await once(published.listen(new URL(issuer).port, '127.0.0.1'), 'listening');
  onStop(() => published.close());
  const sts = await startWebIdentity(moto.endpoint, JSON.parse(keys), async (arn) =>
    trustOf((await senders()).find(({ Arn }) => Arn === arn)),
  );

  const [roleIds, owners] = [new Set<string>(), new Map()];
  gateway.identify = async (accessKeyId) => {
    if (roleIds.has(accessKeyId)) return accessKeyId;
    const client = () => new STSClient({ credentials: { accessKeyId, secretAccessKey: 'test' } });
    if (!owners.has(accessKeyId)) owners.set(accessKeyId, (await client().send(new GetCallerIdentityCommand())).UserId);
    const [id] = owners.get(accessKeyId).split(':');
    // A deleted user or role is refused from then on.
    return (await senders()).some(({ UserId, RoleId }) => (UserId ?? RoleId) === id) ? id : undefined;
  };
  const [pollScans, ...others] = await Promise.all([
    deployed('reconcile-scans', workQueue('reconcile-scans'), roleIds),
    deployed('cleanup', workQueue('cleanup'), roleIds),
    deployed('wake', TIMER_QUEUE, roleIds),
  ]);
  for (const poll of others) poll();
  const rollouts = startRollouts(cluster, join(service, 'dist/forwarder'), {
    env: { AWS_ENDPOINT_URL_SQS: gateway.endpoint, AWS_ENDPOINT_URL_STS: sts.endpoint },
    args: [`--queue-url-prefix=${sqs.urlPrefix.replace(sqs.endpoint, gateway.endpoint)}`],
  });

  const made: string[] = [];
  async function addWhilePodsAreMade(...flags: string[]) {
    let result;
    const adding = add(...flags).then((ended) => {
      result = ended;
    });
    for (; !result; await Promise.race([adding, sleep(500)])) {
      await cluster.apply(runningPod('shop', `web-${made.length}`, { app: IMAGE }));
      made.push(`pod-web-${made.length}-app`);
    }
    expect(result.code, result.stderr).toBe(0);
    return result.stderr;
  }
  const allScanned = () =>
    expect.poll(async () => Object.keys(await scansOf(cluster, 'shop')).sort()).toEqual(made.toSorted());

  // Nothing reads the scans' queue yet, so it holds the user's messages when the user is deleted.
  await addWhilePodsAreMade();
  const [user] = await senders();
  expect(await addWhilePodsAreMade('--sender=oidc', '--connect=relay')).toMatch(/the IAM user \S+ is deleted/);
  const [role, ...more] = await senders();
  expect([trustOf(role).Action, more]).toEqual(['sts:AssumeRoleWithWebIdentity', []]);
  expect(await stage.parameters.read('clusters/own', entrySchema)).toMatchObject({ formerSenderIds: [user.UserId] });
  expect([await token(), (await relayQueues()).length, sts.subjects]).toEqual([
    undefined,
    1,
    new Set([FORWARDER, RELAY]),
  ]);
  expect(await cluster.kubectl(['get', 'secrets', '-A', '-o', 'yaml'])).not.toContain('AWS_SECRET_ACCESS_KEY:');
  pollScans();
  await allScanned();

  expect(await addWhilePodsAreMade('--sender=keys')).toMatch(/the IAM role \S+ is deleted/);
  await allScanned();
  expect([await token(), await relayQueues(), rollouts.names()]).toEqual([expect.anything(), [], ['ashore-forwarder']]);

  const writers = cluster
    .auditLog()
    .filter(({ verb, objectRef }) => verb === 'patch' && objectRef.resource === 'containerimagescans')
    .map(({ user }) => user.username);
  expect([...new Set(writers)]).toEqual([RELAY, 'system:serviceaccount:ashore-system:ashore-reconcile-scans']);
  expect(gateway.calls.filter(({ isAllowed }) => !isAllowed)).toEqual([]);
  for (const name of ['reconcile-scans', 'cleanup']) expect(await sqs.depth(deadLetterQueue(name))).toBe(0);
  await rollouts.stop();
});

it('keeps the old sender when told not to wait, and removes both with the cluster', async () => {
  const { stderr } = await add('--sender=oidc', '--connect=relay', '--no-wait');
  expect(stderr).toContain('stays until every pod has the new one');
  expect(await senders()).toHaveLength(2);

  const removed = await command('remove');
  expect(removed.code, removed.stderr).toBe(0);
  expect([await senders(), await token(), await relayQueues()]).toEqual([[], undefined, []]);
});
