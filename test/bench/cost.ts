// Counts what the packaged functions use for each thing that happens in a cluster, and prices a month of them.

import { setTimeout as sleep } from 'node:timers/promises';
import { readTokens } from '../../lib/apps/cli/cluster/credentials.ts';
import { STARTING_KINDS } from '../../lib/apps/cli/cluster/starting-settings.ts';
import { Forwarder } from '../../lib/apps/forwarder/forwarder.ts';
import { FEATURES } from '../../lib/apps/registry/features.ts';
import { VERSION } from '../../lib/base/version.ts';
import { credentialsName } from '../../lib/clients/fleet/parameters.ts';
import { requestFor } from '../../lib/clients/queue/queue-spec.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { cleanupQueue } from '../../lib/core/controller/cleanup-queue.ts';
import { installChart, named } from '../deploy/artifacts.ts';
import { startDeployment } from '../deploy/deployment.ts';
import { SERVICE } from '../deploy/template.ts';
import { SAMPLE_ADVISORIES, writeAdvisoryDatabase } from '../rig/advisories.ts';
import { reconcileOnce } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { connect } from '../rig/control-plane.ts';
import { startRegistry } from '../rig/registry.ts';
import { say, until } from './measure.ts';
import { createPod, createRevision, NAMESPACE, PODS_PER_WORKLOAD, populate, pushImages, range } from './population.ts';
import { idleUsd, NO_USAGE, sum, usdByUnit } from './prices.ts';

const [CLUSTERS, DAYS] = [50, 30];
const TIMES_A_DAY = { resync: 24, cleanup: 96, heartbeat: 288, databaseBuild: 4, podReplaced: 250, rollout: 100 };
/** Lambda's own START, END and REPORT lines. */
const PLATFORM_LOG_BYTES = 350;
const UNITS = {
  's3:GetObject': 's3Reads',
  's3:PutObject': 's3Writes',
  's3:ListBucket': 's3Writes',
  'sqs:SendMessage': 'sqsRequests',
  'ssm:GetParameter': 'kmsRequests',
};

/** All that the stack has used so far. */
function usageOf({ functions, gateway }) {
  const [usage, gbSecondsBy] = [{ ...NO_USAGE }, {}];
  for (const [name, { used, output }] of Object.entries(functions)) {
    const { memorySize = SERVICE.provider.memorySize } = SERVICE.functions[name];
    gbSecondsBy[name] = (used.ms / 1000) * (memorySize / 1024);
    usage.gbSeconds += gbSecondsBy[name];
    usage.invocations += used.invocations;
    // Lambda's poller receives and deletes each batch.
    usage.sqsRequests += 2 * used.invocations;
    usage.logBytes += output().length + PLATFORM_LOG_BYTES * used.invocations;
  }
  for (const { action } of gateway.calls) if (UNITS[action]) usage[UNITS[action]]++;
  return { ...usage, ...gbSecondsBy };
}

const less = (a, b) => Object.fromEntries(Object.keys(a).map((key) => [key, a[key] - b[key]]));

async function joinedCluster(pods: number) {
  const registry = await startRegistry();
  const publish = (advisories) => registry.pushDatabase(writeAdvisoryDatabase(advisories));
  const trivyEnv = { TRIVY_SKIP_DB_UPDATE: '', TRIVY_DB_REPOSITORY: await publish(SAMPLE_ADVISORIES) };
  const [aws, cluster, images] = await Promise.all([
    startDeployment([], { trivyEnv }),
    startCluster({ name: 'east', crds: [], controllers: ['serviceaccount-token'] }),
    pushImages(registry),
  ]);
  const off = { mode: 'off' };
  await installChart(cluster, {
    ...{
      cluster: 'east',
      queueUrlPrefix: aws.queueUrlPrefix,
      image: 'registry.example/ashore:1',
      functionTokens: true,
    },
    settings: { watchers: off, labelRules: off, exceptions: off, reports: { kinds: STARTING_KINDS } },
  });
  await populate(cluster, images, pods);
  await aws.parameters.write('settings', { allowedRegistries: ['127.0.0.1:*'], feeds: { kev: 'off', epss: 'off' } });
  await aws.parameters.write('clusters/east', {
    version: 1,
    server: cluster.server,
    ca: cluster.ca,
    senderRoleId: 'A',
  });
  for (const [name, token] of await readTokens(cluster.kube))
    await aws.parameters.write(credentialsName(name, 'east'), token);
  // Deployed functions refuse a registry on loopback, so a local run makes the first scans.
  await reconcileOnce([cluster], { runtime: { store: aws.store }, env: trivyEnv });
  return { aws, cluster, images, publish };
}

