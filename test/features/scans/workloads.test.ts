import pLimit from 'p-limit';
import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { EVENTS } from '../../../lib/clients/kube/resources.ts';
import { batchKeys } from '../../../lib/clients/queue/message.ts';
import { requestFor } from '../../../lib/clients/queue/queue-spec.ts';
import { labelHintOf } from '../../../lib/core/images/pod-labels.ts';
import { reconcileScansQueue } from '../../../lib/core/images/queues.ts';
import { WORKLOAD_LABEL } from '../../../lib/core/images/workloads.ts';
import { SCANS } from '../../../lib/features/scans/api.ts';
import { reconcileOnce, startAshore, startHost } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { containerStatus, openCrd, ownedBy, rollOut, runningPod, workload } from '../../rig/objects.ts';
import { tempDir } from '../../rig/processes.ts';
import { startRegistry } from '../../rig/registry.ts';
import { CLEAN, idsIn, scansIn, scansOf, VULNERABLE } from './fixtures.ts';

// There is no garbage collector here, so whatever goes was removed by us.
let cluster, registry, api, web, host, stateDir;
beforeAll(async () => {
  [cluster, registry] = await Promise.all([startCluster(), startRegistry()]);
  [api, web] = await Promise.all([registry.push('shop/api', VULNERABLE), registry.push('shop/web', CLEAN)]);
  await cluster.installCrds([openCrd('example.com', 'v1', 'Rollout', 'rollouts')]);
  stateDir = tempDir();
});
afterEach(() => host?.stop());

const once = (namespace, settings?) => reconcileOnce([cluster], { stateDir, config: scansIn(namespace, settings) });
const watch = async (namespace) => {
  host = await startAshore([cluster], { stateDir, config: scansIn(namespace) });
};
const namesIn = async (namespace) => Object.keys(await scansOf(cluster, namespace)).sort();
const ownersOf = (scan) => scan.metadata.ownerReferences.map(({ name }) => name).sort();

it('covers init, sidecar and ephemeral containers, also of a pod that no selector finds', async () => {
  const [logs, debug] = await Promise.all(['logs', 'debug'].map((name) => registry.push(`all/${name}`, CLEAN)));
  const { replicaSet } = await rollOut(
    cluster,
    await cluster.apply(workload('Deployment', 'all', 'api')),
    'r1',
    api,
    0,
  );
  const initContainers = [
    { name: 'migrate', image: api.tagged },
    { name: 'logs', image: logs.tagged, restartPolicy: 'Always' },
  ];
  const pod = await cluster.apply(
    runningPod(
      'all',
      'api-x',
      { app: api, mesh: web },
      { metadata: { ownerReferences: ownedBy(replicaSet) }, spec: { initContainers } },
    ),
  );
  await cluster.patch(
    pod,
    { spec: { ephemeralContainers: [{ name: 'debug', image: debug.tagged }] } },
    'ephemeralcontainers',
  );
  const status = {
    initContainerStatuses: [containerStatus('migrate', api), containerStatus('logs', logs)],
    ephemeralContainerStatuses: [containerStatus('debug', debug)],
  };
  await cluster.patch(pod, { status }, 'status');

  const { metrics } = await once('all');

  expect(await namesIn('all')).toEqual(
    ['app', 'debug', 'logs', 'mesh', 'migrate'].map((name) => `deployment-api-${name}`),
  );
  expect(metrics.total('ImagesScanned')).toBe(4);
  expect((await once('all')).metrics.total('ClusterWrites')).toBe(0);
});

