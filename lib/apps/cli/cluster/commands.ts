import Table from 'cli-table3';
import pLimit from 'p-limit';
import { stringify } from 'yaml';
import { messageOf } from '../../../base/errors.ts';
import { printable } from '../../../base/text.ts';
import { entrySchema } from '../../../clients/fleet/entry.ts';
import { entryName, SETTINGS_NAME } from '../../../clients/fleet/parameters.ts';
import { fleetSettingsSchema, isFeedFile } from '../../../clients/fleet/settings.ts';
import { readHeartbeat } from '../../../core/controller/heartbeat.ts';
import { checkConcurrency } from '../../backend/concurrency.ts';
import { type AddOptions, addCluster } from './add.ts';
import { type RemoveOptions, removeCluster } from './remove.ts';
import { type JoinRequest, readFleetFile, readUserFile, requestFromFlags } from './request.ts';
import { openStage } from './stage.ts';

export interface StageFlags {
  readonly stage: string;
  readonly region?: string;
}

export type AddFlags = StageFlags & AddOptions & Omit<JoinRequest, 'name'> & { readonly file?: string };
export type RemoveFlags = StageFlags & RemoveOptions;

const CLUSTERS_AT_ONCE = 4;

/** Standard output is kept for values and lists. */
const teller = (cluster: string) => (step: string) => console.error(printable(`${cluster}: ${step}`));

export async function add(name: string | undefined, flags: AddFlags): Promise<void> {
  const { stage: _stage, region: _region, file, kubeconfig, printValues, wait, timeout, ...own } = flags;
  if ((name === undefined) === (file === undefined)) throw new Error('name one cluster, or pass --file');
  if (file && Object.keys(own).length > 0)
    throw new Error(`with --file, ${Object.keys(own).join(', ')} belongs in the file`);
  const requests = file ? await readFleetFile(file) : [requestFromFlags({ name, ...own })];
  const stage = await openStage(flags);
  const concurrency = await checkConcurrency(stage.stack);
  if (concurrency.result !== 'ok')
    console.error(printable(`warning: ${concurrency.message}. To fix it, ${concurrency.fix}`));
  const limit = pLimit(CLUSTERS_AT_ONCE);

  async function join(request: JoinRequest): Promise<string[]> {
    const tell = teller(request.name);
    try {
      const joined = await limit(() => addCluster(stage, request, { kubeconfig, printValues, wait, timeout }, tell));
      if (printValues) process.stdout.write(`${file ? '---\n' : ''}${stringify(joined.values, { version: '1.1' })}`);
      const heartbeat = await joined.finish();
      if (heartbeat) tell(`joined: forwarder ${heartbeat.forwarderVersion} was heard at ${heartbeat.sentAt}`);
      return [];
    } catch (error) {
      tell(messageOf(error));
      return [request.name];
    }
  }
  const failed = (await Promise.all(requests.map(join))).flat();
  if (failed.length > 0) throw new Error(`not joined: ${failed.join(', ')}`);
}

export async function list(flags: StageFlags & { readonly json?: boolean }): Promise<void> {
  const { parameters, store } = await openStage(flags);
  const clusters = await pLimit(CLUSTERS_AT_ONCE).map(await parameters.clusters(), async (name) => {
    const [entry, heartbeat] = await Promise.all([
      parameters.read(entryName(name), entrySchema).catch((error: unknown) => void teller(name)(messageOf(error))),
      readHeartbeat(store, name),
    ]);
    const { server, eks, relay, allowCustomPolicies } = entry ?? {};
    const { sentAt: lastHeartbeat, forwarderVersion } = heartbeat ?? {};
    return {
      name,
      server,
      eks: eks?.arn,
      connect: entry && (relay ? 'relay' : 'direct'),
      allowCustomPolicies,
      lastHeartbeat,
      forwarderVersion,
    };
  });
  if (flags.json) return console.log(JSON.stringify({ clusters }, null, 2));
  if (clusters.length === 0) return console.log('The fleet is empty. Join a cluster with "ashore cluster add".');
  const head = ['Cluster', 'Where', 'Last heartbeat', 'Forwarder'];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const { name, server, eks, lastHeartbeat = 'never', forwarderVersion = '' } of clusters) {
    table.push([name, eks ?? server ?? 'invalid entry', lastHeartbeat, forwarderVersion].map(printable));
  }
  console.log(table.toString());
}

export async function remove(name: string, flags: RemoveFlags): Promise<void> {
  await removeCluster(await openStage(flags), requestFromFlags({ name }).name, flags, teller(name));
}

const HIDDEN = '(hidden)';

export async function settings(file: string | undefined, flags: StageFlags): Promise<void> {
  const wanted = file === undefined ? undefined : await readUserFile(file, fleetSettingsSchema);
  if (wanted?.registries.some(({ credentials }) => credentials?.password === HIDDEN)) {
    throw new Error(`${file} has ${HIDDEN} in place of a password`);
  }
  const hidden = wanted?.notifications?.find((rule) => JSON.stringify(rule).includes(HIDDEN));
  if (hidden) throw new Error(`${file} has ${HIDDEN} in the URL or the secret of the notification ${hidden.name}`);
  for (const [name, source = ''] of Object.entries(wanted?.feeds ?? {})) {
    if (isFeedFile(source))
      throw new Error(`${file}: feeds.${name} must be a URL, since a function cannot read your files`);
    if (source.includes(HIDDEN)) throw new Error(`${file} has ${HIDDEN} in the URL of feeds.${name}`);
  }
  const { parameters } = await openStage(flags);
  if (wanted) {
    const isChanged = await parameters.write(SETTINGS_NAME, wanted);
    return console.log(isChanged ? 'The functions will use these settings within 30 s.' : 'Unchanged.');
  }
  const current = (await parameters.read(SETTINGS_NAME, fleetSettingsSchema)) ?? {};
  process.stdout.write(stringify(current, withoutCredentials));
}

function withoutCredentials(key: unknown, value: unknown): unknown {
  if (key === 'password' || key === 'secret') return HIDDEN;
  // The path of a notification's URL is its credential.
  if (key === 'url') return `${URL.parse(String(value))?.origin}/${HIDDEN}`;
  if (key !== 'kev' && key !== 'epss') return value;
  return String(value).replace(/(?<=^\w+:\/\/)[^/]*(?=@)|(?<=\?).+/g, HIDDEN);
}
