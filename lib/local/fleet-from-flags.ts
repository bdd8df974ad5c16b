import { readFile } from 'node:fs/promises';
import type { LocalOptions } from '../cli/local-options.ts';
import { messageOf } from '../errors.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { localFleet } from '../fleet/local.ts';
import { type FleetSettings, fleetSettingsSchema } from '../fleet/settings.ts';
import { Connection } from '../kube/connection.ts';
import { kubeconfigEndpoints } from '../kube/kubeconfig.ts';
import { checked } from '../queue/message.ts';
import { readDocument } from '../settings/document.ts';

export async function fleetFromFlags(options: LocalOptions): Promise<Fleet> {
  const endpoints = kubeconfigEndpoints(options.kubeconfig ?? process.env.KUBECONFIG, options.context ?? []);
  const file = await readFleetConfig(options.fleetConfig);
  const { hub = file.hub, listenerAddress = file.listenerAddress } = options;
  const settings = checked({ ...file, hub, listenerAddress }, fleetSettingsSchema);
  return localFleet(new Map(endpoints.entries().map(([name, endpoint]) => [name, new Connection(endpoint)])), settings);
}

async function readFleetConfig(file: string | undefined): Promise<FleetSettings> {
  try {
    return readDocument(file ? await readFile(file, 'utf8') : '', fleetSettingsSchema);
  } catch (cause) {
    throw new Error(`${file} is invalid: ${messageOf(cause)}`, { cause });
  }
}
