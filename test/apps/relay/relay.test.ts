import { randomBytes, randomUUID } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { ListQueuesCommand } from '@aws-sdk/client-sqs';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { startEmbeddedSqs } from '../../../lib/apps/host/embedded-sqs.ts';
import { Relay } from '../../../lib/apps/relay/relay.ts';
import { Relays, throughRelay } from '../../../lib/clients/fleet/relayed.ts';
import { Connection } from '../../../lib/clients/kube/connection.ts';
import { Queues, sqsClient } from '../../../lib/clients/queue/queues.ts';
import { Mailbox } from '../../../lib/clients/relay/mailbox.ts';
import { requestQueue } from '../../../lib/clients/relay/protocol.ts';
import { createQueue, removeAbandonedQueues, replyQueue } from '../../../lib/clients/relay/queues.ts';
import { keyPair } from '../../../lib/clients/relay/seal.ts';
import { createLog } from '../../../lib/clients/telemetry/log.ts';
import { CLEAN, scansOf } from '../../features/scans/fixtures.ts';
import { ashore, fleetFlags, only } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { connect } from '../../rig/control-plane.ts';
import { runningPod } from '../../rig/objects.ts';
import { onStop } from '../../rig/processes.ts';
import { startProxy } from '../../rig/proxy.ts';
import { startRegistry } from '../../rig/registry.ts';

const SECRETS = '/api/v1/namespaces/default/secrets';
const HOUR_MS = 3_600_000;

let cluster, sqs;
beforeAll(async () => {
  [cluster, sqs] = await Promise.all([startCluster(), startEmbeddedSqs()]);
  onStop(sqs.stop);
});

/** A function's connection to the cluster under a new name, with every message that either side sends. */
async function link({ timeoutMs = 30_000, isSender = true, isFunction = true } = {}) {
  const [name, keys, proxy] = [randomUUID(), keyPair(), await startProxy(cluster)];
  const [sent, warnings] = [[], []];
  const client = sqsClient({ endpoint: sqs.endpoint, useQueueUrlAsEndpoint: false });
  client.middlewareStack.add(
    (next) => (args) => {
      for (const { MessageBody } of args.input.Entries ?? [])
        if (MessageBody) sent.push({ queue: args.input.QueueUrl.split('/').at(-1), message: JSON.parse(MessageBody) });
      return next(args);
    },
    { step: 'initialize' },
  );
  const queues = new Queues(client, sqs.urlPrefix);
  await createQueue(queues, requestQueue(name));
  const relays = new Relays(queues);
  const own = () => relays.clientFor({ name, publicKey: keys.publicKey, isSender: () => isSender }, 'cleanup');
  const connection = new Connection({ server: 'https://127.0.0.1:1', ...throughRelay(own) }, timeoutMs);
  const inward = connect(proxy);
  return {
    proxy,
    sent,
    warnings,
    ping: async () => (await own()).ping(),
    ask: async (method, path, more = {}) => json(await connection.open({ method, path, ...more })),
    startRelay() {
      const log = createLog((level, _message, fields) => level === 'warn' && warnings.push(fields));
      const accessFor = () => (isFunction ? { connection: inward } : undefined);
      const relay = new Relay({ cluster: name, queues, keys, log, accessFor });
      onTestFinished(() => relay.stop());
      return relay;
    },
  };
}

const secret = (name, value) => ({
  body: { apiVersion: 'v1', kind: 'Secret', metadata: { name }, data: { value: value.toString('base64') } },
});

it('carries a Secret both ways, and shows the queues nothing of it', async () => {
  const { ask, startRelay, sent } = await link();
  startRelay();
  await ask('POST', SECRETS, secret('login', Buffer.from('a password')));
  expect((await ask('GET', `${SECRETS}/login`)).data).toEqual({ value: btoa('a password') });
  await expect(ask('GET', `${SECRETS}/absent`)).rejects.toThrow(/not found/);

  const seen = sent.map(({ message }) => JSON.stringify(message) + atob(message.data)).join();
  expect(sent.length).toBeGreaterThanOrEqual(6);
  for (const text of [btoa('a password'), 'login', 'secrets']) expect(seen).not.toContain(text);
});

it('splits what is too large for a message, through two replicas', async () => {
  const { ask, startRelay, sent } = await link();
  startRelay();
  startRelay();
  const values = [randomBytes(900_000), randomBytes(900_000)];
  await Promise.all(values.map((value, at) => ask('POST', SECRETS, secret(`large-${at}`, value))));
  const { items } = await ask('GET', SECRETS);
  const read = items.filter(({ metadata }) => metadata.name.startsWith('large-')).map(({ data }) => data.value);
  expect(read.map((text, at) => text === values[at].toString('base64'))).toEqual([true, true]);
  expect(Math.max(...sent.map(({ message }) => JSON.stringify(message).length))).toBeLessThan(2 ** 20);
});

