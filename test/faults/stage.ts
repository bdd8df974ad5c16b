import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Forwarder } from '../../lib/apps/forwarder/forwarder.ts';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { withRelays } from '../../lib/apps/host/relayed-fleet.ts';
import { FEATURES } from '../../lib/apps/registry/features.ts';
import { remember, uniqueBy } from '../../lib/base/collections.ts';
import { fleetSettingsSchema } from '../../lib/clients/fleet/settings.ts';
import { Connection } from '../../lib/clients/kube/connection.ts';
import { sqsClient } from '../../lib/clients/queue/queues.ts';
import { folderBucket } from '../../lib/clients/store/folder.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { InMemoryMetrics } from '../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { TIMER_HORIZON_SECONDS } from '../../lib/core/controller/runtime.ts';
import { startListener } from '../features/watchers/fixtures.ts';
import { writeAdvisoryDatabase } from '../rig/advisories.ts';
import { ourCrds, startCluster } from '../rig/cluster.ts';
import { onStop, tempDir } from '../rig/processes.ts';
import { startProxy } from '../rig/proxy.ts';
import { startRegistry } from '../rig/registry.ts';
import { startSqsProxy } from '../rig/sqs-proxy.ts';
import { Events } from './events.ts';
import { Functions, UndelayedQueues } from './functions.ts';
import { RecordedTrivy } from './recorded-trivy.ts';
import { State } from './state.ts';
import { auditWorld } from './worlds/audits.ts';
import { exceptionWorld } from './worlds/exceptions.ts';
import { labelWorld } from './worlds/label-rules.ts';
import { reportWorld } from './worlds/reports.ts';
import { scanWorld } from './worlds/scans.ts';
import { waiverWorld } from './worlds/waivers.ts';
import { watcherWorld } from './worlds/watchers.ts';

/** Names the sender of a request to the proxy. */
export const CALLER = 'x-caller';
const LOG_LINES_KEPT = 30;

export type Stage = Awaited<ReturnType<typeof startStage>>;

/**
 * Every feature on one real control plane, with a proxy before the API server and another before SQS.
 * With `relay`, the functions' requests pass a relay before they reach that proxy.
 */
