import { LRUCache } from 'lru-cache';
import { remember } from '../../base/collections.ts';
import type { Endpoint } from '../kube/connection.ts';
import type { Queues } from '../queue/queues.ts';
import type { RelayClient, RelayedCluster } from '../relay/client.ts';
import type { Replies } from '../relay/replies.ts';

/** A process's clients for all clusters' relays. Their code is loaded only when one is needed. */
export class Relays {
  readonly #queues: Queues;
  readonly #replies = new Map<string, Replies>();
  readonly #clients = new LRUCache<string, RelayClient>({ max: 2000 });

  constructor(queues: Queues) {
    this.#queues = queues;
  }

  /** `version` changes whenever the cluster's key or senders do. */
  async clientFor(cluster: RelayedCluster, functionName: string, version = ''): Promise<RelayClient> {
    const [{ RelayClient }, { Replies }] = await Promise.all([
      import('../relay/client.ts'),
      import('../relay/replies.ts'),
    ]);
    const replies = remember(this.#replies, functionName, () => new Replies(this.#queues, functionName));
    return remember<string, RelayClient>(
      this.#clients,
      `${cluster.name} ${functionName} ${version}`,
      () => new RelayClient(cluster, replies, functionName),
    );
  }
}

/** The part of an endpoint that sends its requests through a relay, which has credentials of its own. */
export function throughRelay(client: () => Promise<RelayClient>): Pick<Endpoint, 'transport' | 'credentials'> {
  return {
    transport: async (request, timeoutMs) => (await client()).transport(request, timeoutMs),
    credentials: async () => ({}),
  };
}
