import { globSync, statSync, writeFileSync } from 'node:fs';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { PutParameterCommand } from '@aws-sdk/client-ssm';
import { beforeAll, expect, it } from 'vitest';
import { Forwarder } from '../../../../lib/apps/forwarder/forwarder.ts';
import { FEATURES } from '../../../../lib/apps/registry/features.ts';
import { Relay } from '../../../../lib/apps/relay/relay.ts';
import { entrySchema } from '../../../../lib/clients/fleet/entry.ts';
import { entryName } from '../../../../lib/clients/fleet/parameters.ts';
import { ssmPauses } from '../../../../lib/clients/fleet/ssm-pauses.ts';
import { requestFor } from '../../../../lib/clients/queue/queue-spec.ts';
import { deadLetterQueue, TIMER_DEAD_LETTER_QUEUE } from '../../../../lib/clients/queue/queues.ts';
import { requestQueue } from '../../../../lib/clients/relay/protocol.ts';
import { createQueue } from '../../../../lib/clients/relay/queues.ts';
import { keyPair } from '../../../../lib/clients/relay/seal.ts';
import { cleanupQueue } from '../../../../lib/core/controller/cleanup-queue.ts';
import { readHealth } from '../../../../lib/core/controller/health.ts';
import { syncIndexQueue } from '../../../../lib/core/controller/index-queue.ts';
import { RELAY_HEALTH, recordRelayHealth } from '../../../../lib/core/controller/relay-health.ts';
import { readManifest } from '../../../../lib/core/history/manifest.ts';
import { SECRET, startReceiver, TOKEN } from '../../../features/notifications/fixtures.ts';
import { CLEAN, idsIn, scansIn, scansOf } from '../../../features/scans/fixtures.ts';
import { SAMPLE_ADVISORIES, writeAdvisoryDatabase } from '../../../rig/advisories.ts';
import { ashore, only, reconcileOnce, tempFile } from '../../../rig/ashore.ts';
import { startCluster } from '../../../rig/cluster.ts';
import { connect } from '../../../rig/control-plane.ts';
import { runningPod } from '../../../rig/objects.ts';
import { onStop, tempDir } from '../../../rig/processes.ts';
import { startRegistry } from '../../../rig/registry.ts';
import { ashoreJson, NEW_ADVISORY } from './fixtures.ts';
import { startStage } from './stage.ts';

let east, mirror, image, stage;
const command = (...args) => ashoreJson([...args, ...stage.flags]);

beforeAll(async () => {
  const registry = await startRegistry();
  [east, mirror] = await Promise.all([startCluster({ name: 'east' }), startRegistry()]);
  const TRIVY_DB_REPOSITORY = await mirror.pushDatabase(writeAdvisoryDatabase());
  stage = await startStage(east, {
    TRIVY_DB_REPOSITORY,
    TRIVY_CACHE_DIR: writeAdvisoryDatabase(),
    TRIVY_SKIP_DB_UPDATE: '',
  });

  image = await registry.push('shop/api', CLEAN);
  await east.configure(scansIn('shop'));
  await east.apply(runningPod('shop', 'api', { app: image }));
  // Deployed functions refuse a registry on loopback, so a local run makes the first scan, into the stage's bucket.
  await reconcileOnce([east], { runtime: { store: stage.runtime.store } });
  registry.isUp = false;

  const { queues, log } = stage.runtime;
  const forwarder = new Forwarder({ cluster: 'east', connection: connect(east), queues, log, features: FEATURES });
  onStop(() => forwarder.stop());
  await forwarder.healthy();
});

it('shows the fleet, and examines a cluster from inside the function as each identity', async () => {
  expect(await command('status')).toMatchObject({
    code: 0,
    clusters: [{ cluster: 'east', silent: false, features: { scans: { state: 'active' }, audits: { state: 'off' } } }],
    queues: expect.arrayContaining([{ function: 'scan-image', waiting: 0, inFlight: 0, delayed: 0, deadLetters: 0 }]),
  });

  // The function's own credentials are an administrator's, and no chart has granted the others anything.
  const { code, stack, clusters } = await command('doctor');
  expect(code).toBe(1);
  expect(stack).toMatchObject({
    name: 'ashore-test',
    checks: [{ topic: 'concurrency', result: 'warn', message: expect.stringMatching(/160 invocations .* allows 10 /) }],
  });
  expect(clusters[0].checks.map(({ result, message }) => `${result} ${message}`)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^ok Kubernetes v.* answers the cleanup function/),
      expect.stringMatching(/^ok the last heartbeat/),
      expect.stringMatching(/^fail reconcile-scans may not .* pods/),
      expect.stringMatching(/^fail forwarder may not .* pods/),
    ]),
  );
});

