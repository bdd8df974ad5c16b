import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { Relays, throughRelay } from '../../lib/clients/fleet/relayed.ts';
import { Kube } from '../../lib/clients/kube/client.ts';
import { Connection } from '../../lib/clients/kube/connection.ts';
import { PODS } from '../../lib/clients/kube/resources.ts';
import { Queues, sqsClient } from '../../lib/clients/queue/queues.ts';
import { requestQueue } from '../../lib/clients/relay/protocol.ts';
import { createQueue } from '../../lib/clients/relay/queues.ts';
import { keyPair, pemOf } from '../../lib/clients/relay/seal.ts';
import { InMemoryMetrics } from '../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { startPod } from '../deploy/artifacts.ts';
import { startGateway } from '../deploy/gateway.ts';
import { tempFile } from '../rig/ashore.ts';
import { applyChart } from './chart.ts';
import { median, peakRssMiB } from './measure.ts';
import { range } from './population.ts';
import { secondsToConverge, secondsToWrite } from './scans.ts';

const [FUNCTION, ROLE_ID, ROUNDS, LISTS_AT_ONCE] = ['reconcile-scans', 'AROABENCH', 5, 4];

/** The chart's relay, while a function lists every pod and writes every scan through it. */
async function relayPeak(cluster, bundleDir: string) {
  const [sqs, keys] = [await startEmbeddedSqs(), keyPair()];
  // It tells the relay who sent each message.
  const { endpoint } = await startGateway({}, sqs.endpoint);
  const queueUrlPrefix = sqs.urlPrefix.replace(sqs.endpoint, endpoint);
  const credentials = { accessKeyId: ROLE_ID, secretAccessKey: 'test' };
  const queues = new Queues(sqsClient({ endpoint, credentials }), queueUrlPrefix);
  await createQueue(queues, requestQueue(cluster.name));
  const deployment = await applyChart(cluster, 'ashore-relay', {
    queueUrlPrefix,
    relay: { publicKey: keys.publicKey, functions: { [FUNCTION]: ROLE_ID } },
  });
  const relay = await startPod(cluster, deployment, bundleDir, {
    env: { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: 'relay', AWS_SECRET_ACCESS_KEY: 'test' },
    args: [`--key-file=${tempFile('key.pem', pemOf(keys))}`],
  });
  await relay.until(() => relay.output().includes('the relay is ready'));

  const relays = new Relays(queues);
  const client = () =>
    relays.clientFor({ name: cluster.name, publicKey: keys.publicKey, isSender: () => true }, FUNCTION);
  const kube = new Kube(new Connection({ server: cluster.server, ...throughRelay(client) }), {
    readOnly: false,
    log: createLog(() => undefined),
    metrics: new InMemoryMetrics(),
  });
  for (const _ of range(0, 3)) {
    await Promise.all(range(0, LISTS_AT_ONCE).map(() => kube.page(PODS, { limit: 1000 })));
    await secondsToWrite(cluster, kube);
  }
  const rssMiB = peakRssMiB(relay.pid());
  await relay.stop();
  await sqs.stop();
  return rssMiB;
}

export async function relayCosts(cluster, stateDir: string, pods: number, bundleDir: string) {
  const [direct, relayed] = [[], []];
  for (const _ of range(0, ROUNDS)) {
    direct.push(await secondsToConverge(cluster, stateDir, pods));
    relayed.push(await secondsToConverge(cluster, stateDir, pods, true));
  }
  return {
    relayVsDirect: median(direct) / median(relayed),
    relaySeconds: { direct: median(direct), relayed: median(relayed) },
    relayPeakRssMiB: await relayPeak(cluster, bundleDir),
  };
}