it('lets no odd container hide its neighbours', async () => {
  await cluster.apply(
    runningPod('odd', 'mixed', {
      legacy: { ...api, id: `docker-pullable://${api.id}` },
      local: { tagged: `${registry.host}/odd/local:1.0`, id: `sha256:${'b'.repeat(64)}` },
      good: web,
      broken: { ...api, id: `${api.repository}@sha256:abc` },
      pulling: { ...api, id: '' },
    }),
  );

  const { metrics } = await once('odd');

  const scans = await scansOf(cluster, 'odd');
  expect(Object.keys(scans).sort()).toEqual(['pod-mixed-good', 'pod-mixed-legacy', 'pod-mixed-local']);
  expect(idsIn(scans['pod-mixed-legacy'])).toHaveLength(2);
  expect(scans['pod-mixed-local'].status).toEqual({
    observedGeneration: 1,
    conditions: [expect.objectContaining({ type: 'Stalled', message: expect.stringContaining('local id') })],
  });
  expect(await cluster.list(EVENTS, 'odd')).toMatchObject([
    { reason: 'InvalidImageID', message: expect.stringContaining('Container broken') },
  ]);
  expect(metrics.total('KeysRetried')).toBe(0);
  expect((await once('odd')).metrics.total('ClusterWrites')).toBe(0);
});

it('keeps a scan for each image through a rollout, owned by its oldest 20 pods', async () => {
  const deployment = await cluster.apply(workload('Deployment', 'roll', 'api'));
  const old = await rollOut(cluster, deployment, 'r1', api, 22);
  await watch('roll');
  const scans = async () => (await cluster.list(SCANS, 'roll')).map((scan) => [scan.spec.digest, ownersOf(scan)]);
  const names = old.pods.map(({ metadata }) => metadata.name);
  await expect.poll(scans).toEqual([[api.digest, names.slice(0, 20)]]);

  await rollOut(cluster, deployment, 'r2', web);
  await cluster.delete(old.pods[0]);
  await expect.poll(scans).toEqual(
    expect.arrayContaining([
      [api.digest, names.slice(1, 21)],
      [web.digest, ['api-r2-00']],
    ]),
  );

  await Promise.all(old.pods.map(cluster.delete));
  await expect.poll(scans).toEqual([[web.digest, ['api-r2-00']]]);
});

it("follows the annotation, minSeverity and the oldest pod's labels, and keeps other writers' labels", async () => {
  const deployment = await cluster.apply(workload('Deployment', 'tune', 'api'));
  const { pods } = await rollOut(cluster, deployment, 'r1', api, 2);
  await cluster.patch(pods[0], { metadata: { labels: { canary: 'yes' } } });
  await watch('tune');
  const scan = async () => (await scansOf(cluster, 'tune'))['deployment-api-app'];
  await expect.poll(async () => idsIn(await scan())).toEqual(['SAMPLE-2026-0001', 'SAMPLE-2026-0002']);
  expect((await scan()).metadata.labels.canary).toBe('yes');

  const annotate = (value) =>
    cluster.patch(deployment, { metadata: { annotations: { 'image-scanner.statnett.no/ignore-unfixed': value } } });
  await annotate('true');
  await expect.poll(async () => idsIn(await scan())).toEqual(['SAMPLE-2026-0001']);

  await annotate(null);
  await cluster.patch(await scan(), { metadata: { labels: { team: 'blue' } }, spec: { minSeverity: 'CRITICAL' } });
  await cluster.patch(pods[0], { metadata: { labels: { canary: null } } });
  await expect
    .poll(async () => [idsIn(await scan()), (await scan()).metadata.labels.canary])
    .toEqual([['SAMPLE-2026-0002'], undefined]);
  expect(await scan()).toMatchObject({ metadata: { labels: { team: 'blue' } }, spec: { minSeverity: 'CRITICAL' } });

  const { uid } = (await scan()).metadata;
  await cluster.delete(await scan());
  await expect.poll(async () => ((await scan())?.metadata.uid ?? uid) !== uid).toBe(true);
});

