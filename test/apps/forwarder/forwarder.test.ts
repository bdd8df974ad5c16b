import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { startEmbeddedSqs } from '../../../lib/apps/host/embedded-sqs.ts';
import { CONFIG_MAPS } from '../../../lib/clients/kube/resources.ts';
import { requestFor } from '../../../lib/clients/queue/queue-spec.ts';
import { createLog } from '../../../lib/clients/telemetry/log.ts';
import { SendBuffer } from '../../../lib/core/informer/send-buffer.ts';
import { only, spawnAshore } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { connect } from '../../rig/control-plane.ts';
import { openCrd, runningPod } from '../../rig/objects.ts';
import { freePort, onStop, tempDir } from '../../rig/processes.ts';
import { refuse, startProxy } from '../../rig/proxy.ts';
import { startSqsProxy, takeAll } from '../../rig/sqs-proxy.ts';
import { byName, configMap, ECHO, startForwarder } from './fixtures.ts';

let cluster, streaming, sqs, forwarder;
beforeAll(async () => {
  [cluster, streaming, sqs] = await Promise.all([
    startCluster(),
    startCluster({ noWatchCache: true, crds: [] }),
    startEmbeddedSqs(),
  ]);
  onStop(sqs.stop);
});
afterEach(async () => {
  await forwarder?.stop();
  await takeAll(sqs, 'reconcile-scans.fifo');
});

const put = (on, namespace, values) =>
  Promise.all(Object.entries(values).map(([name, value]) => on.apply(configMap(namespace, name, value))));
const requestsFor = (proxy, namespace) => proxy.requests.filter(({ url }) => url.includes(`/${namespace}/configmaps`));
const listsOf = (proxy, namespace) => requestsFor(proxy, namespace).filter(({ url }) => !url.includes('watch=true'));
/** Applies a fault to one namespace's ConfigMaps only. */
const inNamespace = (namespace, fault) => (request, response, forward) =>
  request.url.includes(`/${namespace}/configmaps`) ? fault(request, response, forward) : forward();

describe('listing', () => {
  it('streams where the server can, and pages where it cannot', async () => {
    const values = Object.fromEntries(Array.from({ length: 510 }, (_, at) => [`c${at}`, '"]}\\']));
    for (const [on, pages] of [
      [streaming, 0],
      [cluster, 2],
    ]) {
      await put(on, 'list', values);
      const proxy = await startProxy(on);
      forwarder = startForwarder(proxy, sqs.queues, 'list');
      expect(await forwarder.settled()).toEqual([]);
      await forwarder.stop();

      expect(forwarder.woken()).toEqual(Object.keys(values).sort());
      expect(listsOf(proxy, 'list')).toHaveLength(pages);
      expect(Math.max(...forwarder.envelopes.map(({ message }) => message.keys.length))).toBeLessThanOrEqual(100);
    }
  });

  it('falls back to pages when a stream is cut before its closing bookmark', async () => {
    await put(streaming, 'cut', { a: '1', b: '1' });
    const proxy = await startProxy(streaming);
    proxy.fault = inNamespace('cut', (request, response, forward) =>
      request.url.includes('sendInitialEvents')
        ? forward((answer) => answer.once('data', (chunk) => response.end(`${String(chunk).split('\n')[0]}\n`)))
        : forward(),
    );

    forwarder = startForwarder(proxy, sqs.queues, 'cut');

    await expect.poll(forwarder.woken).toEqual(['a', 'b']);
    expect(listsOf(proxy, 'cut')).toHaveLength(1);
  });

  it('starts again when a continue token expires, and takes no failed page for the end', async () => {
    const proxy = await startProxy(cluster);
    const statuses = [410, 500];
    proxy.fault = inNamespace('list', (request, response, forward) =>
      request.url.includes('continue=') && statuses.length > 0 ? refuse(response, statuses.shift()) : forward(),
    );

    forwarder = startForwarder(proxy, sqs.queues, 'list');

    await expect.poll(forwarder.woken).toHaveLength(510);
    expect(listsOf(proxy, 'list')).toHaveLength(6);
  });
});

