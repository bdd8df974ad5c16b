import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { S3Client } from '@aws-sdk/client-s3';
import { afterEach, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { readTokens } from '../../lib/apps/cli/cluster/credentials.ts';
import { CLUSTER_QUEUES } from '../../lib/apps/registry/functions.ts';
import { credentialsName } from '../../lib/clients/fleet/parameters.ts';
import { fleetSettingsSchema } from '../../lib/clients/fleet/settings.ts';
import { requestFor } from '../../lib/clients/queue/queue-spec.ts';
import { Queues, sqsClient } from '../../lib/clients/queue/queues.ts';
import { s3Bucket } from '../../lib/clients/store/s3.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { InMemoryMetrics } from '../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { describeImage } from '../../lib/clients/trivy/images.ts';
import { Trivy } from '../../lib/clients/trivy/trivy.ts';
import { readHeartbeat } from '../../lib/core/controller/heartbeat.ts';
import { syncIndexQueue } from '../../lib/core/controller/index-queue.ts';
import { readFeeds } from '../../lib/core/feeds/exploitation.ts';
import { Results } from '../../lib/core/findings/results.ts';
import { putManifest, readManifest } from '../../lib/core/history/manifest.ts';
import { notifyQueue } from '../../lib/core/history/notify-queue.ts';
import { ecrLogin } from '../../lib/core/images/ecr.ts';
import { reconcileScansQueue } from '../../lib/core/images/queues.ts';
import { obtainShared } from '../../lib/core/images/shared-database.ts';
import { CONFIG_AUDIT_REPORTS } from '../../lib/core/reports/audits/api.ts';
import { reportResource } from '../../lib/core/reports/kinds.ts';
import { putFleetSet } from '../../lib/core/waivers/fleet-set.ts';
import { kevOf } from '../core/feeds/fixtures.ts';
import { clusterPolicy, HOME, KYVERNO_CRDS, LEGACY, source } from '../features/exceptions/fixtures.ts';
import { SECRET, startReceiver } from '../features/notifications/fixtures.ts';
import { CLEAN, crdOf, REPORTS, scansOf, VULNERABLE } from '../features/scans/fixtures.ts';
import { read, waiver } from '../features/waivers/fixtures.ts';
import { DATABASE_CRD, database, installed, NOTHING, startListener, watcher } from '../features/watchers/fixtures.ts';
import { writeAdvisoryDatabase } from '../rig/advisories.ts';
import { startCluster } from '../rig/cluster.ts';
import { eventsOn } from '../rig/events.ts';
import { node, rollOut, runningPod, workload } from '../rig/objects.ts';
import { freePort, listenOnLoopback, tempDir } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';
import { FORWARDER, installChart, named, startPod } from './artifacts.ts';
import { startDeployment } from './deployment.ts';
import { callRelayAsEachFunction } from './relay-calls.ts';
import { callsForReports, expectReports, KINDS, REPORT_FUNCTIONS } from './reports.ts';
import { FLEET_PATH, permissionsOf, permits, roleIdOf, sample } from './template.ts';

// The sample events are from this sender.
const [EAST, WEST] = ['AROAEXAMPLESENDER0001', 'AROAWEST'];
const RULES = {
  rules: [
    {
      registration: {
        name: 'team',
        targets: [{ 'api-groups': ['apps'], 'api-versions': ['v1'], resources: ['deployments'] }],
      },
      payload: { additions: { labels: { team: 'retail' } } },
    },
  ],
};

let aws, east, listener, registry, forwarder;
/** When each upgrade of the chart that changes its grants began and ended. */
const upgrades = [];
const UPGRADE_GRACE_MS = 15_000;
const MAX_REFUSALS_IN_UPGRADE = 20;

const install = ({ audits = {}, watchers = {}, labelRules = {}, exceptions = {}, reports = {} } = {}) =>
  installChart(east, {
    cluster: 'east',
    queueUrlPrefix: aws.queueUrlPrefix,
    image: 'registry.example/ashore:1',
    functionTokens: true,
    settings: { audits: { namespaces: { include: ['shop'] }, ...audits }, watchers, labelRules, exceptions, reports },
    labelRules: { targets: [{ apiGroups: ['apps'], resources: ['deployments'] }] },
    watchers: { targets: [{ apiGroups: ['data.example.com'], resources: ['databases'] }] },
    exporter: { enabled: true, scanLabels: ['app'] },
  });
const pod = async (deployment, args = []) =>
  startPod(east, await east.refresh(deployment), join(aws.dist, 'forwarder'), { env: aws.environmentOf(EAST), args });
const isReady = async (url: string) => (await fetch(`${url}/readyz`)).ok;
const settled = () => expect.poll(aws.backlog).toEqual({});
const cleanup = (event: object) => aws.functions.cleanup.invoke(event);

async function upgradeTo(settings: object) {
  const upgrade = { from: Date.now(), until: Number.POSITIVE_INFINITY };
  upgrades.push(upgrade);
  await install(settings);
  upgrade.until = Date.now();
}

async function storeTokens(isWanted: (name: string) => boolean) {
  for (const [name, token] of await readTokens(east.kube))
    if (isWanted(name)) await aws.parameters.write(credentialsName(name, 'east'), token);
}

beforeAll(async () => {
  [aws, east, listener, registry] = await Promise.all([
    startDeployment([EAST, WEST]),
    startCluster({
      name: 'east',
      crds: [crdOf(REPORTS), DATABASE_CRD, ...KYVERNO_CRDS],
      controllers: ['serviceaccount-token'],
    }),
    startListener(),
    startRegistry(),
  ]);
  await install();
  const entry = { version: 1, server: east.server, ca: east.ca };
  await aws.parameters.write('clusters/east', { ...entry, senderRoleId: EAST });
  await aws.parameters.write('settings', { listenerAddress: listener.address, allowedRegistries: ['127.0.0.1:*'] });
  await vi.waitUntil(() => readTokens(east.kube), 90_000);
  // As in a cluster that joined before there were reports.
  await storeTokens((name) => !REPORT_FUNCTIONS.includes(name));
  forwarder = await pod(FORWARDER);
  await vi.waitUntil(() => readHeartbeat(aws.store, 'east'), 90_000);
});

afterEach(() => {
  // Helm writes the settings before their RBAC, so a few requests are refused during an upgrade, and are retried.
  // Once Helm is done, only the forwarder's watch of the webhook that it no longer needs may be.
  const isExcused = ({ requestReceivedTimestamp, user, objectRef }, upgrade) => {
    const at = Date.parse(requestReceivedTimestamp);
    const isOldWatch =
      user.username.endsWith(':ashore-forwarder') && objectRef?.resource === 'validatingwebhookconfigurations';
    return at >= upgrade.from && at <= upgrade.until + (isOldWatch ? UPGRADE_GRACE_MS : 1000);
  };
  const refusals = east.auditLog().filter(({ responseStatus }) => [401, 403].includes(responseStatus?.code));
  const messages = (isWanted) => refusals.filter(isWanted).map(({ responseStatus }) => responseStatus.message);
  expect(messages((refusal) => !upgrades.some((upgrade) => isExcused(refusal, upgrade)))).toEqual([]);
  for (const upgrade of upgrades) {
    const during = messages((refusal) => isExcused(refusal, upgrade));
    expect.soft(during.length, during.join('\n')).toBeLessThanOrEqual(MAX_REFUSALS_IN_UPGRADE);
  }
  expect([aws.gateway.calls.filter(({ isAllowed }) => !isAllowed), aws.crashes]).toEqual([[], []]);
});

const scenarios = [];
const RUN_ALL_MS = 600_000;

/** A test that others may build on. It runs once, for whichever comes first, so each test passes alone and in any order. */
function scenario(name: string, body: () => Promise<void>) {
  let running;
  const run = () => (running ??= body());
  scenarios.push(run);
  it(name, run, RUN_ALL_MS);
  return run;
}

async function runAllScenarios() {
  for (const run of scenarios) await run();
}

scenario("hears the forwarder that starts from the image's bundle with the chart's arguments", async () => {
  await forwarder.until(() => isReady(forwarder.url));
  await expect
    .poll(() => readHeartbeat(aws.store, 'east'))
    .toMatchObject({ features: { scans: { mode: 'enforce', notes: [] } } });
});

const scanDeployment = scenario('scans, audits and labels a Deployment', async () => {
  const [image, unknown] = await Promise.all([registry.push('shop/api', VULNERABLE), registry.push('shop/web', CLEAN)]);
  // A function never pulls from loopback, so the first image's SBOM is put in the store, and the second must fail.
  const id = { digest: image.digest, platform: 'linux/amd64' };
  const trivy = new Trivy(process.env, writeAdvisoryDatabase());
  await new Results(aws.store).putDescription(
    id,
    await describeImage(trivy, { ...id, reference: image.id }, AbortSignal.timeout(100_000)),
  );
  await east.apply(node('one', 'amd64'));
  await east.apply({
    ...named('v1', 'ConfigMap', 'ashore-system', 'kube-graffiti-config'),
    data: { 'graffiti-config.yaml': JSON.stringify(RULES) },
  });
  const deployment = await east.apply(workload('Deployment', 'shop', 'api'));
  await rollOut(east, deployment, 'one', image);
  await east.apply(runningPod('shop', 'web', { app: unknown }, { spec: { nodeName: 'one' } }));

  await expect
    .poll(() => scansOf(east, 'shop'))
    .toMatchObject({
      'deployment-api-app': { status: { vulnerabilitySummary: { fixedCount: 1, unfixedCount: 1 } } },
      'pod-web-app': {
        status: {
          conditions: expect.arrayContaining([
            expect.objectContaining({ message: expect.stringContaining('loopback') }),
          ]),
        },
      },
    });
  await expect.poll(() => east.list(REPORTS, 'shop')).toHaveLength(1);
  await expect.poll(() => east.list(CONFIG_AUDIT_REPORTS, 'shop')).toHaveLength(2);
  await expect.poll(async () => (await east.refresh(deployment)).metadata.labels.team).toBe('retail');
});

scenario('serves those results from the exporter', async () => {
  await scanDeployment();
  const exporter = await pod(named('apps/v1', 'Deployment', 'ashore-system', 'ashore-exporter'));
  await exporter.until(() => isReady(exporter.url));
  expect(await (await fetch(`${exporter.url}/metrics`)).text()).toMatch(/^trivy_resource_configaudits\{.*shop/m);
  await exporter.stop();
});

scenario('holds an exception through a pause, and then translates and revokes it', async () => {
  const pause = `${FLEET_PATH}/pauses/_all/exceptions`;
  aws.gateway.parameters.set(pause, '{}');
  await aws.coldStart('sync-exceptions');
  await east.apply(clusterPolicy('no-host-network'));
  const asked = await east.apply(source('api', ['no-host-network']));
  await expect.poll(() => Array.fromAsync(aws.store.list('held'))).not.toEqual([]);
  await settled();
  expect(await east.list(LEGACY, HOME)).toEqual([]);

  aws.gateway.parameters.delete(pause);
  await Promise.all(['sync-exceptions', 'cleanup'].map(aws.coldStart));
  await cleanup({});
  await expect.poll(() => east.list(LEGACY, HOME)).toHaveLength(1);
  await east.delete(asked);
  await expect.poll(() => east.list(LEGACY, HOME)).toEqual([]);
});

scenario('revokes an exception that expires while its settings are invalid', async () => {
  const expiring = (at: string) => ({ annotations: { 'ashore.dev/expires-at': at } });
  const asked = await east.apply(source('brief', ['no-host-network'], undefined, expiring('2100-01-01T00:00:00Z')));
  await expect.poll(() => east.list(LEGACY, HOME)).toHaveLength(1);
  await install({ exceptions: { destinationNamespace: 'not a name' } });
  await settled();

  await east.patch(asked, { metadata: expiring('2020-01-01T00:00:00Z') });
  await expect.poll(() => east.list(LEGACY, HOME)).toEqual([]);
  await east.delete(asked);
  await install();
  await settled();
});

const installWebhook = scenario(
  "installs a Watcher's webhook, whose server starts under the chart's account",
  async () => {
    await east.apply(watcher('db'));
    await expect.poll(async () => (await installed(east)).configuration).toBeDefined();
    const { deployment, secret } = await installed(east);
    expect(deployment.spec.template.spec.containers[0].image).toBe('registry.example/ashore:1');

    const [dir, port] = [tempDir(), await freePort()];
    for (const [name, content] of Object.entries(secret.data)) writeFileSync(join(dir, name), atob(content));
    const server = await pod(deployment, [`--tls-dir=${dir}`, `--metrics-port=${port}`]);
    await server.until(() => isReady(`http://127.0.0.1:${port}`));
    await server.stop();
  },
);

const UPGRADED = {
  watchers: { source: 'watch' },
  labelRules: { admission: true },
  audits: { ignoredChecks: ['KSV001'] },
};

const upgradeChart = scenario(
  'follows a chart upgrade: watches in place of the webhook, admits by label rules, and purges stale reports',
  async () => {
    await scanDeployment();
    await installWebhook();
    const [before] = await east.list(CONFIG_AUDIT_REPORTS, 'shop');
    await upgradeTo(UPGRADED);
    await east.apply(database('main'));

    await expect.poll(() => listener.about('main')).not.toEqual([]);
    await expect.poll(async () => (await installed(east)).configuration).toBe(NOTHING.configuration);
    await expect
      .poll(() =>
        east.refresh(
          named('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', undefined, 'ashore-label-rules'),
        ),
      )
      .toBeDefined();
    await expect
      .poll(async () => (await east.refresh(before))?.metadata.uid ?? before.metadata.uid)
      .not.toBe(before.metadata.uid);
    // The forwarder has dropped the watch that lost its grant, and so will not ask again.
    const metrics = async () => (await fetch(`${forwarder.url}/metrics`)).text();
    await expect.poll(metrics).toMatch(/^ashore_forwarder_lists_total\{resource="databases/m);
    await expect.poll(async () => (await readHeartbeat(aws.store, 'east')).features.watchers.notes).toEqual([]);
  },
);

const writeReports = scenario('has no work for the reports until a kind is turned on, and then writes it', async () => {
  await upgradeChart();
  await cleanup({ 'detail-type': 'Scheduled Event' });
  await settled();
  expect(callsForReports(aws)).toEqual([]);

  await storeTokens((name) => REPORT_FUNCTIONS.includes(name));
  await upgradeTo({ ...UPGRADED, reports: { kinds: KINDS } });
  await expectReports(east);
  await settled();
});

scenario("applies the fleet's waivers and the cluster's own, and fetches a feed", async () => {
  await writeReports();
  const open = async () => {
    const [scans, [report]] = await Promise.all([
      scansOf(east, 'shop'),
      east.list(reportResource('VulnerabilityReport'), 'shop'),
    ]);
    return [
      scans['deployment-api-app'].status.vulnerabilitySummary.severityCount.HIGH,
      report.report.summary.highCount,
    ];
  };
  const own = await east.apply(waiver('ashore-system', 'tide', ['SAMPLE-2026-0001']));
  await expect.poll(open).toEqual([0, 0]);
  await expect.poll(async () => (await east.refresh(own)).status?.conditions[0].reason).toBe('InForce');
  await east.delete(own);
  await expect.poll(open).toEqual([1, 1]);

  await putFleetSet(aws.store, read({ '.trivyignore': 'SAMPLE-2026-0001' }).waivers, Date.now());
  await cleanup({ order: 'announce-waivers' });
  await expect.poll(open).toEqual([0, 0]);

  const port = await listenOnLoopback(createServer((_request, response) => response.end(kevOf('CVE-2026-0001'))));
  const settings = await aws.parameters.read('settings', fleetSettingsSchema);
  await aws.parameters.write('settings', {
    ...settings,
    ownerLabels: ['team'],
    feeds: { kev: `http://127.0.0.1:${port}/` },
  });
  await aws.coldStart('cleanup');
  await cleanup({ 'detail-type': 'Scheduled Event' });
  expect((await readFeeds(aws.store)).status).toMatchObject({ kev: { entries: 1 } });
  const { rows } = await cleanup({ task: 'inventory', cluster: 'east', input: { part: 'failures', check: 'KSV014' } });
  expect(rows.map(({ workload, owner }) => [workload.name, owner])).toEqual([
    ['web', undefined],
    ['api', 'retail'],
  ]);
  await settled();
});

scenario("runs the command line's tasks under the identity of cleanup", async () => {
  await writeReports();
  const task = (name: string, input: object | null) => cleanup({ task: name, cluster: 'east', input });
  const parts = ['containers', 'scans', 'checks', 'exceptions'];
  const [containers] = await Promise.all(parts.map((part) => task('inventory', { part })));
  expect(containers.rows).toHaveLength(2);
  expect((await task('doctor', null)).filter(({ result }) => result === 'fail')).toEqual([]);
  expect(await task('cleanup', { dryRun: true })).toMatchObject({ problems: [] });
  expect(await task('rescan', { since: new Date().toISOString(), images: [], request: true })).toMatchObject({
    // Two scans and a VulnerabilityReport.
    total: 3,
  });
  await cleanup({ 'detail-type': 'Scheduled Event' });
  await settled();
});

scenario('keeps the index, and tells a webhook', async () => {
  await writeReports();
  const receiver = await startReceiver();
  const settings = await aws.parameters.read('settings', fleetSettingsSchema);
  const notifications = [{ name: 'checkout', webhook: { url: receiver.url, secret: SECRET } }];
  await aws.parameters.write('settings', { ...settings, notifications });
  await Promise.all(['sync-index', 'notify'].map(aws.coldStart));
  // The functions' own timers ask for it, once a minute.
  await expect.poll(() => readManifest(aws.store, 'east')).toBeDefined();

  // A file that went out of use long ago is removed.
  const unused = 'index/containers/east/old.parquet';
  await aws.store.bucket.write(unused, new Uint8Array(1));
  const drain = (queue, key) =>
    aws.queues.enqueue([requestFor(queue, 'east', { ...key, cause: 'drained' })]).then(settled);
  await expect
    .poll(async () => {
      await putManifest(aws.store, {
        ...(await readManifest(aws.store, 'east')),
        retired: { [unused]: new Date(0).toISOString() },
      });
      await drain(syncIndexQueue, {});
      return aws.store.bucket.read(unused);
    })
    .toBeUndefined();
  await drain(notifyQueue, { rule: 'checkout' });
  expect(await readManifest(aws.store, 'east')).toMatchObject({
    problems: [],
    files: { vulnerabilities: expect.any(String) },
  });
  expect(await aws.functions.notify.invoke({ test: 'checkout' })).toEqual({ receiver: 'webhook' });
  expect(receiver.events().map(({ type }) => type)).toEqual(['dev.ashore.summary', 'dev.ashore.test']);
  expect(receiver.events()[0].data.findings.CRITICAL).toBeGreaterThan(0);
  await aws.parameters.write('settings', settings);
});

scenario('handles the payload in events/ with each packaged function', async () => {
  await writeReports();
  const deadBefore = await aws.deadLetters();
  for (const [name, { invoke }] of Object.entries(aws.functions)) {
    const answer = await invoke(sample(name));
    expect(answer, name).toEqual(
      name === 'cleanup' ? { east: expect.objectContaining({ problems: [] }) } : { batchItemFailures: [] },
    );
  }
  await settled();
  expect(await aws.deadLetters()).toEqual(deadBefore);
});

scenario("refuses a message that names another cluster than its sender's", async () => {
  const client = sqsClient({
    endpoint: aws.gateway.endpoint,
    credentials: { accessKeyId: WEST, secretAccessKey: 'test' },
  });
  const key = { namespace: 'forged', group: '', kind: 'Pod', name: 'api' };
  await new Queues(client, aws.queueUrlPrefix).enqueue([requestFor(reconcileScansQueue, 'east', key)]);

  await expect.poll(aws.deadLetters).toEqual({ 'reconcile-scans': 1 });
  expect(east.auditLog().filter(({ objectRef }) => objectRef?.namespace === 'forged')).toEqual([]);
});

scenario('reports to a hub', async () => {
  const before = new Map(aws.gateway.parameters);
  // The same API server under a second name, which saves a control plane.
  for (const [name, value] of [...aws.gateway.parameters])
    aws.gateway.parameters.set(name.replace(/east$/, 'hub'), value);
  await aws.parameters.write('settings', { hub: 'hub', listenerAddress: listener.address });
  await aws.coldStart('sync-webhooks');
  await aws.functions['sync-webhooks'].invoke(sample('sync-webhooks'));
  expect(await Array.fromAsync(aws.store.list('watchers'))).toHaveLength(1);

  await settled();
  for (const name of aws.gateway.parameters.keys()) if (!before.has(name)) aws.gateway.parameters.delete(name);
  for (const [name, value] of before) aws.gateway.parameters.set(name, value);
  await Promise.all(['sync-webhooks', 'deliver-events', 'cleanup'].map(aws.coldStart));
});

it(
  'does all that under one identity for each function, and the forwarder only reads',
  async () => {
    await runAllScenarios();
    const verbs = Map.groupBy(east.auditLog(), ({ user }) =>
      user.username.replace(/^system:serviceaccount:.*?:(ashore-)?/, ''),
    );
    expect([...verbs.keys()].sort()).toEqual(
      [...CLUSTER_QUEUES.map(({ name }) => name), 'exporter', 'forwarder', 'skr-webhook'].sort(),
    );
    for (const reader of ['forwarder', 'exporter', 'skr-webhook']) {
      expect(verbs.get(reader).filter(({ verb }) => !['get', 'list', 'watch'].includes(verb))).toEqual([]);
    }
  },
  RUN_ALL_MS,
);

it(
  'gives no role an action that its function did not use',
  async () => {
    await runAllScenarios();
    // Only an image that no pod runs makes `reconcile-reports` ask for a scan of its own.
    const idle = await east.apply(workload('StatefulSet', 'shop', 'idle', { image: `${registry.host}/shop/idle:1` }));
    await expect.poll(() => eventsOn(east, idle)).toContainEqual(expect.stringMatching(/ScanFailed.*loopback/));
    await callRelayAsEachFunction(aws);
    // One pulls images, and all may pull the database.
    const pullers = ['scan-image', 'scan-components', 'cleanup'];
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const puller of pullers) {
      for (const [name, value] of Object.entries(aws.environmentOf(roleIdOf(puller)))) vi.stubEnv(name, value);
      await ecrLogin('444455556666.dkr.ecr.eu-west-1.amazonaws.com', 'arn:aws:iam::444455556666:role/ashore-ecr');
      await ecrLogin('111122223333.dkr.ecr.eu-west-1.amazonaws.com', undefined);
      if (puller === 'cleanup') continue;
      // The functions here are given their database, so none has shared one.
      const store = new Store(s3Bucket(new S3Client({ endpoint: aws.gateway.endpoint }), 'store'));
      await obtainShared(
        { store, log: createLog((_level, message) => expect.fail(message)), metrics: new InMemoryMetrics() },
        { dir: join(writeAdvisoryDatabase(), 'db'), isUsable: () => false, download: async () => {} },
        async () => 'a digest',
        AbortSignal.timeout(60_000),
      );
    }

    const unused = Object.keys(aws.functions).flatMap((name) => {
      const calls = aws.gateway.calls.filter(({ caller }) => caller === roleIdOf(name));
      // S3 answers 404 for a missing key only to a reader that may list.
      if (calls.some(({ action }) => action === 's3:GetObject'))
        calls.push({ action: 's3:ListBucket', resource: 'arn:aws:s3:::store' });
      // Every function has these for an EKS access role, for a pause, for a fight and for its own retries.
      const isCommon = ({ resource, session }) =>
        session ||
        /:::store\/(held|writes)\/|-timer$|-dead\.fifo$/.test(resource) ||
        resource.endsWith(`-${name}.fifo`);
      const idle = Map.groupBy(
        permissionsOf(name).filter((granted) => !isCommon(granted)),
        ({ action }) => action,
      )
        .entries()
        .filter(([, granted]) => !calls.some((call) => granted.some((each) => permits(each, call))));
      return Array.from(idle, ([action]) => `${name} ${action}`);
    });
    // Trivy makes these calls, with the login.
    const pulling = ['BatchGetImage', 'GetDownloadUrlForLayer', 'BatchImportUpstreamImage', 'CreateRepository'];
    // The checks against moto make these.
    const announcing = ['notify sns:Publish', 'notify securityhub:BatchImportFindings'];
    expect(unused.sort()).toEqual(
      [...pullers.flatMap((name) => pulling.map((action) => `${name} ecr:${action}`)), ...announcing].sort(),
    );
  },
  RUN_ALL_MS,
);