it("sends nothing for a pod's readiness flapping, and writes nothing on a relist", async () => {
  const pod = await cluster.apply(runningPod('quiet', 'api', { app: api }));
  await once('quiet');
  await watch('quiet');
  const sent = [];
  const { send } = host.runtime.queues;
  await expect
    .poll(() => host.forwarders.get('rig').metrics.registry.getSingleMetricAsString('ashore_forwarder_pending_keys'))
    .toMatch(/ 0$/);
  host.runtime.queues.send = (envelopes) => {
    sent.push(...envelopes);
    return send.call(host.runtime.queues, envelopes);
  };

  for (let flip = 0; flip < 50; flip++) {
    const containerStatuses = [{ ...containerStatus('app', api), ready: flip % 2 === 1, restartCount: flip }];
    await cluster.patch(
      pod,
      { status: { containerStatuses, conditions: [{ type: 'Ready', status: flip % 2 ? 'True' : 'False' }] } },
      'status',
    );
  }
  await expect
    .poll(() => host.forwarders.get('rig').metrics.registry.metrics())
    .toContain('events_total{resource="pods"} 50');
  await host.stopWatching();
  await host.drained();

  expect(sent).toEqual([]);
  expect([host.metrics.total('ClusterWrites'), host.metrics.total('ImagePulls')]).toEqual([0, 0]);
});

it("unites a CronJob's runs, and treats pods of unknown controllers as their own workloads", async () => {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: web.tagged }] } };
  const batch = (kind, name, spec, ownerReferences?) =>
    cluster.apply({ apiVersion: 'batch/v1', kind, metadata: { namespace: 'kinds', name, ownerReferences }, spec });
  const cronJob = await batch('CronJob', 'nightly', { schedule: '@daily', jobTemplate: { spec: { template } } });
  for (const name of ['nightly-1', 'by-hand']) {
    const job = await batch('Job', name, { template }, ownedBy(cronJob));
    await cluster.apply(
      runningPod(
        'kinds',
        name,
        { app: web },
        { metadata: { labels: job.spec.template.metadata.labels, ownerReferences: ownedBy(job) } },
      ),
    );
  }
  const rollout = await cluster.apply({
    apiVersion: 'example.com/v1',
    kind: 'Rollout',
    metadata: { namespace: 'kinds', name: 'db' },
  });
  const labels = { 'app.kubernetes.io/managed-by': 'image-scanner' };
  await cluster.apply(
    runningPod('kinds', 'db-0', { app: web }, { metadata: { labels, ownerReferences: ownedBy(rollout) } }),
  );

  await once('kinds');
  expect(await namesIn('kinds')).toEqual(['cronjob-nightly-app', 'pod-db-0-app']);
  expect(ownersOf((await scansOf(cluster, 'kinds'))['cronjob-nightly-app'])).toEqual(['by-hand', 'nightly-1']);

  await once('kinds', { workloadKinds: ['jobs', 'Rollout.example.com'] });
  expect(await namesIn('kinds')).toEqual(['job-by-hand-app', 'job-nightly-1-app', 'rollout-db-app']);

  await once('another');
  expect(await namesIn('kinds')).toEqual([]);
});

it('checks owners by UID, and survives a cycle of them', async () => {
  const [a, b, real] = await Promise.all(
    ['a', 'b', 'real'].map((name) => cluster.apply(workload('ReplicaSet', 'walk', name))),
  );
  await cluster.patch(a, { metadata: { ownerReferences: ownedBy(b) } });
  await cluster.patch(b, { metadata: { ownerReferences: ownedBy(a) } });
  const podOf = (name, owner, uid = owner.metadata.uid) =>
    cluster.apply(
      runningPod(
        'walk',
        name,
        { app: web },
        { metadata: { labels: owner.metadata.labels, ownerReferences: [{ ...ownedBy(owner)[0], uid }] } },
      ),
    );
  await Promise.all([podOf('a-0', a), podOf('b-0', b), podOf('stray', real, '00000000-0000-0000-0000-000000000000')]);

  await once('walk');

  const scans = await scansOf(cluster, 'walk');
  expect(Object.entries(scans).map(([name, scan]) => [name, ownersOf(scan)])).toEqual([
    ['pod-stray-app', ['stray']],
    [expect.stringMatching(/^replicaset-[ab]-app$/), ['a-0', 'b-0']],
  ]);
  expect((await once('walk')).metrics.total('ClusterWrites')).toBe(0);
});

