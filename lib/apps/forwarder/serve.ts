import { Connection } from '../../clients/kube/connection.ts';
import { type EndpointOptions, findEndpoint } from '../../clients/kube/find-endpoint.ts';
import { Queues, regionalSqs } from '../../clients/queue/queues.ts';
import { jsonLog } from '../../clients/telemetry/json-log.ts';
import { serveProbes } from '../../core/informer/probes.ts';
import { TIMING } from '../../core/informer/timing.ts';
import { FEATURES } from '../registry/features.ts';
import { Forwarder } from './forwarder.ts';

export interface ForwardOptions extends EndpointOptions {
  readonly cluster: string;
  readonly queueUrlPrefix: string;
  readonly config?: string;
  readonly port: number;
  readonly address?: string;
  /** Milliseconds. */
  readonly resync?: number;
  readonly memoryLimit?: number;
}

const MIB = 2 ** 20;
/** What the process needs besides its caches, and the least that those get. */
const [PROCESS_MIB, MIN_CACHE_MIB] = [80, 2];

/** `ashore forward`: calls `interrupted` once it has started, and runs until that resolves. */
export async function serveForwarder(options: ForwardOptions, interrupted: () => Promise<unknown>): Promise<void> {
  const { cluster, queueUrlPrefix, config: settingsFile, resync: resyncMs = TIMING.resyncMs } = options;
  const log = jsonLog().with({ cluster });
  const connection = new Connection(await findEndpoint(options));
  const sqs = regionalSqs(queueUrlPrefix);
  const queues = new Queues(sqs, queueUrlPrefix);
  const forwarder = new Forwarder({
    cluster,
    connection,
    queues,
    log,
    features: FEATURES,
    settingsFile,
    timing: { resyncMs },
    maxCacheBytes: options.memoryLimit && Math.max(MIN_CACHE_MIB, options.memoryLimit - PROCESS_MIB) * MIB,
  });
  try {
    const server = await serveProbes(forwarder, options.port, options.address);
    void forwarder.healthy().then((isUp) => isUp && log.info('ashore is ready'));
    await interrupted();
    server.close().closeAllConnections();
  } finally {
    await forwarder.stop();
    connection.close();
    sqs.destroy();
  }
}
