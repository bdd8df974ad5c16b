import { remember } from '../../base/collections.ts';
import { type Fleet, type MemberCluster, requireMember } from '../../clients/fleet/fleet.ts';
import { Relays, throughRelay } from '../../clients/fleet/relayed.ts';
import type { Connection } from '../../clients/kube/connection.ts';
import type { Queues } from '../../clients/queue/queues.ts';
import type { RelayClient } from '../../clients/relay/client.ts';
import { requestQueue } from '../../clients/relay/protocol.ts';
import { createQueue } from '../../clients/relay/queues.ts';
import { keyPair } from '../../clients/relay/seal.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import { type Access, RELAY_USER_AGENT, Relay } from '../relay/relay.ts';

/** These run inside a cluster, and need no relay. */
const PODS = ['forwarder', 'webhook'];

export interface RelayedFleet {
  readonly fleet: Fleet;
  /** By cluster. */
  readonly relays: ReadonlyMap<string, Relay>;
}

/** The same fleet, with a relay for each cluster in this process. They act as the kubeconfig's user, as the functions do. */
export async function withRelays(direct: Fleet, queues: Queues, log: Log): Promise<RelayedFleet> {
  const [clients, relays, members] = [new Relays(queues), new Map<string, Relay>(), new Map<string, MemberCluster>()];
  for (const name of await direct.names()) {
    const member = await requireMember(direct, name);
    const [keys, inward, outward] = [keyPair(), new Map<Connection, Connection>(), new Map<string, Connection>()];
    function accessFor(_senderId: string, caller: string): Access {
      const own = member.connect(caller);
      return { connection: remember(inward, own, () => own.with({ userAgent: RELAY_USER_AGENT })) };
    }
    await createQueue(queues, requestQueue(name));
    relays.set(name, new Relay({ cluster: name, queues, keys, log: log.with({ cluster: name }), accessFor }));

    const clientOf = (caller: string): Promise<RelayClient> =>
      clients.clientFor({ name, publicKey: keys.publicKey, isSender: () => true }, caller);
    members.set(name, {
      ...member,
      pingRelay: async (caller) => (await clientOf(caller)).ping(),
      connect: (caller) =>
        PODS.includes(caller)
          ? member.connect(caller)
          : remember(outward, caller, () => member.connect(caller).with(throughRelay(() => clientOf(caller)))),
    });
  }
  return { fleet: { ...direct, member: async (name) => members.get(name) }, relays };
}
