import { setTimeout as sleep } from 'node:timers/promises';
import { KubeReader } from '../../lib/clients/kube/reader.ts';
import { TIMING } from '../../lib/core/informer/timing.ts';
import { SCANS } from '../../lib/features/scans/api.ts';
import { only, reconcileOnce, startHost } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { tempDir } from '../rig/processes.ts';
import { atRate, median, percentile, secondsFor, until, usageOf } from './measure.ts';
import { createWorkload, IMAGES, inFlight, NAMESPACE, PODS_PER_WORKLOAD, populate, range } from './population.ts';

const SCANS_ONLY = only({ scans: {} });

async function startScans(cluster, stateDir: string, relay = false) {
  await cluster.configure(SCANS_ONLY);
  // The product's own timings, not the rig's quicker ones.
  return startHost([cluster], { stateDir, timing: {}, relay });
}

async function expectScanned(cluster, count: number) {
  const scans = await cluster.list(SCANS, NAMESPACE);
  const finished = scans.filter(({ status }) => status?.vulnerabilitySummary && !status.conditions);
  if (finished.length !== count) throw new Error(`${finished.length} of ${count} scans are finished`);
  return scans;
}

export async function removeScans(cluster) {
  await inFlight(await cluster.list(SCANS, NAMESPACE), ({ metadata }) => cluster.kube.delete(SCANS, metadata));
}

/** From an empty store: every request of the forwarder and the functions, and every message and invocation. */
export async function firstConvergence(cluster, stateDir: string, pods: number) {
  const before = cluster.auditLog().length;
  const host = await startScans(cluster, stateDir);
  await host.watch();
  await until(
    async () => host.metrics.total('ImagesScanned') === IMAGES && (await host.pending()) === 0,
    'the scans',
    200,
  );
  await host.stopWatching();
  await host.drained();
  await host.stop();
  await expectScanned(cluster, pods / PODS_PER_WORKLOAD);
  return { apiRequestsPerPod: (cluster.auditLog().length - before) / pods, firstScanUsage: usageOf(host.metrics) };
}

/** From the forwarder's start to the last status write, with every result in the store. */
export async function secondsToConverge(cluster, stateDir: string, pods: number, relay = false) {
  const scans = pods / PODS_PER_WORKLOAD;
  await removeScans(cluster);
  const host = await startScans(cluster, stateDir, relay);
  const seconds = await secondsFor(() =>
    Promise.all([host.watch(), until(() => host.metrics.total('ClusterWrites') >= 2 * scans, 'the writes')]),
  );
  await host.stop();
  await expectScanned(cluster, scans);
  return seconds;
}

/** The same objects and statuses, written by a client that has nothing to find out. */
export async function secondsToWrite(cluster, kube) {
  const scans = await cluster.list(SCANS, NAMESPACE);
  await removeScans(cluster);
  return secondsFor(() =>
    inFlight(
      scans,
      async ({
        apiVersion,
        kind,
        spec,
        status,
        metadata: { namespace, name, labels, annotations, ownerReferences },
      }) => {
        const written = await kube.apply(SCANS, {
          apiVersion,
          kind,
          metadata: { namespace, name, labels, annotations, ownerReferences },
          spec,
        });
        await kube.replace(SCANS, { ...written, status }, { subresource: 'status' });
      },
    ),
  );
}

const [EVENTS, WARM_UP, EVENTS_PER_SECOND] = [300, 20, 10];

/** Each event is the first pod of a new workload, in the namespace that holds all the others. */
export async function eventToWrite(cluster, stateDir: string, images) {
  const starts = await inFlight(range(0, WARM_UP + EVENTS), (at) =>
    createWorkload(cluster, `late-${at}`, images[at % IMAGES], 1),
  );
  const host = await startScans(cluster, stateDir);
  await host.watch();
  await host.drained();

  const baseline = usageOf(host.metrics);
  const [writtenAt, seenAt] = [new Map(), new Map()];
  const { resourceVersion } = await cluster.kube.page(SCANS, { limit: 1 });
  const events = await new KubeReader(cluster.admin).watch(SCANS, {
    resourceVersion,
    timeoutSeconds: 600,
    idleMs: 600_000,
  });
  const watching = (async () => {
    for await (const { type, object } of events) {
      if (type === 'ADDED') seenAt.set(object.spec.workload.name, performance.now());
      if (seenAt.size === starts.length) return;
    }
  })();
  await atRate(EVENTS_PER_SECOND, starts.length, async (at) => {
    await starts[at][0]();
    writtenAt.set(`late-${at}`, performance.now());
  });
  await watching;
  await host.drained();
  const eventUsage = usageOf(host.metrics, baseline);
  await host.stop();

  await inFlight(range(0, starts.length), (at) =>
    cluster.delete({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: NAMESPACE, name: `late-${at}-r1-0` } }),
  );
  const latencies = range(WARM_UP, starts.length).map((at) => seenAt.get(`late-${at}`) - writtenAt.get(`late-${at}`));
  return {
    eventToWriteP50Ms: median(latencies),
    eventToWriteP99Ms: percentile(latencies, 0.99),
    events: starts.length,
    eventUsage,
  };
}

/** The messages for 100 pods that start 50 a second, against those of a forwarder that waits a window for every key. */
export async function rolloutMessages(cluster, stateDir: string, images) {
  const host = await startScans(cluster, stateDir);
  await host.watch();
  const starts = await createWorkload(cluster, 'rolled-out', images[0], 100);
  await host.drained();
  const [before, times] = [usageOf(host.metrics), []];
  await atRate(50, starts.length, (at) => starts[at]().then(() => times.push(performance.now())));
  await sleep(TIMING.replicaWindowMs + 2 * TIMING.windowMs);
  await host.drained();
  const { messages } = usageOf(host.metrics, before)['reconcile-scans'];
  await host.stop();
  await inFlight(range(0, starts.length), (at) =>
    cluster.delete({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: NAMESPACE, name: `rolled-out-r1-${at}` } }),
  );
  const windows = [];
  for (const time of times) if (!(time < windows.at(-1) + TIMING.windowMs)) windows.push(time);
  return { rolloutMessagesVsWindows: messages / windows.length, rolloutMessages: messages };
}

/** Counted at the registry: Trivy fetches an image's manifest once a run. */
export async function scansPerDigest(cluster, registry, images) {
  const others = await Promise.all(['second', 'third'].map((name) => startCluster({ name })));
  await Promise.all(others.map((other) => populate(other, images, IMAGES * PODS_PER_WORKLOAD)));
  await removeScans(cluster);
  registry.requests.length = 0;

  await reconcileOnce([cluster, ...others], { config: SCANS_ONLY, stateDir: tempDir(), timing: {} });

  for (const other of others) await expectScanned(other, IMAGES);
  await Promise.all(others.map((other) => other.stopApiServer()));
  return { scansPerDigest: images.reduce((sum, image) => sum + registry.pulls(image), 0) / IMAGES };
}