describe('watching', () => {
  it('resumes after a reset, and after a restart of the API server, and announces only what changed', async () => {
    await put(cluster, 'reset', { a: '1' });
    const proxy = await startProxy(cluster);
    forwarder = startForwarder(proxy, sqs.queues, 'reset');
    await expect.poll(forwarder.woken).toEqual(['a']);

    proxy.cut();
    await put(cluster, 'reset', { b: '1' });
    await expect.poll(forwarder.woken).toEqual(['a', 'b']);
    expect(listsOf(proxy, 'reset')).toHaveLength(1);

    await cluster.stopApiServer();
    await expect.poll(() => forwarder.problems()).not.toEqual([]);
    await cluster.startApiServer();
    await put(cluster, 'reset', { c: '1' });
    await expect.poll(forwarder.woken).toEqual(['a', 'b', 'c']);
  });

  it('heals a silent socket, throttling and an expired version, and outlasts the queue', async () => {
    const [, , c] = await put(streaming, 'gap', { a: '1', b: '1', c: '1' });
    const [proxy, queue] = await Promise.all([startProxy(streaming), startSqsProxy(sqs)]);
    forwarder = startForwarder(proxy, queue.queues, 'gap', {
      timing: { watchSeconds: 1, idleGraceMs: 300, heartbeatMs: 100 },
    });
    await expect.poll(() => [forwarder.woken(), forwarder.heartbeats().length > 0]).toEqual([['a', 'b', 'c'], true]);

    const throttledAt = [];
    let isSilent = true;
    proxy.fault = inNamespace('gap', (_request, response, forward) => {
      if (isSilent) return response.writeHead(200).flushHeaders();
      if (throttledAt.length === 3) queue.isDown = true;
      return throttledAt.push(Date.now()) <= 3 ? refuse(response, 429, { 'retry-after': '2' }) : forward();
    });
    await expect.poll(forwarder.text).toContain('errors_total{resource="configmaps",cause="connection"}');
    forwarder.envelopes.length = 0;
    await put(streaming, 'gap', { b: '2', d: '1' });
    await streaming.delete(c);
    await streaming.apply({ ...configMap('gap', 'e', '"'.repeat(1_040_000)) });
    isSilent = false;

    await expect.poll(forwarder.text).toContain('lists_total{resource="configmaps",cause="expired"} 1');
    await expect.poll(() => forwarder.problems()).toContain('SQS is not accepting messages for reconcile-scans');
    expect(forwarder.woken()).toEqual([]);
    expect(forwarder.heartbeats().length).toBeLessThanOrEqual(1);
    queue.isDown = false;

    await expect.poll(forwarder.woken).toEqual(['b', 'c', 'd', 'e']);
    expect(JSON.stringify(forwarder.envelopes.filter(({ queue }) => queue !== 'cleanup')).length).toBeLessThan(2000);
    expect(Math.min(...[1, 2, 3].map((at) => throttledAt[at] - throttledAt[at - 1]))).toBeGreaterThanOrEqual(1990);
    await expect.poll(() => forwarder.problems()).toEqual([]);
  });

  it('is not ready while watches stay silent, and ready soon after, even if the resource is quiet', async () => {
    const proxy = await startProxy(cluster);
    const isWatch = (url) => /\/late\/configmaps.*resourceVersion=\d/.test(url);
    const problemsAtEachWatch = [];
    let isSilent = true;
    proxy.fault = (request, response, forward) => {
      if (!isWatch(request.url)) return forward();
      response.writeHead(200).flushHeaders();
      // Bookmarks are dropped. One would prove recovery too, but a server need not send any.
      if (!isSilent) return forward((answer) => answer.resume().on('end', () => response.end()));
      setTimeout(() => problemsAtEachWatch.push(forwarder.problems().join()), 150);
    };
    // Watches last as long as in production. Only the wait for a silent one is cut short.
    const connection = connect(proxy);
    const open = connection.open.bind(connection);
    connection.open = (request) =>
      open(isSilent && request.query?.watch && request.path.includes('/late/') ? { ...request, idleMs: 300 } : request);
    forwarder = startForwarder(proxy, sqs.queues, 'late', { connection });

    await expect.poll(() => problemsAtEachWatch.length).toBeGreaterThan(2);
    expect(problemsAtEachWatch.slice(1, 3)).toEqual(Array(2).fill(expect.stringContaining('configmaps: no answer')));

    isSilent = false;
    await expect.poll(() => forwarder.problems()).toEqual([]);
    const lastSeconds = () => Number(/timeoutSeconds=(\d+)/.exec(requestsFor(proxy, 'late').at(-1).url)[1]);
    await expect.poll(lastSeconds).toBeGreaterThan(200);
    expect(listsOf(proxy, 'late')).toHaveLength(1);
  });

  it('moves on with bookmarks, and sends nothing for them', async () => {
    const [a] = await put(cluster, 'marks', { a: '1' });
    const proxy = await startProxy(cluster);
    const resourceVersion = String(Number(a.metadata.resourceVersion) + 1000);
    let isFirst = true;
    proxy.fault = inNamespace('marks', (request, response, forward) => {
      if (!/resourceVersion=\d/.test(request.url) || !isFirst) return forward();
      isFirst = false;
      response.end(`${JSON.stringify({ type: 'BOOKMARK', object: { metadata: { resourceVersion } } })}\n`);
    });

    forwarder = startForwarder(proxy, sqs.queues, 'marks');

    await expect.poll(() => requestsFor(proxy, 'marks').at(-1)?.url).toContain(`resourceVersion=${resourceVersion}`);
    await forwarder.stop();
    expect(forwarder.woken()).toEqual(['a']);
  });

  it.each([
    ['a line that is no event', (response) => response.end('{"type":"ADDED"\n'), 'malformed', 2],
    ['a line that is cut short', (response) => response.end('{"type":"ADD'), 'connection', 1],
    ['410 as the status', (response) => refuse(response, 410), '410', 2],
    ['a 500', (response) => refuse(response, 500), '500', 1],
  ])('counts %s, and misses nothing', async (_, answer, cause, lists) => {
    const namespace = `bad-${cause}`;
    await put(cluster, namespace, { a: '1' });
    const proxy = await startProxy(cluster);
    proxy.fault = inNamespace(namespace, async (request, response, forward) => {
      if (!/resourceVersion=\d/.test(request.url)) return forward();
      proxy.fault = undefined;
      await put(cluster, namespace, { b: '1' });
      answer(response);
    });

    forwarder = startForwarder(proxy, sqs.queues, namespace);

    await expect.poll(forwarder.woken).toEqual(['a', 'b']);
    expect(await forwarder.text()).toContain(`errors_total{resource="configmaps",cause="${cause}"} 1`);
    expect(listsOf(proxy, namespace)).toHaveLength(lists);
  });

  it('finds a silently lost event at the resync, and counts it', async () => {
    await put(cluster, 'lost', { a: '1' });
    const proxy = await startProxy(cluster);
    proxy.fault = inNamespace('lost', (request, response, forward) =>
      /resourceVersion=\d/.test(request.url) ? response.end() : forward(),
    );
    forwarder = startForwarder(proxy, sqs.queues, 'lost', { timing: { resyncMs: 500 } });
    await forwarder.settled();

    await put(cluster, 'lost', { b: '1' });

    await expect.poll(forwarder.woken).toEqual(expect.arrayContaining(['a', 'b']));
    await expect.poll(() => forwarder.woken().filter((name) => name === 'a').length).toBeGreaterThan(1);
    expect(await forwarder.text()).toContain('missed_changes_total{resource="configmaps"} 1');
  });

  it('shares one watch between subscriptions, and lets none that throws hide an object from another', async () => {
    await put(cluster, 'share', { a: '1' });
    const proxy = await startProxy(cluster);
    const throwing = byName(CONFIG_MAPS, 'share', { id: 'throws', observe: () => JSON.parse('{') });
    forwarder = startForwarder(proxy, sqs.queues, 'share', {
      subscriptions: () => [throwing, byName(CONFIG_MAPS, 'share')],
    });

    await expect.poll(forwarder.woken).toEqual(['a']);
    expect(listsOf(proxy, 'share')).toHaveLength(1);
    expect(await forwarder.text()).toContain('cause="subscription"} 1');
  });

  it('says what to raise when it has no room for more objects, and still sends their events', async () => {
    await put(cluster, 'full', Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`c${at + 10}`, '1'])));
    forwarder = startForwarder(cluster, sqs.queues, 'full', { maxCacheBytes: 5000 });
    expect(await forwarder.settled()).toEqual([]);
    await expect
      .poll(() => forwarder.heartbeats().at(-1)?.report)
      .toContain("raise the chart's forwarder.resources.limits.memory");
    await expect.poll(() => forwarder.woken().length).toBe(60);

    await put(cluster, 'full', { c68: '2' });
    await cluster.delete(configMap('full', 'c69', ''));
    await expect.poll(() => forwarder.woken().slice(-4)).toEqual(['c68', 'c68', 'c69', 'c69']);
  });

  it('follows a CRD as it comes and goes, and the settings as they break and mend', async () => {
    const subscriptions = (_settings, view) => {
      const resource = view.find('example.com', 'Widget');
      if (!resource) view.note('CRDNotInstalled', 'no widgets');
      return resource ? [byName(resource)] : [];
    };
    forwarder = startForwarder(cluster, sqs.queues, '', { subscriptions });
    const lastReport = () => JSON.parse(forwarder.heartbeats().at(-1)?.report ?? '{}');
    const idle = { features: { scans: { mode: 'enforce', notes: ['no widgets'], reasons: ['CRDNotInstalled'] } } };
    await expect.poll(lastReport).toEqual(idle);

    const crd = openCrd('example.com', 'v1', 'Widget', 'widgets');
    await cluster.installCrds([crd]);
    await cluster.apply({
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { namespace: 'default', name: 'w' },
    });
    await expect.poll(forwarder.woken).toEqual(['w']);

    await cluster.configure('scans: {mode: maybe}');
    await expect.poll(lastReport).toMatchObject({ settingsProblem: expect.stringContaining('scans.mode') });
    await cluster.configure('');
    await expect.poll(forwarder.woken).toEqual(['w', 'w']);

    await cluster.delete(crd);
    await expect.poll(() => [lastReport(), forwarder.problems()]).toEqual([idle, []]);
  });
});

