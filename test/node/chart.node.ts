import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { Relays, throughRelay } from '../../lib/clients/fleet/relayed.ts';
import { Connection } from '../../lib/clients/kube/connection.ts';
import { KubeReader } from '../../lib/clients/kube/reader.ts';
import { PODS } from '../../lib/clients/kube/resources.ts';
import { requestQueue } from '../../lib/clients/relay/protocol.ts';
import { createQueue } from '../../lib/clients/relay/queues.ts';
import { keyPair, pemOf } from '../../lib/clients/relay/seal.ts';
import { readHeartbeat } from '../../lib/core/controller/heartbeat.ts';
import { MUTATING, VALIDATING } from '../../lib/core/webhook/names.ts';
import { installChart, named } from '../deploy/artifacts.ts';
import { addLabels, rule, ruleConfigMap, target } from '../features/label-rules/fixtures.ts';
import { idsIn, scansOf, VULNERABLE } from '../features/scans/fixtures.ts';
import { DATABASE_CRD, DATABASES, database, startListener, watcher } from '../features/watchers/fixtures.ts';
import { startHost } from '../rig/ashore.ts';
import { ourCrds } from '../rig/cluster.ts';
import { workload } from '../rig/objects.ts';
import { startRegistry } from '../rig/registry.ts';
import { STILL_LOADING, slowStart } from '../rig/slow-start.ts';
import { bootGuest, HOST_ADDRESS, isReady, portOf, startClusterForGuest } from './guest.ts';
import { pushAshoreImage, pushRunnableImage } from './images.ts';

const WAIT = { timeout: 600_000, interval: 1000 };
const FINDINGS = ['SAMPLE-2026-0001', 'SAMPLE-2026-0002'];

const FORWARDER = { name: 'ashore-forwarder', namespace: 'ashore-system', limitMiB: 128 };
const EXPORTER = { name: 'ashore-exporter', namespace: 'ashore-system', limitMiB: 256 };
const WEBHOOK_SERVER = { name: 'skr-webhook', namespace: 'kyma-system', limitMiB: 256 };
const RELAY = { name: 'ashore-relay', namespace: 'ashore-system', limitMiB: 128 };
const PROGRAMS = [FORWARDER, EXPORTER, WEBHOOK_SERVER, RELAY];

/** The embedded SQS gives it to every message. */
const SENDER_ID = '000000000000';
const relayKeys = keyPair();

let cluster, guest, host, registry, listener, credentials;
let forwarderKills = 0;

/** A Deployment's pod. */
const podOf = async ({ namespace, name }) =>
  (await cluster.list(PODS, namespace)).find(({ metadata }) => metadata.generateName?.startsWith(`${name}-`));
const containerOf = (pod) => pod?.status.containerStatuses?.[0];
const whenReady = (deployment) =>
  vi.waitUntil(async () => {
    const pod = await podOf(deployment);
    return isReady(pod) && pod;
  }, WAIT);
const inPod = ({ metadata }, ...command: string[]) =>
  cluster.kubectl(['exec', '-n', metadata.namespace, metadata.name, '--', 'busybox', ...command]);
const logOf = ({ metadata }) => cluster.kubectl(['logs', '-n', metadata.namespace, metadata.name, '--tail=30']);

/** Starts a vulnerable Deployment, and waits until the kubelet runs it. */
async function deploy(name: string) {
  const image = await pushRunnableImage(registry, `shop/${name}`, VULNERABLE);
  await cluster.apply(workload('Deployment', 'shop', name, { image: image.tagged }));
  await whenReady({ namespace: 'shop', name });
  return image;
}
const scanOf = async (name: string) => (await scansOf(cluster, 'shop'))[`deployment-${name}-app`];

