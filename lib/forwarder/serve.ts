import { FEATURES } from '../features.ts';
import { Connection, type Endpoint } from '../kube/connection.ts';
import { inClusterEndpoint } from '../kube/in-cluster.ts';
import { Queues, sqsClient } from '../queue/queues.ts';
import { jsonLog } from '../telemetry/json-log.ts';
import { Forwarder } from './forwarder.ts';
import { serveProbes } from './probes.ts';
import { TIMING } from './timing.ts';

export interface ForwardOptions {
  readonly cluster: string;
  readonly queueUrlPrefix: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly serviceAccountDir?: string;
  readonly config?: string;
  readonly port: number;
  readonly address?: string;
  /** Milliseconds. */
  readonly resync?: number;
}

/** `ashore forward`: runs until `stopped` resolves. */
export async function serveForwarder(options: ForwardOptions, stopped: Promise<unknown>): Promise<void> {
  const { cluster, queueUrlPrefix, config: settingsFile, resync: resyncMs = TIMING.resyncMs } = options;
  const log = jsonLog().with({ cluster });
  const connection = new Connection(await findEndpoint(options));
  const region = /^https:\/\/sqs\.([a-z0-9-]+)\./.exec(queueUrlPrefix)?.[1];
  const sqs = sqsClient(region ? { region } : {});
  const queues = new Queues(sqs, queueUrlPrefix);
  const forwarder = new Forwarder({
    cluster,
    connection,
    queues,
    log,
    features: FEATURES,
    settingsFile,
    timing: { resyncMs },
  });
  try {
    const server = await serveProbes(forwarder, options.port, options.address);
    void forwarder.healthy().then((isUp) => isUp && log.info('ashore is ready'));
    await stopped;
    server.close().closeAllConnections();
  } finally {
    await forwarder.stop();
    connection.close();
    sqs.destroy();
  }
}

async function findEndpoint({ kubeconfig, context, serviceAccountDir }: ForwardOptions): Promise<Endpoint> {
  const paths = kubeconfig ?? process.env.KUBECONFIG;
  const inCluster = paths || context ? undefined : inClusterEndpoint(process.env, serviceAccountDir);
  if (inCluster) return inCluster;
  // Loaded only here, so that a forwarder in a pod does not pay its memory.
  const { kubeconfigEndpoints } = await import('../kube/kubeconfig.ts');
  const [endpoint] = kubeconfigEndpoints(paths, context ? [context] : []).values();
  return endpoint as Endpoint;
}