describe('a pod that its controller does not lead to', () => {
  const podLists = (namespace, since) =>
    cluster
      .auditLog()
      .slice(since)
      .filter(({ verb, requestURI }) => verb === 'list' && requestURI.includes(`/namespaces/${namespace}/pods`))
      .map(({ requestURI }) => new URL(requestURI, 'https://api').searchParams.get('labelSelector'));

  /** One pod of a ReplicaSet that does not exist, and one that its ReplicaSet does not select. */
  async function strays(namespace, { withSibling }) {
    const deployment = await cluster.apply(workload('Deployment', namespace, 'api'));
    const { replicaSet } = await rollOut(cluster, deployment, 'r1', web, withSibling ? 1 : 0);
    const gone = { ...replicaSet, metadata: { name: 'gone', uid: '00000000-0000-0000-0000-000000000000' } };
    const podOf = (name, owner, labels) =>
      cluster.apply(
        runningPod(namespace, name, { app: api }, { metadata: { labels, ownerReferences: ownedBy(owner) } }),
      );
    await podOf('orphan', gone, { app: 'gone' });
    await podOf('relabelled', replicaSet, { ...replicaSet.metadata.labels, app: 'quarantined' });
    return { gone, replicaSet };
  }
  const findingsByOwner = async (namespace) =>
    Object.fromEntries(
      (await cluster.list(SCANS, namespace)).map((scan) => [
        ownersOf(scan).join(),
        [scan.spec.workload.kind, idsIn(scan)?.length ?? 0],
      ]),
    );

  it('gets its scan, with no list of the whole namespace', async () => {
    await strays('strays', { withSibling: true });
    const before = cluster.auditLog().length;

    await once('strays');

    expect(await findingsByOwner('strays')).toEqual({
      orphan: ['Pod', 2],
      relabelled: ['Deployment', 2],
      'api-r1-00': ['Deployment', 0],
    });
    expect(podLists('strays', before)).not.toContain(null);
    expect((await once('strays')).metrics.total('ClusterWrites')).toBe(0);
  });

  it('gets it from the keys of an older forwarder too', async () => {
    const owners = await strays('older', { withSibling: false });
    host = await startHost([cluster], { stateDir, config: scansIn('older') });

    for (const { metadata } of Object.values(owners)) {
      const key = { namespace: 'older', group: 'apps', kind: 'ReplicaSet', name: metadata.name, uid: metadata.uid };
      await host.runtime.queues.enqueue([requestFor(reconcileScansQueue, 'rig', key)]);
      await host.drained();
    }

    expect(await findingsByOwner('older')).toEqual({ orphan: ['Pod', 2], relabelled: ['Deployment', 2] });
  });

  it('costs a pod that is selected no further list', async () => {
    const deployment = await cluster.apply(workload('Deployment', 'usual', 'api'));
    const { pods } = await rollOut(cluster, deployment, 'r1', web, 3);
    host = await startHost([cluster], { stateDir, config: scansIn('usual'), runtime: { dryRun: true } });
    const key = { namespace: 'usual', group: 'apps', kind: 'ReplicaSet', name: 'api-r1', ...labelHintOf(pods[0]) };
    const before = cluster.auditLog().length;

    await host.runtime.queues.enqueue([requestFor(reconcileScansQueue, 'rig', key)]);
    await host.drained();

    expect(podLists('usual', before)).toEqual(['app in (api)']);
  });

  it('gets one when its controllers go and leave it running, also if the old scan did not name it', async () => {
    const deployment = await cluster.apply(workload('Deployment', 'left', 'api'));
    const { replicaSet, pods } = await rollOut(cluster, deployment, 'r1', web, 21);
    await once('left');
    await watch('left');
    await host.drained();

    await cluster.delete(deployment);
    await expect.poll(() => namesIn('left')).toEqual(['replicaset-api-r1-app']);
    await cluster.delete(replicaSet);

    await expect.poll(() => namesIn('left')).toEqual(pods.map(({ metadata }) => `pod-${metadata.name}-app`));
  });
});