it('leaves large requests in the queue while it holds a few', async () => {
  const { ask, startRelay, proxy } = await link();
  const open = { now: 0, most: 0 };
  proxy.fault = (_request, response, forward) => {
    open.most = Math.max(open.most, ++open.now);
    response.on('finish', () => open.now--);
    setTimeout(forward, 200);
  };
  startRelay();
  const names = Array.from({ length: 12 }, (_, at) => `held-${at}`);
  const query = { dryRun: 'All' };
  await Promise.all(names.map((name) => ask('POST', SECRETS, { ...secret(name, Buffer.alloc(800_000)), query })));
  expect(proxy.requests).toHaveLength(names.length);
  expect(open.most).toBeLessThanOrEqual(4);
});

it('makes a request once when it is delivered twice', async () => {
  const { ask, startRelay, sent, proxy } = await link();
  startRelay();
  await ask('POST', SECRETS, secret('once', Buffer.from('x')));
  await Promise.all([...sent].map(({ queue, message }) => new Mailbox(sqs.queues).send(queue, message)));
  await ask('GET', `${SECRETS}/once`);
  expect(proxy.requests.map(({ method }) => method)).toEqual(['POST', 'GET']);
});

it('does not make a request that is past its deadline', async () => {
  const { ask, startRelay, proxy, warnings } = await link({ timeoutMs: 100 });
  await expect(ask('POST', SECRETS, secret('late', Buffer.from('x')))).rejects.toThrow();
  startRelay();
  await expect.poll(() => warnings).toContainEqual(expect.objectContaining({ why: expect.stringMatching(/deadline/) }));
  expect(proxy.requests).toEqual([]);
});

it('refuses exec, and a sender that is no function', async () => {
  const [known, unknown] = [await link(), await link({ isFunction: false })];
  for (const each of [known, unknown]) each.startRelay();
  await expect(known.ask('POST', '/api/v1/namespaces/default/pods/web/exec')).rejects.toThrow(/no exec/);
  await expect(unknown.ask('POST', SECRETS)).rejects.toThrow(/none of the stack's functions/);
  expect([known.proxy.requests, unknown.proxy.requests]).toEqual([[], []]);
});

it("fails fast with a dead relay, takes no other sender's answer, and recovers", async () => {
  const [dead, foreign] = [await link({ timeoutMs: 600_000 }), await link({ isSender: false })];
  foreign.startRelay();
  await Promise.all(
    [dead, foreign].map(({ ask }) => expect(ask('GET', '/version')).rejects.toThrow(/its relay does not answer/)),
  );
  expect(foreign.proxy.requests).not.toEqual([]);
  dead.startRelay();
  await dead.ping();
  await expect.poll(() => dead.ask('GET', '/version').catch(() => undefined)).toHaveProperty('gitVersion');
});

it('removes the reply queues that no instance can still use', async () => {
  const names = [3, 1.5, 0].map((hours) => replyQueue('scan-image', Date.now() - hours * HOUR_MS));
  for (const name of names) await createQueue(sqs.queues, name);
  expect(await removeAbandonedQueues(sqs.queues, Date.now())).toBe(1);
  const { QueueUrls } = await sqs.client.send(new ListQueuesCommand({ QueueNamePrefix: 'reply-scan-image' }));
  expect(QueueUrls.map((url) => url.split('/').at(-1)).sort()).toEqual(names.slice(1).sort());
});

it('makes every write of `ashore run --relay` through the relay', async () => {
  const registry = await startRegistry();
  await cluster.apply(runningPod('shop', 'web', { app: await registry.push('shop/web', CLEAN) }));
  const before = cluster.auditLog().length;
  await cluster.configure(only({ scans: {} }));
  const { code, stderr } = await ashore(['run', '--once', '--relay', ...fleetFlags([cluster])]);
  expect(code, stderr).toBe(0);
  expect(await scansOf(cluster, 'shop')).toHaveProperty('pod-web-app.status.vulnerabilitySummary');
  const writes = cluster
    .auditLog()
    .slice(before)
    .filter(({ verb }) => !['get', 'list', 'watch'].includes(verb));
  expect(new Set(writes.map(({ userAgent }) => userAgent.split('/')[0]))).toEqual(new Set(['ashore-relay']));
});