describe('replicas', () => {
  async function follow(namespace, replicaWindowMs) {
    const observe = ({ metadata, data }) => ({
      fingerprint: data,
      requests: [requestFor(ECHO, 'rig', { name: metadata.name.split('-')[0] })],
    });
    const subscriptions = () => [byName(CONFIG_MAPS, namespace, { observe, mergesReplicas: true })];
    await put(cluster, namespace, { 'api-1': '1' });
    forwarder = startForwarder(cluster, sqs.queues, namespace, { timing: { replicaWindowMs }, subscriptions });
    await expect.poll(forwarder.woken).toEqual(['api']);
    forwarder.envelopes.length = 0;
  }
  const remove = (namespace, name) => cluster.delete(configMap(namespace, name));
  const hasSeen = (events) => expect.poll(forwarder.text).toContain(`events_total{resource="configmaps"} ${events}`);

  it('wait, while the first and the last of them go at once and take the waiting keys along', async () => {
    await follow('replicas', 3_600_000);
    await put(cluster, 'replicas', { 'api-2': '1', 'api-3': '1' });
    await put(cluster, 'replicas', { 'api-2': '2' });
    await remove('replicas', 'api-1');
    await hasSeen(4);
    expect(forwarder.woken()).toEqual([]);

    await put(cluster, 'replicas', { 'web-1': '1' });
    await expect.poll(forwarder.woken).toEqual(['api', 'web']);
    await remove('replicas', 'web-1');
    await expect.poll(forwarder.woken).toEqual(['api', 'web', 'web']);

    await remove('replicas', 'api-2');
    await hasSeen(7);
    await forwarder.stop();
    expect(forwarder.woken()).toEqual(['api', 'api', 'web', 'web']);
  });

  it('are sent when their window ends', async () => {
    await follow('replicas-later', 200);
    await put(cluster, 'replicas-later', { 'api-2': '1' });
    await expect.poll(forwarder.woken).toEqual(['api']);
  });
});

