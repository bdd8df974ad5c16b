import { buffer } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { chunk } from '../../../lib/base/collections.ts';
import { listItems } from '../../../lib/clients/kube/decode.ts';
import { PROTOBUF } from '../../../lib/clients/kube/protobuf-stream.ts';
import { KubeReader } from '../../../lib/clients/kube/reader.ts';
import { PODS } from '../../../lib/clients/kube/resources.ts';
import { WORKLOAD_RESOURCES } from '../../../lib/core/images/workloads.ts';
import { startCluster } from '../../rig/cluster.ts';
import { connect } from '../../rig/control-plane.ts';
import { containerStatus, pod } from '../../rig/objects.ts';
import { startProxy } from '../../rig/proxy.ts';

const namespace = 'outlines';
const labels = { app: 'api', empty: '', constructor: 'plain' };
const term = { key: 'kubernetes.io/arch', operator: 'In', values: ['arm64', ''] };
const containers = [{ name: 'app', image: 'example.invalid/app:1' }];
const podSpec = {
  containers,
  initContainers: [{ name: 'init', image: 'example.invalid/init:1' }],
  nodeName: 'node-1',
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  serviceAccountName: 'default',
  imagePullSecrets: [{ name: 'pull' }],
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [term] }] },
    },
  },
};
const selector = {
  matchLabels: labels,
  matchExpressions: [
    { key: 'app', operator: 'In', values: ['api', 'web'] },
    { key: 'gone', operator: 'DoesNotExist' },
  ],
};
const template = { spec: podSpec };
/** What each kind's outline must have, when the object has it. */
const SPECS = {
  ReplicationController: { selector: labels, template },
  Deployment: { selector, template, paused: true },
  ReplicaSet: { selector, template },
  StatefulSet: { selector, template, updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 300 } } },
  DaemonSet: { selector, template, updateStrategy: { type: 'OnDelete' } },
  Job: { selector, template },
  CronJob: { jobTemplate: { spec: { template } } },
};
const metadata = {
  namespace,
  name: 'api',
  labels,
  annotations: { note: `naïve 日本 ${'long '.repeat(5000)}`, empty: '' },
  finalizers: ['example.com/keep'],
  ownerReferences: [
    { apiVersion: 'example.com/v1', kind: 'App', name: 'a', uid: 'u-1', controller: true, blockOwnerDeletion: false },
    { apiVersion: 'v1', kind: 'Node', name: 'b', uid: 'u-2' },
  ],
};

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ crds: [] });
  for (const name of ['a', 'b', 'c']) await cluster.apply(pod('paged', name));
});

const outlinesOf = (resource, scope = {}, kube = cluster.kube) =>
  Array.fromAsync(kube.list(resource, { namespace, outlined: true, ...scope }));
const withoutManagedFields = ({ managedFields: _, deletionGracePeriodSeconds: __, ...rest }) => rest;

it.each(WORKLOAD_RESOURCES)('gives the outline of a $kind as its JSON has it', async (resource) => {
  const { group, kind } = resource;
  const restartPolicy = kind.endsWith('Job') ? 'Never' : 'Always';
  const whole = { metadata: { labels }, spec: { ...podSpec, restartPolicy } };
  const spec =
    kind === 'CronJob'
      ? { schedule: '@daily', jobTemplate: { spec: { template: whole } } }
      : { ...SPECS[kind], template: whole, ...(kind === 'Job' && { manualSelector: true }) };
  const status = kind === 'Job' ? { conditions: [{ type: 'Suspended', status: 'False' }] } : undefined;
  const stored = await cluster.apply({ apiVersion: group ? `${group}/v1` : 'v1', kind, metadata, spec, status });

  const head = { apiVersion: stored.apiVersion, kind, metadata: withoutManagedFields(stored.metadata) };
  expect(await outlinesOf(resource)).toEqual([{ ...head, spec: SPECS[kind], status }]);
  const [inJson] = await outlinesOf(resource, { metadataOnly: true, outlined: false });
  expect(await outlinesOf(resource, { metadataOnly: true })).toEqual([
    { ...head, metadata: withoutManagedFields(inJson.metadata) },
  ]);
});

