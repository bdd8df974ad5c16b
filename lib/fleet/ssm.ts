import {
  GetParameterCommand,
  ParameterNotFound,
  paginateGetParametersByPath,
  type SSMClient,
} from '@aws-sdk/client-ssm';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { Connection } from '../kube/connection.ts';
import { readDocument } from '../settings/document.ts';
import type { Fleet, Member } from './fleet.ts';
import { type FleetSettings, fleetSettingsSchema } from './settings.ts';

const entrySchema = z.object({
  version: z.literal(1),
  server: z.url({ protocol: /^https$/ }),
  ca: z.string(),
  token: z.string(),
  /** The unique id of the IAM role that this cluster's forwarder sends under. */
  senderRoleId: z.string(),
  allowCustomPolicies: z.boolean().default(false),
});

const CACHE_MS = 30_000;

/** The fleet registry in Parameter Store: `PATH/settings` and `PATH/clusters/NAME`. */
export function ssmFleet(client: SSMClient, path: string, functionRoleIds: readonly string[]): Fleet {
  async function read(Name: string): Promise<string | undefined> {
    try {
      return (await client.send(new GetParameterCommand({ Name, WithDecryption: true }))).Parameter?.Value;
    } catch (error) {
      if (error instanceof ParameterNotFound) return undefined;
      throw error;
    }
  }

  async function readMember(name: string): Promise<Member | undefined> {
    const text = /^[\w.-]+$/.test(name) ? await read(`${path}/clusters/${name}`) : undefined;
    if (text === undefined) return undefined;
    const { server, ca, token, senderRoleId, allowCustomPolicies } = readDocument(text, entrySchema);
    const connection = new Connection({
      server,
      ca,
      credentials: async () => ({ headers: { authorization: `Bearer ${token}` } }),
    });
    return {
      name,
      allowsCustomPolicies: allowCustomPolicies,
      // For a role, SenderId is its unique id, a colon and a session name that the sender chooses.
      acceptsSender: (senderId) => [senderRoleId, ...functionRoleIds].includes(senderId.split(':')[0] ?? ''),
      connect: () => connection,
    };
  }

  const members = new LRUCache<string, Member>({ max: 1000, ttl: CACHE_MS, fetchMethod: readMember });
  const settings = new LRUCache<string, FleetSettings>({
    max: 1,
    ttl: CACHE_MS,
    fetchMethod: async (name) => readDocument((await read(name)) ?? '', fleetSettingsSchema),
  });

  return {
    member: (name) => members.fetch(name),
    settings: () => settings.forceFetch(`${path}/settings`),
    async names() {
      const Path = `${path}/clusters/`;
      const pages = await Array.fromAsync(paginateGetParametersByPath({ client }, { Path }));
      return pages.flatMap(({ Parameters = [] }) => Parameters.flatMap(({ Name }) => Name?.slice(Path.length) ?? []));
    },
  };
}