it('scans the pods of an old ReplicaSet while a rollout is stuck', async () => {
  const deployment = await cluster.apply(workload('Deployment', 'stuck', 'api'));
  const revisions = [
    await rollOut(cluster, deployment, 'r1', api, 2),
    await rollOut(cluster, deployment, 'r2', { ...web, id: '' }),
  ];
  for (const [at, object] of [...revisions.map(({ replicaSet }) => replicaSet).entries(), [1, deployment]])
    await cluster.patch(object, { metadata: { annotations: { 'deployment.kubernetes.io/revision': `${at + 1}` } } });

  await once('stuck');

  const scans = await cluster.list(SCANS, 'stuck');
  expect(scans.map((scan) => [ownersOf(scan), idsIn(scan).length])).toEqual([[['api-r1-00', 'api-r1-01'], 2]]);
});

describe('a terminating pod that still runs', () => {
  /** With no kubelet, a pod on a node stays until it is deleted with no grace period. */
  async function onNode(namespace, replicas = 1) {
    const deployment = await cluster.apply(workload('Deployment', namespace, 'api'));
    const { replicaSet } = await rollOut(cluster, deployment, 'r1', api, 0);
    const options = {
      metadata: { labels: replicaSet.metadata.labels, ownerReferences: ownedBy(replicaSet) },
      spec: { nodeName: 'lost' },
    };
    const names = Array.from({ length: replicas }, (_, at) => `p${at}`);
    const pods = await Promise.all(
      names.map((name) => cluster.apply(runningPod(namespace, name, { app: api }, options))),
    );
    return { deployment, replicaSet, pods };
  }
  const terminate = (namespace, seconds) =>
    cluster.kubectl(['delete', 'pods', '--all', '-n', namespace, '--wait=false', `--grace-period=${seconds}`]);

  it('gets its scan, and keeps it until it has stopped', async () => {
    const { pods } = await onNode('ending');
    await terminate('ending', 30);

    await once('ending');
    expect(idsIn((await scansOf(cluster, 'ending'))['deployment-api-app'])).toHaveLength(2);
    expect((await once('ending')).metrics.total('ClusterWrites')).toBe(0);

    await cluster.patch(pods[0], { status: { phase: 'Failed' } }, 'status');
    await once('ending');
    expect(await namesIn('ending')).toEqual([]);
  });

  it('keeps the scan of its deleted workload, and gets its own only if it outlives its grace period', async () => {
    const { deployment, replicaSet, pods } = await onNode('deleted', 2);
    await once('deleted');
    await terminate('deleted', 50);
    await Promise.all([deployment, replicaSet].map(cluster.delete));

    host = await startAshore([cluster], { stateDir, config: scansIn('deleted') });
    await host.stopWatching();
    await host.drained({ timers: false });
    expect([await namesIn('deleted'), host.metrics.total('ClusterWrites')]).toEqual([['deployment-api-app'], 0]);
    await host.stop();

    await cluster.delete(pods[0]);
    // The second deletion shortens the grace period. Nothing but a timer then announces its end.
    await terminate('deleted', 1);
    await once('deleted');
    expect(await namesIn('deleted')).toEqual(['pod-p1-app']);
  });

  it('is no failure in a namespace that is being deleted', async () => {
    await onNode('closing');
    await cluster.kubectl(['delete', 'namespace', 'closing', '--wait=false']);
    await terminate('closing', 30);

    const { metrics } = await once('closing');

    expect([await namesIn('closing'), metrics.total('KeysRetried')]).toEqual([[], 0]);
  });
});

it('gives two subjects with one name a scan each', async () => {
  await cluster.apply(runningPod('clash', 'x-y', { z: web }));
  await cluster.apply(runningPod('clash', 'x', { 'y-z': web }));

  await once('clash');

  const scans = await cluster.list(SCANS, 'clash');
  expect(scans.map(({ metadata }) => metadata.name)).toEqual([
    expect.stringMatching(/^pod-x-y-z-\w{5}$/),
    expect.stringMatching(/^pod-x-y-z-\w{5}-\w{8}$/),
  ]);
  expect(scans.map(({ spec }) => spec.workload.name).sort()).toEqual(['x', 'x-y']);
  expect((await once('clash')).metrics.total('ClusterWrites')).toBe(0);
});

