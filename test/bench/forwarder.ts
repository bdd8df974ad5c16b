import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { startPod } from '../deploy/artifacts.ts';
import { only, reconcileOnce } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { writeKubeconfig } from '../rig/control-plane.ts';
import { startProcess } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';
import { applyChart } from './chart.ts';
import { cpuMs, peakRssMiB } from './measure.ts';
import { NAMESPACE, PODS_PER_WORKLOAD, populate, pushImages } from './population.ts';
import { withCopies } from './repeat.ts';

/** The image's bundle as the chart runs it with these settings, through its first list and a full resync. */
export async function forwarderPeak(cluster, bundleDir: string, pods: number, settings = {}) {
  const sqs = await startEmbeddedSqs();
  const deployment = await applyChart(cluster, 'ashore-forwarder', { queueUrlPrefix: sqs.urlPrefix, settings });

  const forwarder = await startPod(cluster, deployment, bundleDir, { env: { AWS_ENDPOINT_URL: sqs.endpoint } });
  const metrics = async () => (await fetch(`${forwarder.url}/metrics`)).text();
  await forwarder.until(() => forwarder.output().includes('ashore is ready'), 600);
  const before = cpuMs(forwarder.pid());
  await cluster.patch(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'ashore-system', name: 'ashore' } },
    { metadata: { labels: { edit: `relists-everything-${forwarder.pid()}` } } },
  );
  // A resync skips the watches that it would queue nothing for. Pods are the longest of the other lists.
  const progress = async () =>
    (await metrics()).match(/^ashore_forwarder_(lists_total|keys_total|pending_keys).*/gm).join();
  await forwarder.until(async () => {
    await sleep(500);
    const first = await progress();
    if (!/pending_keys 0,.*resource="pods",cause="resync"/.test(first)) return false;
    await sleep(2000);
    return first === (await progress());
  }, 600);
  const cpuMsPerPod = (cpuMs(forwarder.pid()) - before) / pods;
  const last = await metrics();
  const gauge = (name: string) => Number(new RegExp(`^ashore_forwarder_${name} (\\d+)`, 'm').exec(last)[1]);
  const tracked = gauge('tracked_objects');
  if (tracked < pods) throw new Error(`the forwarder tracks only ${tracked} objects`);
  if (forwarder.output().includes('no memory for more')) throw new Error('the forwarder is past its limit');
  const rssMiB = peakRssMiB(forwarder.pid());
  await forwarder.stop();
  await sqs.stop();
  return { rssMiB, cpuMsPerPod, tracked, watches: gauge('watches') };
}

/** With every feature on, against an informer that holds the same pods. */
export async function forwarderMemory(cluster, bundleDir: string, pods: number) {
  const { rssMiB: forwarderPeakRssMiB, cpuMsPerPod: forwarderCpuMsPerPod } = await forwarderPeak(
    cluster,
    bundleDir,
    pods,
  );
  const informer = startProcess(process.execPath, [
    join(import.meta.dirname, 'informer.ts'),
    writeKubeconfig([cluster]),
  ]);
  await informer.until(() => informer.output().includes('holding'), 600);
  const informerPeakRssMiB = peakRssMiB(informer.pid());
  await informer.stop();
  return {
    forwarderPeakRssMiB,
    forwarderCpuMsPerPod,
    informerPeakRssMiB,
    forwarderRssVsInformer: forwarderPeakRssMiB / informerPeakRssMiB,
  };
}

/** One workload with its scan and reports, listed as 30,000 in 1,000 namespaces. */
export async function largestForwarder(bundleDir: string, workloads = 30_000) {
  const [cluster, registry] = await Promise.all([startCluster(), startRegistry()]);
  await populate(cluster, await pushImages(registry), PODS_PER_WORKLOAD);
  await reconcileOnce([cluster], { config: only({ scans: {}, audits: { kinds: ['ReplicaSet'] } }) });
  const repeated = await withCopies(cluster, 'service-0', workloads, (text, at) =>
    text.replaceAll('service-0', `service-number-${at}`).replaceAll(`"${NAMESPACE}"`, `"team-number-${at % 1000}"`),
  );
  const { rssMiB, cpuMsPerPod, tracked } = await forwarderPeak(repeated, bundleDir, workloads * PODS_PER_WORKLOAD);
  await cluster.stopApiServer();
  return { forwarderLargestRssMiB: rssMiB, forwarderLargest: { cpuMsPerPod, tracked } };
}