// The four programs run in the guest. The functions run in this process, and hear of changes only from the guest.
beforeAll(async () => {
  [cluster, registry, listener] = await Promise.all([
    startClusterForGuest({ name: 'east', crds: [...(await ourCrds()), DATABASE_CRD] }),
    startRegistry(),
    startListener(),
  ]);
  host = await startHost([cluster], { fleetSettings: { listenerAddress: listener.address } });
  const ports = [portOf(`http://${registry.host}`), portOf(host.sqs.endpoint)];
  let image;
  [guest, image] = await Promise.all([bootGuest(cluster, ports), pushAshoreImage(registry)]);
  const { kubeletVersion, containerRuntimeVersion, kernelVersion } = guest.nodeInfo;
  console.log(`The node is Ready: kubelet ${kubeletVersion}, ${containerRuntimeVersion}, Linux ${kernelVersion}`);

  const queueUrlPrefix = host.sqs.urlPrefix.replace('127.0.0.1', HOST_ADDRESS);
  const aws = {
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: new URL(queueUrlPrefix).origin,
  };
  credentials = { ...named('v1', 'Secret', FORWARDER.namespace, 'aws'), stringData: aws };
  await cluster.apply(credentials);
  // Only functions on AWS put the queues' URL in the server's arguments.
  await cluster.apply({
    ...named('v1', 'Secret', WEBHOOK_SERVER.namespace, 'skr-webhook-env'),
    stringData: { ...aws, ASHORE_QUEUE_URL_PREFIX: queueUrlPrefix },
  });
  await cluster.apply({
    ...named('v1', 'Secret', RELAY.namespace, RELAY.name),
    stringData: { 'key.pem': pemOf(relayKeys) },
  });
  await createQueue(host.sqs.queues, requestQueue(cluster.name));
  const targets = [target([DATABASES.plural], [DATABASES.group])];
  await cluster.apply(ruleConfigMap([rule('team', addLabels({ team: 'retail' }), { targets })]));
  await cluster.apply(watcher('db'));
  await cluster.apply(named('v1', 'ConfigMap', 'shop', 'first'));

  const namespaces = { include: ['shop'] };
  await installChart(cluster, {
    cluster: cluster.name,
    queueUrlPrefix,
    image,
    aws: { credentialsSecret: credentials.metadata.name },
    // Private GKE needs this port, and only a real kernel shows that a user other than root may listen on it.
    settings: {
      scans: { namespaces },
      audits: { namespaces },
      labelRules: { admission: true },
      watchers: { port: 443 },
    },
    labelRules: { targets: [{ apiGroups: [DATABASES.group], resources: [DATABASES.plural] }] },
    exporter: { enabled: true },
    relay: { publicKey: relayKeys.publicKey, functions: { cleanup: SENDER_ID } },
  });
});

async function describeCluster() {
  const pods = await cluster.list(PODS);
  return [
    await cluster.kubectl(['get', 'pods', '--all-namespaces']),
    await cluster.kubectl(['get', 'events', '--all-namespaces', '--field-selector=type=Warning']),
    ...(await Promise.all(pods.map(async (pod) => `${pod.metadata.name}:\n${await logOf(pod).catch(String)}`))),
    ...host.logs.filter(({ level }) => ['warn', 'error'].includes(level)).map((entry) => JSON.stringify(entry)),
    guest.console().slice(-4000),
  ].join('\n');
}

afterEach(async ({ onTestFailed }) => {
  onTestFailed(async () => console.error(await describeCluster()));
  for (const pod of await cluster.list(PODS)) {
    const { name, managedFields } = pod.metadata;
    const statusWriters = managedFields.filter(({ subresource }) => subresource === 'status');
    expect(statusWriters.filter(({ manager }) => !['kubelet', 'kube-scheduler'].includes(manager))).toEqual([]);
    expect(containerOf(pod)?.restartCount ?? 0, name).toBe(name.startsWith(FORWARDER.name) ? forwarderKills : 0);
  }
  const refusals = cluster.auditLog().filter(({ responseStatus }) => [401, 403].includes(responseStatus?.code));
  expect(refusals.map(({ responseStatus }) => responseStatus.message)).toEqual([]);
  expect(await host.deadLetters()).toBe(0);
});

it.for(PROGRAMS)('$name becomes Ready under its security context and memory limit', async (program, { annotate }) => {
  const pod = await whenReady(program);

  const status = await inPod(pod, 'cat', '/proc/1/status', '/proc/1/mounts');
  const fields = Object.fromEntries(status.split('\n').map((line) => line.split(/:\s+/)));
  expect(fields).toMatchObject({
    Uid: '65532\t65532\t65532\t65532',
    Gid: '65532\t65532\t65532\t65532',
    CapBnd: '0000000000000000',
    NoNewPrivs: '1',
    Seccomp: '2',
  });
  expect(status).toMatch(/^overlay \/ overlay ro,/m);
  const memory = await inPod(pod, 'cat', '/sys/fs/cgroup/memory.max', '/sys/fs/cgroup/memory.peak');
  const [limitMiB, peakMiB] = memory.split('\n').map((bytes) => Number(bytes) / 2 ** 20);
  expect(limitMiB).toBe(program.limitMiB);
  await annotate(`its memory has peaked at ${Math.round(peakMiB)} of ${limitMiB} MiB`);
});

it('scans a pod that the kubelet starts, and the exporter serves the result through its Service', async () => {
  const { digest } = await deploy('api');

  await expect.poll(async () => idsIn(await scanOf('api'))?.sort()).toEqual(FINDINGS);
  expect((await scanOf('api')).spec.digest).toBe(digest);
  await expect.poll(() => readHeartbeat(host.runtime.store, cluster.name)).toBeDefined();

  await whenReady(EXPORTER);
  const path = `/api/v1/namespaces/${EXPORTER.namespace}/services/${EXPORTER.name}:http/proxy/metrics`;
  await expect
    .poll(() => cluster.kubectl(['get', '--raw', path]))
    .toMatch(/^image_scanner_container_image_issues\{.*shop\/api.*severity="CRITICAL"\} 1$/m);
});