describe('sending', () => {
  const keysInQueue = async () =>
    (await takeAll(sqs, 'reconcile-scans.fifo')).flatMap(({ Body }) => JSON.parse(Body).keys.map(({ name }) => name));
  const { signal } = new AbortController();
  function outboxOn(queues, windowMs = 5) {
    const counter = { inc: () => undefined };
    const metrics = { messages: counter, keys: counter, sendFailures: counter };
    return new SendBuffer({
      queues,
      metrics,
      log: createLog(() => undefined),
      windowMs,
      replicaWindowMs: 3_600_000,
      firstBackoffMs: 5,
      capacity: 3,
    });
  }
  const requests = (...names) => names.map((name) => requestFor(ECHO, name, { name }));

  it('merges keys, and delivers each once through partial failures and a lost answer', async () => {
    const queue = await startSqsProxy(sqs);
    let refusals = 4;
    queue.refuses = ({ MessageGroupId }) => MessageGroupId === 'b' && refusals-- > 0;
    queue.answersToLose = 1;
    const sendBuffer = outboxOn(queue.queues);

    sendBuffer.add(requests('a', 'b', 'a', 'a'));
    await sendBuffer.flushed(signal);
    expect((await keysInQueue()).sort()).toEqual(['a', 'b']);

    sendBuffer.add(requests('a'));
    await sendBuffer.flushed(signal);
    expect(await keysInQueue()).toEqual(['a']);
  });

  it("sends a list's keys when the last list ends, and no sooner", async () => {
    const sendBuffer = outboxOn(sqs.queues, 3_600_000);
    const [buffer, slow] = [sendBuffer.of(ECHO.name), Promise.withResolvers()];
    const listing = sendBuffer.during(() => slow.promise.then(() => buffer.add(requests('b')[0], 'list')));
    await sendBuffer.during(async () => buffer.add(requests('a')[0], 'list'));
    expect([await keysInQueue(), buffer.size]).toEqual([[], 1]);

    slow.resolve();
    await listing;
    await sendBuffer.flushed(signal);
    expect((await keysInQueue()).sort()).toEqual(['a', 'b']);
  });

  it('sends a quiet key at once, and merges what follows it', async () => {
    const sendBuffer = outboxOn(sqs.queues, 3_600_000);
    const buffer = sendBuffer.of(ECHO.name);
    buffer.add(requests('a')[0], 'watch');
    await sendBuffer.flushed(signal);
    for (const request of requests('a', 'b', 'a')) buffer.add(request, 'watch');
    expect([await keysInQueue(), buffer.size]).toEqual([['a'], 2]);
  });

  it("sends replicas' keys without waiting once the buffer is full", async () => {
    const buffer = outboxOn(sqs.queues).of(ECHO.name);
    for (const request of requests('a', 'b', 'c')) buffer.add(request, 'replica');
    await expect.poll(() => buffer.size).toBe(0);
    expect((await keysInQueue()).sort()).toEqual(['a', 'b', 'c']);
  });

  it('holds its watches back while SQS is down, and drops nothing', async () => {
    const queue = await startSqsProxy(sqs);
    queue.isDown = true;
    const sendBuffer = outboxOn(queue.queues);
    const watch = (async () => {
      for (const name of 'abcdefgh') {
        sendBuffer.add(requests(name));
        await sendBuffer.until(() => !sendBuffer.of('reconcile-scans').isFull, signal);
      }
      await sendBuffer.flushed(signal);
    })();

    await expect.poll(() => sendBuffer.isFailing).toBe(true);
    expect(sendBuffer.size).toBe(3);
    queue.isDown = false;
    await watch;

    expect((await keysInQueue()).sort().join('')).toBe('abcdefgh');
  });
});