it('gives no result to a scan that merely names a digest', async () => {
  const pod = await cluster.apply(runningPod('peek', 'mine', { app: web }));
  const spec = {
    name: api.repository,
    digest: api.digest,
    workload: { group: '', kind: 'Pod', name: 'mine', containerName: 'app' },
  };
  const scan = (name, ownerReferences?) =>
    cluster.apply({
      apiVersion: 'stas.statnett.no/v1alpha1',
      kind: SCANS.kind,
      metadata: { namespace: 'peek', name, ownerReferences },
      spec,
    });
  const byHand = await scan('by-hand');
  await scan('forged', ownedBy(pod));

  await once('peek');

  expect(await namesIn('peek')).toEqual(['by-hand', 'pod-mine-app']);
  expect(await cluster.refresh(byHand)).toEqual(byHand);
});

it('reads afresh when a key names a version that the server does not have', async () => {
  await rollOut(cluster, await cluster.apply(workload('Deployment', 'restored', 'api')), 'r1', web);
  host = await startHost([cluster], { stateDir, config: scansIn('restored') });
  const key = { namespace: 'restored', group: 'apps', kind: 'Deployment', name: 'api', after: '999999999' };

  await host.runtime.queues.enqueue([requestFor(reconcileScansQueue, 'rig', key)]);
  await host.drained();

  expect([await namesIn('restored'), host.metrics.total('KeysRetried')]).toEqual([['deployment-api-app'], 0]);
});

it('lists pods by selector, once for many workloads', async () => {
  await Promise.all(
    Array.from({ length: 30 }, async (_, at) =>
      rollOut(cluster, await cluster.apply(workload('Deployment', 'many', `w${at}`)), `r${at}`, web, 2),
    ),
  );
  const before = cluster.auditLog().length;

  await once('many');

  const lists = cluster
    .auditLog()
    .slice(before)
    .filter(({ verb, requestURI }) => verb === 'list' && requestURI.includes('/namespaces/many/pods'));
  expect(await namesIn('many')).toHaveLength(30);
  expect(lists.length).toBeLessThan(8);
  expect(lists.filter(({ requestURI }) => !requestURI.includes('labelSelector'))).toEqual([]);
});

it.each([
  { namespace: 'few-others', others: 3, bySelector: 0 },
  { namespace: 'many-others', others: 401, bySelector: 2 },
])('finds the scans of 400 workloads in $namespace, and leaves the rest', async ({ namespace, others, bySelector }) => {
  const pod = await cluster.apply(runningPod(namespace, 'gone-399', { app: web }));
  await once(namespace);
  await cluster.delete(pod);
  const [{ apiVersion, kind, spec }] = await cluster.list(SCANS, namespace);
  const labels = { [WORKLOAD_LABEL]: 'another' };
  const copies = Array.from({ length: others }, (_, at) => ({ namespace, name: `another-${at}`, labels }));
  await pLimit(8).map(copies, (metadata) => cluster.kube.create(SCANS, { apiVersion, kind, metadata, spec }));
  const before = cluster.auditLog().length;

  const keys = Array.from({ length: 400 }, (_, at) => ({ namespace, group: '', kind: 'Pod', name: `gone-${at}` }));
  const Records = batchKeys(keys.map((key) => requestFor(reconcileScansQueue, cluster.name, key))).map(
    ({ message }) => ({
      messageId: 'm',
      body: JSON.stringify(message),
      attributes: { MessageGroupId: 'g', SenderId: '' },
    }),
  );
  host = await startHost([cluster], { stateDir, config: scansIn(namespace) });
  await host.invoke('reconcile-scans', { Records });

  const requests = cluster.auditLog().slice(before);
  expect(requests.filter(({ requestURI }) => requestURI.includes('scans?labelSelector'))).toHaveLength(bySelector);
  const left = await cluster.list(SCANS, namespace);
  expect(left.map(({ metadata }) => metadata.name).sort()).toEqual(copies.map(({ name }) => name).sort());
});