it('rescans with a database that replaces one still taken for fresh', async () => {
  await mirror.pushDatabase(writeAdvisoryDatabase([...SAMPLE_ADVISORIES, NEW_ADVISORY]));

  expect(await command('rescan', '--all')).toMatchObject({ code: 0, clusters: [{ state: 'done', updated: 1 }] });
  expect(idsIn((await scansOf(east, 'shop'))['pod-api-app'])).toEqual([NEW_ADVISORY.id]);
});

it("applies waivers to the stage, and exports its findings under the stack's account", async () => {
  const shown = async () => idsIn((await scansOf(east, 'shop'))['pod-api-app']);
  await east.configure(only({ scans: { namespaces: { include: ['shop'] } }, waivers: {} }));
  await mirror.pushDatabase(writeAdvisoryDatabase([...SAMPLE_ADVISORIES, NEW_ADVISORY]));
  await command('rescan', '--all');
  const file = tempFile('.trivyignore', `${NEW_ADVISORY.id} not reachable`);
  expect(await command('waivers', 'apply', file, '--dry-run')).toMatchObject({
    code: 0,
    hidden: [{ id: NEW_ADVISORY.id }],
  });
  expect(await shown()).toEqual([NEW_ADVISORY.id]);

  expect(await command('waivers', 'apply', file)).toMatchObject({ code: 0, isChanged: true });
  await expect.poll(shown).toBeUndefined();
  expect(await command('waivers', 'list')).toMatchObject({ waivers: [{ reason: 'not reachable', matches: 1 }] });
  const { stdout } = await ashore(['find', NEW_ADVISORY.id, '--format=asff', ...stage.flags]);
  expect(JSON.parse(stdout).Findings).toMatchObject([{ AwsAccountId: '123456789012', RecordState: 'ARCHIVED' }]);

  await command('waivers', 'apply', '/dev/null');
  await expect.poll(shown).toEqual([NEW_ADVISORY.id]);
  await east.configure(scansIn('shop'));
});

it('pauses through Parameter Store, and resumes through the function', async () => {
  const reason = 'rule {{ broke }}';
  expect(await command('pause', '--cluster', 'east', '--reason', reason)).toMatchObject({ code: 0 });
  await expect.poll(() => stage.runtime.fleet.pauses()).toMatchObject([{ cluster: 'east', reason }]);
  const writes = east.writes();

  await east.apply(runningPod('shop', 'second', { app: image }));
  await expect.poll(() => stage.runtime.metrics.total('KeysHeld')).toBeGreaterThan(0);
  expect(await command('rescan', '--all')).toMatchObject({ code: 1, clusters: [{ state: 'paused' }] });
  expect(east.writes()).toEqual(writes);

  expect(await command('resume', '--cluster', 'east')).toMatchObject({ code: 0, resumed: [{ reason }] });
  await expect.poll(async () => idsIn((await scansOf(east, 'shop'))['pod-second-app'])).toEqual([NEW_ADVISORY.id]);
});

it('loses no pause when many are made at once, and obeys one made in the console', async () => {
  const pauses = ssmPauses(stage.ssm, '/ashore/other');
  await Promise.all(Array.from({ length: 25 }, (_, at) => pauses.put({ cluster: `c${at}`, reason: 'x'.repeat(500) })));
  await stage.ssm.send(
    new PutParameterCommand({ Name: '/ashore/other/pauses/_all/scans', Value: 'stop', Type: 'String' }),
  );

  const listed = await pauses.list();
  expect(listed).toHaveLength(26);
  expect(listed).toContainEqual({ cluster: undefined, feature: 'scans', reason: 'stop' });
});

it('redrives what was given up on, and never what its sender had no right to send', async () => {
  await stage.register('west', 'AROAWEST');
  const { queues, metrics } = stage.runtime;
  const key = { namespace: 'shop', group: '', kind: 'Pod', name: 'api' };
  const message = (cluster) => ({ version: 1, cluster, keys: [key], attempt: 9 });
  const moved = (queueName, body, more = {}) =>
    stage.sqs.send(
      new SendMessageCommand({ QueueUrl: queues.url(queueName), MessageBody: JSON.stringify(body), ...more }),
    );

  await queues.deadLetter('reconcile-scans', 'g', JSON.stringify(message('east')), {
    reason: 'RetriesExhausted',
    cause: 'the cluster was down',
  });
  await queues.send([{ queue: 'reconcile-scans', group: 'west', message: message('west'), deduplicationId: 'a' }]);
  // As SQS leaves them after five crashes: no function has checked the sender, or added a cause.
  await moved(deadLetterQueue('reconcile-scans'), message('west'), {
    MessageGroupId: 'w',
    MessageDeduplicationId: 'b',
  });
  const timer = {
    version: 1,
    dueAt: 0,
    deduplicationId: 'c',
    queue: 'reconcile-scans',
    group: 'g',
    message: message('east'),
  };
  await moved(TIMER_DEAD_LETTER_QUEUE, timer);
  await expect.poll(() => metrics.total('DeadLetters')).toBe(1);

  const causes = async () =>
    (await command('dead-letters', 'list')).deadLetters.map(({ cluster, cause }) => `${cluster}: ${cause}`).sort();
  expect(await causes()).toEqual([
    expect.stringMatching(/^east: SQS gave up/),
    'east: the cluster was down',
    expect.stringMatching(/^west: SQS gave up/),
    expect.stringMatching(/^west: sender 0+ may not speak for cluster west/),
  ]);

  const reconciled = metrics.total('KeysReconciled');
  expect(await command('dead-letters', 'redrive')).toMatchObject({
    code: 1,
    redriven: [{ cluster: 'east' }, { cluster: 'east' }],
    kept: [{ cluster: 'west' }, { cluster: 'west' }],
  });
  await expect.poll(() => metrics.total('KeysReconciled')).toBeGreaterThan(reconciled);
  expect(await command('dead-letters', 'discard', '--cluster', 'west')).toMatchObject({
    code: 0,
    discarded: { length: 2 },
  });
  expect(await causes()).toEqual([]);
});