it("gives a terminating pod's outline, with every kind of container", async () => {
  const ephemeralContainers = [{ name: 'debug', image: 'example.invalid/debug:1' }];
  const made = await cluster.apply(pod(namespace, 'api', { ...metadata, generateName: 'api-' }, podSpec));
  await cluster.patch(made, { spec: { ephemeralContainers } }, 'ephemeralcontainers');
  const statusOf = (make) => ({
    phase: 'Running',
    containerStatuses: [make('app')],
    initContainerStatuses: [make('init')],
    ephemeralContainerStatuses: [make('debug')],
  });
  const reported = statusOf((name) => containerStatus(name, { tagged: `${name}:1`, id: `${name}@id` }));
  await cluster.patch(made, { status: reported }, 'status');
  await cluster.delete(made);
  const stored = await cluster.refresh(made);
  expect(stored.metadata.deletionTimestamp).toBeDefined();

  expect(await outlinesOf(PODS)).toEqual([
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: withoutManagedFields(stored.metadata),
      spec: { ...podSpec, ephemeralContainers, hash: expect.any(String) },
      status: statusOf((name) => ({ name, image: `${name}:1`, imageID: `${name}@id` })),
    },
  ]);
});

it('watches outlines, whose hash follows the fields of the spec that they leave out', async () => {
  const { resourceVersion } = await cluster.kube.page(PODS, { limit: 1 });
  const scope = { namespace: 'watched', outlined: true, resourceVersion, timeoutSeconds: 60, idleMs: 60_000 };
  const events = await cluster.kube.watch(PODS, scope);
  const made = await cluster.apply(pod('watched', 'api'));
  await cluster.patch(made, { metadata: { labels } });
  await cluster.patch(made, { spec: { activeDeadlineSeconds: 600 } });

  const seen = [];
  for await (const event of events) if (seen.push(event) === 3) break;
  const [first, relabelled, changed] = seen.map(({ object }) => object.spec.hash);
  expect(seen.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'MODIFIED']);
  expect(seen[1].object).toMatchObject({ kind: 'Pod', metadata: { name: 'api', labels }, spec: { containers } });
  expect(relabelled).toBe(first);
  expect(changed).not.toBe(first);
});

it('pages on one connection, and takes JSON from a server that sends it', async () => {
  const proxy = await startProxy(cluster);
  const read = () => outlinesOf(PODS, { namespace: 'paged', limit: 2 }, new KubeReader(connect(proxy)));
  const outlined = await read();
  expect(outlined.map(({ metadata }) => metadata.name)).toEqual(['a', 'b', 'c']);
  expect([proxy.requests.length, proxy.connections]).toEqual([2, 1]);

  proxy.fault = (request, _, forward) => {
    request.headers.accept = 'application/json';
    forward();
  };
  expect(await read()).toMatchObject(outlined.map(({ spec: { hash: _, ...spec }, ...rest }) => ({ ...rest, spec })));
  expect(await outlinesOf(PODS, { namespace: 'empty' })).toEqual([]);
});

it("quotes the server's refusal, which comes as protobuf too", async () => {
  await expect(outlinesOf(PODS, { fieldSelector: 'colour=red' })).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('field label not supported: colour'),
  });
  // Its cache then has no history.
  await cluster.stopApiServer();
  await cluster.startApiServer();
  const old = { outlined: true, resourceVersion: '1', timeoutSeconds: 5, idleMs: 10_000 };
  await expect(cluster.kube.watch(PODS, old).then(Array.fromAsync)).rejects.toMatchObject({
    status: 410,
    message: expect.stringContaining('too old resource version'),
  });
});

describe("a list's bytes", () => {
  let body;
  beforeAll(async () => {
    body = await buffer(
      await cluster.admin.open({ method: 'GET', path: '/api/v1/namespaces/paged/pods', accept: PROTOBUF }),
    );
  });
  async function* inChunks(bytes, size) {
    for (const some of chunk([...bytes], size)) yield Buffer.from(some);
  }
  const read = (bytes, size = 1000) => Array.fromAsync(listItems(PODS, inChunks(bytes, size)));

  it('give the same objects wherever the chunks end', async () => {
    const expected = await outlinesOf(PODS, { namespace: 'paged' });
    const property = fc.asyncProperty(fc.integer({ min: 1, max: 300 }), async (size) => {
      expect(await read(body, size)).toEqual(expected);
    });
    await fc.assert(property, { seed: 7, numRuns: 30, examples: [[1]] });
  });

  it('are never taken for a shorter list when they are cut', async () => {
    // The envelope ends with two empty fields, which hold nothing of the list.
    for (let length = 0; length < body.length - 4; length++)
      await expect(read(body.subarray(0, length)), `${length} bytes`).rejects.toThrow();
  });

  it("are refused if they are a proxy's page", async () => {
    await expect(read(Buffer.from('keep trying later'))).rejects.toThrow('neither JSON nor protobuf');
  });
});