it('runs as `ashore forward` under a service account, with probes, and ends on SIGTERM', async () => {
  await cluster.configure(only({ scans: {} }));
  const pod = await cluster.apply(
    runningPod('cli', 'p', { app: { tagged: 'app:1', id: `app@sha256:${'a'.repeat(64)}` } }),
  );
  const [dir, port, queue] = [tempDir(), await freePort(), await startSqsProxy(sqs)];
  writeFileSync(join(dir, 'ca.crt'), cluster.ca);
  writeFileSync(join(dir, 'token'), `${cluster.token}\n`);
  const env = {
    KUBECONFIG: '',
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: new URL(cluster.server).port,
    AWS_ENDPOINT_URL: queue.endpoint,
  };
  const flags = [
    '--cluster',
    'east',
    '--queue-url-prefix',
    sqs.urlPrefix.replace(sqs.endpoint, queue.endpoint),
    '--service-account-dir',
    dir,
    '--address',
    '127.0.0.1',
    '--port',
    `${port}`,
  ];
  const running = await spawnAshore(['forward', ...flags], env);
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);

  expect((await get('/readyz')).status).toBe(200);
  await expect.poll(() => sqs.depth('reconcile-scans.fifo')).toBe(1);
  expect(JSON.parse((await takeAll(sqs, 'reconcile-scans.fifo'))[0].Body)).toEqual({
    version: 1,
    cluster: 'east',
    attempt: 0,
    keys: [{ namespace: 'cli', group: '', kind: 'Pod', name: 'p', after: pod.metadata.resourceVersion }],
  });
  expect(await (await get('/metrics')).text()).toContain(
    'ashore_forwarder_lists_total{resource="pods",cause="start"} 1',
  );

  queue.isDown = true;
  await cluster.delete(runningPod('cli', 'p', {}));
  await expect.poll(async () => (await get('/readyz')).text()).toContain('SQS');
  expect((await get('/healthz')).status).toBe(200);

  queue.isDown = false;
  process.kill(running.pid(), 'SIGTERM');
  expect(await running.exited).toBe(0);
  expect(await sqs.depth('reconcile-scans.fifo')).toBe(1);
  expect(running.output()).not.toContain(cluster.token);
});