export async function startStage({ relay = !!process.env.THROUGH_RELAY } = {}) {
  const [registry, listener, sqs] = await Promise.all([startRegistry(), startListener(), startEmbeddedSqs()]);
  onStop(sqs.stop);
  const worlds = [
    await scanWorld(registry),
    auditWorld,
    watcherWorld(listener),
    labelWorld,
    exceptionWorld,
    await reportWorld(registry),
    await waiverWorld(registry),
  ];
  const crds = [...(await ourCrds()), ...worlds.flatMap((world) => world.crds)];
  const auditFile = join(tempDir(), 'audit.log');
  const cluster = await startCluster({ crds, apiServerFlags: [`--audit-log-path=${auditFile}`] });
  const [proxy, sqsProxy] = await Promise.all([startProxy(cluster), startSqsProxy(sqs)]);
  const resources = uniqueBy(
    worlds.flatMap((world) => world.resources),
    ({ group, kind }) => `${kind}.${group}`,
  );

  const recentLog: string[] = [];
  const log = createLog((level, message, fields) => {
    const line = `${level} ${message} ${JSON.stringify(fields)}`;
    if (recentLog.push(line) > LOG_LINES_KEPT) recentLog.shift();
    if (process.env.SHOW_LOGS) console.log(line);
  });
  const connections = new Map<string, Connection>();
  onStop(() => [...connections.values()].map((connection) => connection.close()));
  function connect(caller: string) {
    const headers = { authorization: `Bearer ${cluster.token}`, [CALLER]: caller };
    const endpoint = { server: proxy.server, ca: proxy.ca, credentials: async () => ({ headers }) };
    return remember(connections, caller, () => new Connection(endpoint, 60_000));
  }

  const direct = { names: async () => [cluster.name], member: async (name) => ({ name, connect }) };
  const relayed = relay ? await withRelays(direct, sqs.queues, log) : undefined;
  onStop(() => relayed?.relays.get(cluster.name).stop());
  const reach = (await (relayed?.fleet ?? direct).member(cluster.name)).connect;

  const client = sqsClient({ endpoint: sqsProxy.endpoint, useQueueUrlAsEndpoint: false, maxAttempts: 1 });
  const stateDir = tempDir();
  const runtime = {
    host: 'local',
    features: FEATURES,
    queues: new UndelayedQueues(client, sqs.urlPrefix),
    store: new Store(folderBucket(stateDir)),
    trivy: new RecordedTrivy(process.env, writeAdvisoryDatabase()),
    log,
    metrics: new InMemoryMetrics(),
    dryRun: false,
    // More than in production, since a fault here may fail each of a function's requests in turn.
    retryDelaysSeconds: Array(100).fill(1),
    timerHorizonSeconds: TIMER_HORIZON_SECONDS,
  };
  const fleetSettings = fleetSettingsSchema.parse({
    allowedRegistries: [registry.host],
    listenerAddress: listener.address,
    feeds: { kev: 'off', epss: 'off' },
  });
  // The index writes nothing to a cluster. Its own tests kill it at each write.
  let settings = { index: { mode: 'off' } };
  let auditOffset = 0;
  let killForwarder = async () => {};
  onStop(() => killForwarder());

  const stage = {
    worlds,
    crds,
    cluster,
    proxy,
    sqsProxy,
    relay: relayed?.relays.get(cluster.name),
    listener,
    recentLog,
    events: new Events({
      cluster,
      listener,
      queues: new UndelayedQueues(sqs.client, sqs.urlPrefix, runtime.queues.used),
    }),
    stateDir,
    store: runtime.store,
    functions: new Functions({ sqs, runtime, cluster: cluster.name, fleetSettings, connect: reach }),
    forwarder: undefined as Forwarder | undefined,
    state: () => State.read(cluster, resources),

    /** Replaces these sections of the settings, and keeps the others. */
    configure(sections = {}, comment = '') {
      settings = { ...settings, ...sections };
      return cluster.configure(`${JSON.stringify(settings)} ${comment}`);
    },

    /** Whatever it had not sent is lost. */
    killForwarder: () => killForwarder(),

    async restartForwarder() {
      await killForwarder();
      let isDead = false;
      const forwarder = new Forwarder({
        cluster: cluster.name,
        connection: connect('forwarder'),
        queues: { send: async (envelopes) => isDead || runtime.queues.send(envelopes) },
        features: FEATURES,
        log,
        timing: { windowMs: 10, replicaWindowMs: 30, firstBackoffMs: 20 },
      });
      stage.forwarder = forwarder;
      killForwarder = async () => {
        [isDead, stage.forwarder] = [true, undefined];
        await forwarder.stop();
      };
      await forwarder.settled();
    },

    /** The product's writes since the last call, from the API server's audit log. */
    async takeWrites() {
      const added = await buffer(createReadStream(auditFile, { start: auditOffset }));
      const whole = added.subarray(0, added.lastIndexOf('\n') + 1);
      auditOffset += whole.length;
      return whole
        .toString()
        .split('\n')
        .filter((line) => /"verb":"(create|update|patch|delete)/.test(line))
        .map((line) => JSON.parse(line))
        .map(({ verb, objectRef: { resource, apiGroup, namespace, name }, responseStatus }) => {
          const { kind = resource } =
            resources.find((it) => it.plural === resource && it.group === (apiGroup ?? '')) ?? {};
          const id = `${[kind, apiGroup].filter(Boolean).join('.')} ${[namespace, name].filter(Boolean).join('/')}`;
          return { verb, id, hasLanded: responseStatus.code < 300 };
        });
    },
  };
  return stage;
}
