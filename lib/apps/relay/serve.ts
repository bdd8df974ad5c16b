import { readFile } from 'node:fs/promises';
import { kubernetesIdentity } from '../../clients/fleet/names.ts';
import { Connection } from '../../clients/kube/connection.ts';
import { type EndpointOptions, findEndpoint } from '../../clients/kube/find-endpoint.ts';
import { Queues, regionalSqs } from '../../clients/queue/queues.ts';
import { keyPair } from '../../clients/relay/seal.ts';
import { jsonLog } from '../../clients/telemetry/json-log.ts';
import { serveProbes } from '../../core/informer/probes.ts';
import { RELAY_USER_AGENT, Relay } from './relay.ts';

export interface ServeOptions extends EndpointOptions {
  readonly cluster: string;
  readonly queueUrlPrefix: string;
  readonly keyFile: string;
  /** Functions' names, by their roles' unique ids. */
  readonly function: ReadonlyMap<string, string>;
  readonly port: number;
  readonly address?: string;
}

/** `ashore relay`: calls `interrupted` once it has started, and runs until that resolves. */
export async function serveRelay(options: ServeOptions, interrupted: () => Promise<unknown>): Promise<void> {
  const { cluster, queueUrlPrefix, function: functions } = options;
  const keys = keyPair(await readFile(options.keyFile, 'utf8'));
  const connection = new Connection({ ...(await findEndpoint(options)), userAgent: RELAY_USER_AGENT });
  const sqs = regionalSqs(queueUrlPrefix);
  const relay = new Relay({
    ...{ cluster, keys, queues: new Queues(sqs, queueUrlPrefix), log: jsonLog().with({ cluster }) },
    accessFor(senderId) {
      const name = functions.get(senderId);
      return name === undefined ? undefined : { connection, headers: { 'impersonate-user': kubernetesIdentity(name) } };
    },
  });
  try {
    const server = await serveProbes(relay, options.port, options.address);
    await interrupted();
    server.close().closeAllConnections();
  } finally {
    await relay.stop();
    connection.close();
    sqs.destroy();
  }
}
