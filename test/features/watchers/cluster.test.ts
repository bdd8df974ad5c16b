import { afterEach, beforeAll, expect, it } from 'vitest';
import { CONFIG_MAPS } from '../../../lib/clients/kube/resources.ts';
import { requestFor } from '../../../lib/clients/queue/queue-spec.ts';
import { issue } from '../../../lib/core/webhook/issue.ts';
import { syncWebhooksQueue } from '../../../lib/core/webhook/queue.ts';
import { WATCH_SPECS_CONFIG_MAP, WATCHERS } from '../../../lib/features/watchers/api.ts';
import { deliverEventsQueue } from '../../../lib/features/watchers/queues.ts';
import { only, reconcileOnce, startAshore, startHost } from '../../rig/ashore.ts';
import { loopbackCertificate } from '../../rig/certificate.ts';
import { ourCrds, startCluster } from '../../rig/cluster.ts';
import { startProxy } from '../../rig/proxy.ts';
import { takeAll } from '../../rig/sqs-proxy.ts';
import {
  DATABASE_CRD,
  database,
  installed,
  markServerReady,
  NOTHING,
  startListener,
  stateOf,
  tlsSecret,
  watcher,
  webhookNames,
} from './fixtures.ts';

let cluster, host;
beforeAll(async () => {
  cluster = await startCluster({ name: 'east', crds: [...(await ourCrds()), DATABASE_CRD] });
});

afterEach(async () => {
  await host?.stop();
  const made = [
    ...Object.values(await installed(cluster)),
    await cluster.kube.get(CONFIG_MAPS, WATCH_SPECS_CONFIG_MAP),
  ];
  for (const object of [...(await cluster.list(WATCHERS)), ...made]) if (object) await cluster.delete(object);
});

const config = (watchers = {}) => only({ watchers });
const READY = 'Ready: In force in 1 of 1 cluster: east.';

async function syncNow() {
  await host.runtime.queues.enqueue([requestFor(syncWebhooksQueue, 'east', { type: 'sync' })]);
  await host.drained();
}

it("repairs drift when it happens, keeps others' annotations, and restarts pods only for a new Secret", async () => {
  const db = await cluster.apply(watcher('db'));
  host = await startAshore([cluster], { config: config() });
  await expect.poll(() => stateOf(cluster, db)).toBe(READY);
  const first = await installed(cluster);
  const [entry] = first.configuration.webhooks;
  const now = () => installed(cluster);

  const silenced = { ...entry, objectSelector: { matchLabels: { watched: 'yes', never: 'set' } } };
  const conditional = { ...entry, matchConditions: [{ name: 'never', expression: 'false' }] };
  for (const webhooks of [[silenced], [conditional], [entry, { ...entry, name: 'stray.example.com' }], []]) {
    await cluster.patch(first.configuration, { webhooks, metadata: { annotations: { theirs: 'kept' } } });
    await expect.poll(async () => (await now()).configuration.webhooks).toEqual([entry]);
  }
  expect((await now()).configuration.metadata.annotations.theirs).toBe('kept');

  await cluster.patch(first.secret, { metadata: { annotations: { theirs: 'kept' } } });
  await cluster.patch(first.deployment, { spec: { replicas: 0 } });
  await cluster.delete(first.service);
  await cluster.delete(first.configuration);
  await expect.poll(now).toMatchObject({
    configuration: { webhooks: [entry] },
    service: { spec: { ports: [{ port: 443 }] } },
    deployment: { spec: { replicas: 1, template: first.deployment.spec.template } },
  });

  await cluster.patch(first.service, { spec: { selector: { never: 'set' } } });
  await expect.poll(async () => (await now()).service.spec.selector).toEqual({ app: 'skr-webhook' });

  await cluster.delete(first.secret);
  await expect.poll(async () => (await now()).configuration.webhooks).not.toEqual([entry]);
  const { configuration, secret, deployment } = await now();
  expect(configuration.webhooks[0].clientConfig.caBundle).toBe(secret.data['ca.crt']);
  // Running pods still serve the lost certificate.
  expect(atob(secret.data['ca.crt'])).toContain(atob(first.secret.data['ca.crt']));
  expect(deployment.spec.template).not.toEqual(first.deployment.spec.template);

  const [container] = deployment.spec.template.spec.containers;
  await cluster.patch(deployment, {
    spec: { template: { spec: { containers: [{ name: 'sidecar', image: 'theirs' }, container] } } },
  });
  await syncNow();
  const writes = cluster.writes();
  await syncNow();
  expect(cluster.writes()).toEqual(writes);
});