export async function monthlyCost(pods: number) {
  const { aws, cluster, images, publish } = await joinedCluster(pods);
  let forwarder;
  const enqueue = (key) => aws.queues.enqueue([requestFor(cleanupQueue, 'east', key)]);
  const pod = (name: string) => named('v1', 'Pod', NAMESPACE, name);
  const activities = {
    // A start wakes everything, as a resync does.
    async resync() {
      await forwarder?.stop();
      const [log, timing] = [createLog(() => undefined), { heartbeatMs: 3_600_000 }];
      const options = { cluster: 'east', connection: connect(cluster), queues: aws.queues, features: FEATURES };
      forwarder = new Forwarder({ ...options, log, timing });
      await forwarder.healthy();
    },
    cleanup: () => enqueue({ type: 'cleanup' }),
    /** The fleet's part of a cleanup, and then the cluster's. */
    schedule: () => aws.functions.cleanup.invoke({}),
    heartbeat() {
      const [sentAt, report] = [new Date().toISOString(), JSON.stringify(forwarder.report())];
      return enqueue({ type: 'heartbeat', sentAt, forwarderVersion: VERSION, report });
    },
    async databaseBuild(round: number) {
      await publish([...SAMPLE_ADVISORIES, { id: `SAMPLE-2026-9${round}`, package: 'runs-nowhere', severity: 'LOW' }]);
      await aws.functions.cleanup.invoke({});
    },
    async podReplaced(round: number) {
      const replicaSet = await cluster.refresh(named('apps/v1', 'ReplicaSet', NAMESPACE, `service-${round}-r1`));
      await cluster.delete(pod(`service-${round}-r1-0`));
      await (await createPod(cluster, replicaSet, images[round], PODS_PER_WORKLOAD))();
    },
    async rollout(round: number) {
      const [name, image] = [`service-${10 + round}`, images[round]];
      const annotations = { 'deployment.kubernetes.io/revision': '1' };
      await cluster.patch(named('apps/v1', 'ReplicaSet', NAMESPACE, `${name}-r1`), { metadata: { annotations } });
      const replicaSet = await createRevision(cluster, name, image, 2);
      for (const at of range(0, PODS_PER_WORKLOAD)) {
        await (await createPod(cluster, replicaSet, image, at))();
        await cluster.delete(pod(`${name}-r1-${at}`));
        await sleep(2000);
      }
    },
  };
  const isHeld = async () => (await forwarder.metrics.registry.metrics()).match(/pending_keys [1-9]/);
  const isQuiet = async () =>
    !(await isHeld()) && (await aws.timers()) === 0 && Object.keys(await aws.backlog()).length === 0;
  const settled = () => until(async () => (await isQuiet()) && (await sleep(1500).then(isQuiet)), 'the queues', 500);

  // Once to warm the functions.
  for (const work of Object.values(activities)) await work(0);
  await settled();
  const [used, printed] = [{}, Object.values(aws.functions).map(({ output }) => output().length)];
  for (const [name, work] of Object.entries(activities)) {
    say(`counting ${name}`);
    const before = usageOf(aws);
    await work(1);
    await settled();
    used[name] = less(usageOf(aws), before);
  }
  await forwarder.stop();
  await cluster.stopApiServer();
  if (Object.keys(await aws.deadLetters()).length > 0) throw new Error('some work was dead-lettered');

  const { schedule, ...own } = used;
  // A build is noticed at a scheduled cleanup.
  own.databaseBuild = less(own.databaseBuild, schedule);
  const usd = Object.entries(own).map(([name, usage]) => [name, usdByUnit(usage, TIMES_A_DAY[name] * DAYS)]);
  const logs = Object.values(aws.functions).map(({ output }, at) => output().slice(printed[at]));
  const metrics = new Set(logs.join().match(/(?<="Name":")\w+(?=","Unit")/g));
  const scheduled = sum(Object.values(usdByUnit(less(schedule, own.cleanup), TIMES_A_DAY.cleanup * DAYS)));
  const stackUsd = { ...idleUsd(metrics.size), schedule: Math.max(0, scheduled) };
  const clusterUsd = Object.fromEntries(usd.map(([name, byUnit]) => [name, sum(Object.values(byUnit))]));
  const byUnit = Object.keys(NO_USAGE).map((unit) => [unit, sum(usd.map(([, each]) => each[unit]))]);
  const withoutZeros = (usage) => Object.fromEntries(Object.entries(usage).filter(([, amount]) => amount !== 0));
  return {
    usdPerCluster: sum(Object.values(clusterUsd)) + sum(Object.values(stackUsd)) / CLUSTERS,
    cost: {
      ...{ stackUsd, clusterUsd, clusterUsdByUnit: Object.fromEntries(byUnit), metrics: [...metrics] },
      used: Object.fromEntries(Object.entries(own).map(([name, usage]) => [name, withoutZeros(usage)])),
    },
  };
}