it('answers from the index in S3, and fetches each file once', async () => {
  const { runtime, flags } = stage;
  await east.configure(only({ scans: { namespaces: { include: ['shop'] } }, index: {} }));
  await expect
    .poll(async () => {
      await runtime.queues.enqueue([requestFor(syncIndexQueue, 'east', {})]);
      return (await readManifest(runtime.store, 'east'))?.readAt;
    })
    .toBeDefined();
  const XDG_CACHE_HOME = tempDir();
  const run = (...args) => ashore([...args, '--cluster=east', '--format=csv', ...flags], { XDG_CACHE_HOME });
  const query = () => run('sql', "SELECT workload, state FROM containers WHERE workload = 'api'");
  const copies = () => globSync(`${XDG_CACHE_HOME}/**/*.parquet`).map((file) => [file, statSync(file).mtimeMs]);

  expect(await query()).toMatchObject({ code: 0, stdout: 'workload,state\napi,scanned\n' });
  const first = copies();
  expect([(await query()).code, first.length, copies()]).toEqual([0, 2, first]);
  writeFileSync(first[0][0], 'damaged');
  expect(await run('find', 'shop/api')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('From the index, as of: east'),
  });

  const receiver = await startReceiver();
  const notifications = [{ name: 'chat', webhook: { url: receiver.url, secret: SECRET } }];
  const settings = tempFile('fleet.yaml', JSON.stringify({ feeds: { kev: 'off', epss: 'off' }, notifications }));
  expect((await ashore(['cluster', 'settings', settings, ...flags])).code).toBe(0);
  const { stdout } = await ashore(['cluster', 'settings', ...flags]);
  expect([stdout.match(/\(hidden\)/g).length, stdout.includes(TOKEN), stdout.includes('whsec')]).toEqual([
    2,
    false,
    false,
  ]);
  const withSecret = stdout.replace('secret: (hidden)', `secret: ${SECRET}`);
  expect((await ashore(['cluster', 'settings', tempFile('fleet.yaml', withSecret), ...flags])).stderr).toContain(
    'has (hidden) in',
  );
  // The function keeps the settings for 30 s.
  await expect.poll(async () => (await ashore(['notify', 'test', 'chat', ...flags])).code, { interval: 3000 }).toBe(0);
  expect(receiver.events()).toMatchObject([{ type: 'dev.ashore.test' }]);
});

it('shows a dead relay in doctor at once and in status after a cleanup, and forgets it after a switch', async () => {
  const { runtime, parameters } = stage;
  const [keys, entry] = [keyPair(), await parameters.read(entryName('east'), entrySchema)];
  await parameters.write(entryName('far'), { ...entry, relay: { publicKey: keys.publicKey } });
  await createQueue(runtime.queues, requestQueue('far'));
  const access = { connection: connect(east) };
  const relay = new Relay({ ...runtime, cluster: 'far', keys, accessFor: () => access });
  const reach = async () =>
    (await command('doctor', '--cluster=far')).clusters[0].checks.find(({ topic }) => topic === 'reachability');
  const relayProblems = async () =>
    (await command('status', '--cluster=far')).problems.filter((problem) => problem.includes('relay'));
  expect(await reach()).toMatchObject({ result: 'ok', message: expect.stringContaining('through its relay') });

  await relay.stop();
  expect(await reach()).toMatchObject({
    result: 'fail',
    message: expect.stringContaining('its relay does not answer'),
    fix: expect.stringContaining('logs deploy/ashore-relay'),
  });
  await runtime.queues.enqueue([requestFor(cleanupQueue, 'far', { type: 'cleanup' })]);
  await expect.poll(relayProblems).toEqual([expect.stringMatching(/^far: .*does not answer.*deploy\/ashore-relay/)]);

  await recordRelayHealth({ runtime, member: { ...(await runtime.fleet.member('east')), name: 'far' } });
  expect(await readHealth(runtime.store, 'far', RELAY_HEALTH)).toMatchObject({ problems: [] });
});