it('follows its settings from namespace to namespace and from source to source, and stops at observe', async () => {
  await cluster.configure(config());
  const db = await cluster.apply(watcher('db'));
  host = await startAshore([cluster]);
  await expect.poll(() => stateOf(cluster, db)).toBe(READY);

  await cluster.configure(config({ namespace: 'hooks' }));
  await markServerReady(cluster, 'hooks');
  const target = async () => (await installed(cluster)).configuration.webhooks[0].clientConfig.service.namespace;
  await expect.poll(target).toBe('hooks');
  await expect.poll(() => installed(cluster)).toEqual({ ...NOTHING, configuration: expect.anything() });

  await cluster.configure(config({ namespace: 'hooks', source: 'watch', mode: 'observe' }));
  await expect
    .poll(() => host.logs.map(({ message }) => message))
    .toContain('would delete Secret hooks/skr-webhook-tls');
  expect(Object.values(await installed(cluster, 'hooks'))).not.toContain(undefined);

  await cluster.configure(config({ namespace: 'hooks', source: 'watch' }));
  await expect.poll(() => installed(cluster, 'hooks')).toEqual(NOTHING);
  const feeds = await cluster.kube.get(CONFIG_MAPS, WATCH_SPECS_CONFIG_MAP);
  await cluster.patch(feeds, { data: { 'watchers.json': '{' } });
  await expect.poll(async () => (await cluster.refresh(feeds)).data).toEqual(feeds.data);
});

it("leaves another tool's objects of the same name alone, and a Watcher that is being deleted out", async () => {
  const theirs = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'kyma-system', name: 'skr-webhook-tls' } };
  await cluster.apply(theirs);
  const leaving = await cluster.apply(watcher('leaving', {}, { finalizers: ['example.com/hold'] }));
  await cluster.delete(leaving);
  const before = cluster.writes();
  host = await startHost([cluster], { config: config() });
  await syncNow();
  expect(cluster.writes()).toEqual(before);
  await cluster.patch(leaving, { metadata: { finalizers: null } });
});

it('finishes an install and a removal that were cut off after each write in turn', async () => {
  const proxy = await startProxy(cluster);
  host = await startHost([proxy], { config: config(), runtime: { retryDelaysSeconds: [] } });
  /** Each pass gets one write through, and never sees its answer. */
  async function limp() {
    for (let passes = 0; ; passes++) {
      let hasWritten = false;
      proxy.fault = (request, response, forward) => {
        if (hasWritten) return response.destroy();
        hasWritten = request.method !== 'GET';
        forward(hasWritten ? () => response.destroy() : undefined);
      };
      await syncNow();
      if (!hasWritten) return passes;
    }
  }
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kyma-system' } });
  const db = await cluster.apply(watcher('db'));
  expect(await limp()).toBe(5);
  expect([await stateOf(cluster, db), await webhookNames(cluster)]).toEqual([READY, ['ops.db']]);

  await cluster.delete(db);
  expect(await limp()).toBe(4);
  expect(await installed(cluster)).toEqual(NOTHING);
});

it('by watch, announces each match once a start, nothing on a resync, and changes that a double would round', async () => {
  const listener = await startListener();
  const options = { config: config({ source: 'watch' }), fleetSettings: { listenerAddress: listener.address } };
  await cluster.apply(watcher('db', { labelsToWatch: { suite: 'restart' } }));
  const big = await cluster.apply({
    ...database('big', { suite: 'restart' }),
    spec: { id: JSON.rawJSON('9007199254740992') },
  });
  await reconcileOnce([cluster], options);
  listener.calls.length = 0;

  const proxy = await startProxy(cluster);
  host = await startAshore([proxy], { ...options, timing: { windowMs: 50, resyncMs: 300, watchSeconds: 1 } });
  const lists = () => proxy.requests.filter(({ url }) => /databases\?(?!.*watch=)/.test(url)).length;
  await expect.poll(lists).toBeGreaterThan(2);
  await expect.poll(() => listener.calls.length).toBeGreaterThan(0);
  expect(listener.calls).toHaveLength(1);

  await cluster.patch(big, { spec: { id: JSON.rawJSON('9007199254740993') } });
  await expect.poll(() => listener.calls).toHaveLength(2);
  await cluster.delete(big);
  await expect.poll(() => listener.calls).toHaveLength(3);
});

