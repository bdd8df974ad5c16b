import type { SSMClient } from '@aws-sdk/client-ssm';
import { LRUCache } from 'lru-cache';
import { remember } from '../../base/collections.ts';
import { hashOf } from '../../base/hash.ts';
import { Connection, type Endpoint } from '../kube/connection.ts';
import { CLUSTER_NAME, type Entry, entrySchema, isSenderOf } from './entry.ts';
import type { Fleet, MemberCluster } from './fleet.ts';
import { endpointOf } from './identity.ts';
import { entryName, Parameters, SETTINGS_NAME } from './parameters.ts';
import { type Relays, throughRelay } from './relayed.ts';
import type { FleetSettings } from './settings.ts';

/** Parameter Store allows an account 40 reads a second, and every warm function reads each cluster that it meets. */
const ENTRY_TTL_MS = 5 * 60_000;
const SECOND_LOOK_MS = 3000;
const SETTINGS_TTL_MS = 30_000;
const MAX_CLUSTERS = 2000;

/** The fleet registry in Parameter Store: `PATH/settings`, `PATH/clusters/NAME` and `PATH/credentials/FUNCTION/NAME`. */
export function ssmFleet(client: SSMClient, path: string, functionRoleIds: readonly string[], relays?: Relays): Fleet {
  const parameters = new Parameters(client, path);
  // The caches use the wall clock, which keeps running while Lambda has frozen the function.
  const shortLived = { max: 1, ttl: SETTINGS_TTL_MS, perf: Date };
  const names = new LRUCache<string, string[]>({ ...shortLived, fetchMethod: () => parameters.clusters() });
  const settings = new LRUCache<string, FleetSettings>({
    ...shortLived,
    async fetchMethod(name) {
      // Most functions never read them, and the schema is slow to build.
      const { fleetSettingsSchema } = await import('./settings.ts');
      return (await parameters.read(name, fleetSettingsSchema)) ?? fleetSettingsSchema.parse({});
    },
  });
  // A missing entry is never cached, because a new cluster's first messages arrive seconds after its entry is written.
  const entries = new LRUCache<string, Entry>({
    max: MAX_CLUSTERS,
    ttl: ENTRY_TTL_MS,
    perf: Date,
    fetchMethod: (name, stale) =>
      parameters.read(entryName(name), entrySchema).catch((error: unknown) => {
        if (stale && error instanceof Error && error.name === 'ThrottlingException') return stale;
        throw error;
      }),
  });
  // Keyed by content, so that sockets and credentials outlast an entry that is read again unchanged.
  const connections = new LRUCache<string, Connection>({ max: MAX_CLUSTERS });

  function memberOf(name: string, entry: Entry): MemberCluster {
    const { relay, server } = entry;
    const relayOf =
      relay &&
      relays &&
      ((functionName: string) =>
        relays.clientFor({ ...relay, name, isSender: (id) => isSenderOf(entry, id) }, functionName, hashOf(entry)));
    const endpoint = (functionName: string): Endpoint =>
      relayOf
        ? { server, ...throughRelay(() => relayOf(functionName)) }
        : endpointOf(name, entry, functionName, parameters);
    return {
      name,
      pingRelay: relayOf && (async (functionName) => (await relayOf(functionName)).ping()),
      allowsCustomPolicies: entry.allowCustomPolicies,
      async acceptsSender(senderId) {
        // For a role, SenderId is its unique id, a colon and a session name that the sender chooses.
        const [id = ''] = senderId.split(':');
        if (isSenderOf(entry, id) || functionRoleIds.includes(id)) return true;
        // The cluster may have been removed and added again, so read its entry once more. The interval limits how many
        // reads a false sender can cause.
        const forceRefresh = ENTRY_TTL_MS - entries.getRemainingTTL(name) > SECOND_LOOK_MS;
        return id === (await entries.fetch(name, { forceRefresh }))?.senderRoleId;
      },
      connect: (functionName) =>
        remember<string, Connection>(
          connections,
          hashOf([name, functionName, entry]),
          () => new Connection(endpoint(functionName)),
        ),
    };
  }

  return {
    names: () => names.forceFetch(''),
    settings: () => settings.forceFetch(SETTINGS_NAME),
    async member(name) {
      const entry = CLUSTER_NAME.test(name) ? await entries.fetch(name) : undefined;
      return entry && memberOf(name, entry);
    },
  };
}
