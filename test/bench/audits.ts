import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { AUDIT_REPORTS, CONFIG_AUDIT_REPORTS, CONFIG_HASH_LABEL } from '../../lib/core/reports/audits/api.ts';
import { manifestOf } from '../../lib/core/reports/audits/audited-object.ts';
import { kindNamed } from '../../lib/core/reports/audits/kinds.ts';
import { PURGE_STALE } from '../../lib/core/reports/audits/queues.ts';
import { subjectKey } from '../../lib/core/reports/audits/staleness.ts';
import { only, reconcileOnce, startHost } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { workload } from '../rig/objects.ts';
import { output, tempDir } from '../rig/processes.ts';
import { takeAll } from '../rig/sqs-proxy.ts';
import { median, secondsFor, until, usageOf } from './measure.ts';
import { inFlight, podSpec, range } from './population.ts';

const NAMESPACE = 'audited';
const [MANIFESTS, SMALL, REPORTS, ROUNDS] = [500, 200, 1500, 3];
const settings = (more = {}) =>
  only({ audits: { kinds: ['ReplicaSet'], namespaces: { include: [NAMESPACE] }, ...more } });
const countReports = async (cluster) =>
  (await Array.fromAsync(cluster.kube.list(CONFIG_AUDIT_REPORTS, { metadataOnly: true }))).length;

function createReplicaSets(cluster, count: number) {
  return inFlight(range(0, count), (at) => {
    const labels = { app: `service-${at}` };
    const template = { metadata: { labels }, spec: podSpec({ tagged: `registry.example/shop/service-${at}:1.0` }) };
    return cluster.apply(workload('ReplicaSet', NAMESPACE, labels.app, { labels, spec: { template } }));
  });
}

function secondsOfTrivy(objects) {
  const dir = tempDir();
  mkdirSync(join(dir, 'objects'));
  for (const [at, object] of objects.entries())
    writeFileSync(join(dir, 'objects', `${at}.json`), JSON.stringify(manifestOf(object), null, 1));
  const flags = [
    '--skip-check-update',
    '--skip-version-check',
    '--disable-telemetry',
    '--misconfig-scanners=kubernetes',
    '--format=json',
    '--output=out.json',
  ];
  return secondsFor(() => output('trivy', ['config', ...flags, '--cache-dir=cache', 'objects'], { cwd: dir }));
}

/** From the forwarder's start to the last report, against Trivy alone on files that are already there. */
export async function auditRate(cluster) {
  const trivySeconds = await secondsOfTrivy(await createReplicaSets(cluster, MANIFESTS));

  await cluster.configure(settings());
  const host = await startHost([cluster], { timing: {} });
  const auditSeconds = await secondsFor(() =>
    Promise.all([host.watch(), until(() => host.metrics.total('ObjectsAudited') >= MANIFESTS, 'the audits')]),
  );
  await host.drained();
  await host.stop();
  if ((await countReports(cluster)) !== MANIFESTS) throw new Error('some reports are missing');
  return {
    auditVsTrivyBatch: trivySeconds / auditSeconds,
    auditSeconds,
    trivySeconds,
    auditUsage: usageOf(host.metrics),
  };
}

/** A first sync on default settings, and then that of a second cluster with the same objects. Medians. */
export async function smallAudits() {
  const clusters = await Promise.all(['first', 'second'].map((name) => startCluster({ name })));
  for (const cluster of clusters) {
    await createReplicaSets(cluster, SMALL);
    await cluster.configure(only({ audits: {} }));
  }
  const reportsOf = async (cluster) => (await Promise.all(AUDIT_REPORTS.map((kind) => cluster.list(kind)))).flat();
  const findingsOf = async (cluster) =>
    JSON.stringify((await reportsOf(cluster)).map(({ metadata, report }) => [metadata.name, report.checks]));
  await reconcileOnce([clusters[0]]);
  const subjects = await inFlight(await reportsOf(clusters[0]), (report) => {
    const { kind, namespace, name } = subjectKey(report);
    return clusters[0].kube.get(kindNamed(kind), { namespace, name });
  });

  async function secondsToSync(cluster, stateDir: string) {
    await inFlight(await reportsOf(cluster), (report) => cluster.delete(report));
    const host = await startHost([cluster], { stateDir, timing: {} });
    const seconds = await secondsFor(() =>
      Promise.all([host.watch(), until(() => host.metrics.total('ObjectsAudited') >= subjects.length, 'the audits')]),
    );
    await host.drained();
    await host.stop();
    return seconds;
  }
  const [trivy, first, second] = [[], [], []];
  for (const _ of range(0, ROUNDS)) {
    const stateDir = tempDir();
    trivy.push(await secondsOfTrivy(subjects));
    first.push(await secondsToSync(clusters[0], stateDir));
    second.push(await secondsToSync(clusters[1], stateDir));
  }
  if ((await findingsOf(clusters[0])) !== (await findingsOf(clusters[1])))
    throw new Error('the clusters have different findings');
  await Promise.all(clusters.map((cluster) => cluster.stopApiServer()));
  return {
    auditSmallVsTrivyBatch: median(trivy) / median(first),
    auditRepeatVsFirst: median(second) / median(first),
    auditSmall: {
      objects: subjects.length,
      trivySeconds: median(trivy),
      firstSeconds: median(first),
      secondSeconds: median(second),
    },
  };
}

/** Follows `auditRate`, and copies one of its reports. The re-audits are queued where nothing polls. */
export async function purgeRate(cluster, bare) {
  const reports = await cluster.list(CONFIG_AUDIT_REPORTS);
  await inFlight(reports, ({ metadata }) => bare.delete(CONFIG_AUDIT_REPORTS, metadata));
  const [{ apiVersion, kind, report, metadata }] = reports;
  const createStale = () =>
    inFlight(range(0, REPORTS), async (at) => {
      const labels = { ...metadata.labels, [CONFIG_HASH_LABEL]: 'stale', 'trivy-operator.resource.name': `old-${at}` };
      const desired = {
        apiVersion,
        kind,
        report,
        metadata: { namespace: NAMESPACE, name: `replicaset-old-${at}`, labels },
      };
      return (await cluster.kube.create(CONFIG_AUDIT_REPORTS, desired)).metadata;
    });

  await cluster.configure(settings({ batchDeleteLimit: 100_000, batchDeleteDelay: '0s' }));
  const idle = await startEmbeddedSqs();
  const host = await startHost([cluster], { runtime: { queues: idle.queues } });
  async function purge() {
    const trigger = { Body: JSON.stringify({ version: 1, cluster: cluster.name, keys: [PURGE_STALE] }) };
    for (let messages = [trigger]; messages.length > 0; messages = await takeAll(idle, 'purge-reports.fifo')) {
      const Records = messages.map(({ Body }) => ({
        messageId: 'm',
        body: Body,
        attributes: { MessageGroupId: 'g', SenderId: '' },
      }));
      await host.invoke('purge-reports', { Records });
    }
  }
  await purge();

  const [ours, ceiling] = [[], []];
  for (const _ of range(0, ROUNDS)) {
    const created = await createStale();
    ceiling.push(
      REPORTS / (await secondsFor(() => inFlight(created, (each) => bare.delete(CONFIG_AUDIT_REPORTS, each)))),
    );
    await createStale();
    ours.push(REPORTS / (await secondsFor(purge)));
    if ((await countReports(cluster)) > 0) throw new Error('the purge left reports');
  }
  await host.stop();
  await idle.stop();
  return {
    purgeVsDeleteCeiling: median(ours) / median(ceiling),
    purgePerSecond: median(ours),
    deletesPerSecond: median(ceiling),
  };
}