const event = (module: string, name: string, extra = {}) =>
  requestFor(deliverEventsQueue, 'east', {
    module,
    group: '',
    version: 'v1',
    kind: 'Node',
    namespace: '',
    name,
    ...extra,
  });

it('retries a failing listener and then dead-letters, while other modules are served past one that hangs', async () => {
  const listener = await startListener();
  let [flaky, hungAt] = [0, undefined];
  // It is well again by the time that the first calls time out, since they are retried at once.
  function hangs() {
    hungAt ??= Date.now();
    return Date.now() - hungAt < 2500 ? undefined : 200;
  }
  listener.answer = (path) =>
    ({ hangs, broken: () => 202, flaky: () => (flaky++ ? 200 : 503), well: () => 200 })[path.split('/')[3]]();
  const fleetSettings = { listenerAddress: `${listener.address.replace('//', '//user:hunter2@')}/kcp/` };
  host = await startHost([cluster], { config: config(), fleetSettings, runtime: { retryDelaysSeconds: [0] } });
  const hanging = Array.from({ length: 50 }, (_, at) => event('hangs', `hung-${at}`));
  await host.runtime.queues.enqueue([...hanging, event('broken', 'a'), event('flaky', 'b'), event('well', 'c')]);

  await expect.poll(() => listener.about('c')).toMatchObject([{ path: '/kcp/v2/well/event' }]);
  expect(host.logs.filter(({ cause }) => /no answer/.test(cause))).toEqual([]);
  await expect.poll(() => host.logs.some(({ cause }) => /no answer for 5 s/.test(cause))).toBe(true);
  await host.drained();

  expect(listener.about('b').map(({ status }) => status)).toEqual([503, 200]);
  expect(listener.calls.filter(({ path, status }) => path.includes('hangs') && status === 200).length).toBeGreaterThan(
    40,
  );
  const dead = (await takeAll(host.sqs, 'deliver-events-dead.fifo')).filter(({ Body }) => !Body.includes('hangs'));
  expect(dead.map(({ MessageAttributes }) => MessageAttributes.cause.StringValue)).toEqual([
    `the listener at ${listener.address}/kcp/v2/broken/event answered 202`,
  ]);
  expect(JSON.stringify(host.logs)).not.toContain('hunter2');
});

it("presents the cluster's client certificate, and holds an event from admission back", async () => {
  const [server, client] = await Promise.all([loopbackCertificate(), loopbackCertificate()]);
  const listener = await startListener({ ...server, ca: client.cert, requestCert: true });
  const clientCertificateSecret = 'istio-system/{cluster}-client';
  const fleetSettings = { listenerAddress: listener.address, clientCertificateSecret };
  host = await startHost([cluster], {
    config: config(),
    fleetSettings,
    runtime: { retryDelaysSeconds: Array(99).fill(1) },
  });
  const causes = () => host.logs.map(({ cause }) => cause).join('\n');

  await host.runtime.queues.enqueue([event('db-op', 'a', { cause: 'admission' })]);
  await expect
    .poll(causes)
    .toContain('Secret istio-system/east-client in cluster east cannot be used: it does not exist');
  // Its first pass only set a timer.
  expect(host.metrics.total('KeysReconciled')).toBe(1);

  const stranger = await issue(['127.0.0.1'], Date.now(), 3_600_000);
  await cluster.apply(tlsSecret('east-client', { ...client, ca: stranger.ca }));
  await expect.poll(causes).toContain('self-signed certificate');
  await cluster.apply(tlsSecret('east-client', { ...client, ca: server.cert }));
  await expect
    .poll(() => listener.calls)
    .toMatchObject([{ caller: 'rig', body: { watched: { Namespace: '', Name: 'a' } } }]);
});