it('has the API server call the webhook server through its Service, for a label rule and for a Watcher', async () => {
  await whenReady(WEBHOOK_SERVER);
  const clientOf = async (resource, name: string) =>
    (await cluster.kube.get(resource, { name }))?.webhooks[0].clientConfig;
  const throughService = { service: { namespace: WEBHOOK_SERVER.namespace, name: WEBHOOK_SERVER.name } };
  await expect.poll(() => clientOf(MUTATING, 'ashore-label-rules')).toMatchObject(throughService);
  await expect.poll(() => clientOf(VALIDATING, 'skr-webhook')).toMatchObject(throughService);

  // The API server takes up a webhook a moment after it is registered. Only admission can label what a create returns.
  let count = 0;
  const create = () => cluster.kube.create(DATABASES, database(`db-${count++}`));
  await expect.poll(async () => (await create()).metadata.labels).toEqual({ watched: 'yes', team: 'retail' });

  const { metadata } = await create();
  await expect.poll(() => listener.about(metadata.name, 'db-op')).toMatchObject([{ cluster: cluster.name }]);
});

it("has the relay make a function's request under that function's name", async () => {
  await whenReady(RELAY);
  const relays = new Relays(host.sqs.queues);
  const relayed = { name: cluster.name, publicKey: relayKeys.publicKey, isSender: () => true };
  const transport = throughRelay(() => relays.clientFor(relayed, 'cleanup'));
  const kube = new KubeReader(new Connection({ server: 'https://nowhere.invalid', ...transport }));

  // An emulated relay may be too slow for its first ping.
  await expect
    .poll(async () => (await kube.page(PODS, { namespace: 'shop' })).items)
    .toMatchObject([{ metadata: { generateName: expect.stringMatching(/^api-/) } }]);

  expect(cluster.auditLog().findLast(({ userAgent }) => userAgent?.startsWith('ashore-relay'))).toMatchObject({
    verb: 'list',
    user: { username: `system:serviceaccount:${RELAY.namespace}:${RELAY.name}` },
    impersonatedUser: { username: 'ashore:cleanup' },
  });
});

it('catches up on a pod that started while the forwarder was dead', async () => {
  const pod = await whenReady(FORWARDER);
  const container = async () => containerOf(await cluster.refresh(pod));
  // Without its Secret the kubelet cannot start it again, so it stays dead for as long as the test needs.
  await cluster.delete(credentials);
  await guest.kill(containerOf(pod).containerID);
  forwarderKills++;
  await expect.poll(container).toMatchObject({
    state: { waiting: { reason: 'CreateContainerConfigError' } },
    lastState: { terminated: { exitCode: 137 } },
  });

  await deploy('late');
  await host.drained({ timers: false });
  expect(await scanOf('late')).toBeUndefined();

  await cluster.apply(credentials);
  await expect.poll(async () => idsIn(await scanOf('late'))?.sort()).toEqual(FINDINGS);
  await expect.poll(container).toMatchObject({ ready: true, restartCount: 1 });
});

describe('a start that takes longer than the liveness probe waits', () => {
  const slowPods = new Map();

  // A copy of each program's pod, which never finishes loading. Its finalizer keeps its last status readable.
  beforeAll(async () => {
    for (const { namespace, name } of PROGRAMS) {
      const deployment = await vi.waitUntil(
        () => cluster.refresh(named('apps/v1', 'Deployment', namespace, name)),
        WAIT,
      );
      const { spec } = deployment.spec.template;
      const [container] = spec.containers;
      const others = (container.env ?? []).filter((variable) => variable.name !== 'NODE_OPTIONS');
      container.env = [...others, { name: 'NODE_OPTIONS', value: slowStart(/\/serve-\w+\.mjs$/) }];
      const metadata = { namespace, name: `slow-${name}`, finalizers: ['example.com/test'] };
      slowPods.set(name, await cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec }));
    }
  });

  it.for(PROGRAMS)('does not get $name killed, and SIGTERM ends it as process 1', async ({ name, namespace }) => {
    const pod = slowPods.get(name);
    const container = async () => containerOf(await cluster.refresh(pod));
    await expect.poll(() => logOf(pod)).toContain(STILL_LOADING);
    const { initialDelaySeconds = 0, periodSeconds, failureThreshold } = pod.spec.containers[0].livenessProbe;
    const { startedAt } = (await container()).state.running;
    const overdueAt = Date.parse(startedAt) + (initialDelaySeconds + periodSeconds * (failureThreshold + 1)) * 1000;
    await vi.waitUntil(() => Date.now() > overdueAt, WAIT);
    expect(await container()).toMatchObject({ started: false, restartCount: 0, state: { running: { startedAt } } });

    await cluster.kubectl(['delete', 'pod', '-n', namespace, pod.metadata.name, '--wait=false']);

    const { exitCode } = await vi.waitUntil(async () => (await container()).state.terminated, WAIT);
    expect(exitCode).toBe(0);
  });
});
