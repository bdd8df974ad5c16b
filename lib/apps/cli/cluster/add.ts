import { until } from '../../../base/until.ts';
import type { Entry } from '../../../clients/fleet/entry.ts';
import { FORWARDER, NAMESPACE } from '../../../clients/fleet/names.ts';
import { credentialsName, entryName } from '../../../clients/fleet/parameters.ts';
import { storePath } from '../../../clients/store/store.ts';
import { type Heartbeat, readHeartbeat } from '../../../core/controller/heartbeat.ts';
import { RELAY_HEALTH } from '../../../core/controller/relay-health.ts';
import { TIMING } from '../../../core/informer/timing.ts';
import { CLUSTER_QUEUES } from '../../registry/functions.ts';
import { accessEntries } from './access-entries.ts';
import { readTokens } from './credentials.ts';
import { hasFormerSender, retireFormerSender } from './former-sender.ts';
import { installChart } from './helm.ts';
import { ensurePodIdentity } from './pod-identity.ts';
import { ownForwarder, type Preflight, type PreflightOptions, preflight } from './preflight.ts';
import { ensureRelay, removeRelay } from './relay.ts';
import type { JoinRequest } from './request.ts';
import { irsaSender, keySender, oidcSender, podIdentitySender, type Sender, senderName } from './sender.ts';
import type { Stage } from './stage.ts';

export interface AddOptions extends PreflightOptions {
  readonly wait: boolean;
  /** Milliseconds. */
  readonly timeout: number;
}

export interface Joined {
  readonly values: object;
  /**
   * Runs the steps that need the chart to be installed. Resolves to the first heartbeat, unless waiting is turned off.
   */
  finish(): Promise<Heartbeat | undefined>;
}

const MAX_FORMER_SENDERS = 2;
const TOKEN_WAIT_MS = 60_000;
/** For clocks that differ, and for the time that a heartbeat spends in its queue. */
const SLACK_MS = 60_000;

function ensureSender(
  stage: Stage,
  { name, sender }: JoinRequest,
  { hosted, admin, pods, issuer }: Preflight,
): Promise<Sender> {
  const [forwarder, ...others] = pods;
  const accounts = pods.map(({ account }) => account);
  if (issuer) return oidcSender(stage, name, issuer, accounts);
  if (!hosted || sender === 'keys') {
    return keySender(stage, name, admin.kube, [forwarder.keySecret, ...others.map(({ keySecret }) => keySecret)]);
  }
  return (sender === 'pod-identity' ? podIdentitySender : irsaSender)(stage, name, hosted, accounts);
}

/**
 * Grants the new entry's access and revokes what only the old entry had. This must run before the old entry is
 * overwritten.
 */
async function moveAccess({ stack }: Stage, { hosted, last }: Preflight, entry: Entry): Promise<void> {
  if (!hosted) return;
  const wanted = accessEntries(stack, entry);
  for (const each of wanted) await hosted.eks.grant(each);
  for (const { principalArn } of accessEntries(stack, last)) {
    if (!wanted.some((each) => each.principalArn === principalArn)) await hosted.eks.revoke(principalArn);
  }
  for (const old of last?.podIdentities ?? []) {
    const stays = entry.podIdentities?.some((each) => JSON.stringify(each) === JSON.stringify(old));
    if (!stays) await hosted.eks.dissociate(old);
  }
}

function formerSenders(last: Entry | undefined, { id }: Sender): string[] | undefined {
  const ids = last ? [last.senderRoleId, ...(last.formerSenderIds ?? [])].filter((each) => each !== id) : [];
  return ids.length > 0 ? ids.slice(0, MAX_FORMER_SENDERS) : undefined;
}

/** Each step leaves alone what is already right, so this may be run again after any failure. */
export async function addCluster(
  stage: Stage,
  request: JoinRequest,
  options: AddOptions,
  tell: (step: string) => void,
): Promise<Joined> {
  const { stack, parameters, store } = stage;
  const { name } = request;
  const found = await preflight(stage, request, options);
  const { admin, hosted, certificates } = found;
  const heardBefore = await readHeartbeat(store, name);

  const sender = await ensureSender(stage, request, found);
  const relay = request.connect === 'relay' ? await ensureRelay(stage, name, sender, admin.kube) : undefined;
  const entry: Entry = {
    version: 1,
    ...found.place,
    senderRoleId: sender.id,
    formerSenderIds: formerSenders(found.last, sender),
    relay: relay && { publicKey: relay.publicKey },
    podIdentities: request.sender === 'pod-identity' ? found.pods.map(({ account }) => account) : undefined,
    startingSettings: found.startingSettings,
    allowCustomPolicies: request.allowCustomPolicies ?? false,
  };
  await moveAccess(stage, found, entry);
  if (found.last?.relay && !relay) await removeRelay(stage, name);
  // The entry is written before the forwarder starts, because the functions drop keys from clusters that they do not
  // know.
  const isChanged = await parameters.write(entryName(name), entry);
  tell(isChanged ? `registered ${entry.server}` : 'already registered');
  for (const note of found.notes) tell(note);

  const own = { cluster: name, queueUrlPrefix: stack.output('QueueUrlPrefix'), aws: sender.values };
  const { relay: tuning, ...chosen } = found.values;
  const { publicKey: _key, functions: _functions, ...kept } = tuning ?? {};
  const relayValues = relay || Object.keys(kept).length > 0 ? { relay: { ...kept, ...relay } } : {};
  const values = { ...chosen, ...own, ...relayValues, functionTokens: !hosted && !certificates && !relay };
  let hasRestarted = found.last?.senderRoleId !== sender.id;
  if (!options.printValues) {
    await installChart(admin, values);
    hasRestarted ||=
      (await ownForwarder(admin, stack, name))?.metadata.generation !== found.forwarder?.metadata.generation;
    tell('the chart is installed');
  }

  async function storeCredentials(): Promise<void> {
    const waitMs = options.wait ? options.timeout : options.printValues ? 0 : TOKEN_WAIT_MS;
    const credentials = certificates ?? (await until(() => readTokens(admin.kube), waitMs));
    if (credentials) {
      for (const [functionName, each] of credentials) await parameters.write(credentialsName(functionName, name), each);
    } else if (waitMs === 0) tell('once the chart is in the cluster, run this again to store its tokens');
    else throw new Error("the cluster has not issued the chart's tokens; once the chart is in force, run this again");
  }

  async function freshHeartbeat(): Promise<Heartbeat | undefined> {
    const heartbeat = await readHeartbeat(store, name);
    const isRecent = heartbeat && Date.now() - Date.parse(heartbeat.sentAt) < TIMING.heartbeatMs + SLACK_MS;
    // After a restart, the previous forwarder's heartbeat does not prove that the new one works.
    return isRecent && !(hasRestarted && heartbeat.sentAt === heardBefore?.sentAt) ? heartbeat : undefined;
  }

  async function checkPodIdentities(): Promise<void> {
    // Each Deployment has the name of its service account.
    for (const { namespace, serviceAccount: name } of entry.podIdentities ?? []) {
      if (options.printValues)
        tell(`if ${namespace}/${name} runs already, restart it: only a new pod gets Pod Identity`);
      else if (await ensurePodIdentity(admin.kube, { namespace, name }, options.timeout, tell))
        hasRestarted ||= name === FORWARDER;
    }
  }

  async function finish(): Promise<Heartbeat | undefined> {
    if (relay) for (const queue of CLUSTER_QUEUES) await parameters.remove(credentialsName(queue.name, name));
    else if (!hosted) await storeCredentials();
    if (!relay) await store.remove(storePath('health', name, RELAY_HEALTH));
    await checkPodIdentities();
    const heartbeat = options.wait ? await awaitHeartbeat() : undefined;
    if (await hasFormerSender(stage, name, sender)) {
      const { pods, isOutOfReach } = found;
      const isRetired =
        heartbeat &&
        !isOutOfReach &&
        (await retireFormerSender(stage, name, { sender, kube: admin.kube, pods }, options.timeout));
      const what = `its former sender, the IAM ${sender.kind === 'role' ? 'user' : 'role'} ${senderName(stack, name)},`;
      const how = isOutOfReach ? 'delete it then' : 'run this again then, without --no-wait';
      tell(isRetired ? `${what} is deleted` : `${what} stays until every pod has the new one; ${how}`);
    }
    return heartbeat;
  }

  async function awaitHeartbeat(): Promise<Heartbeat> {
    tell('waiting for a heartbeat');
    const heartbeat = await until(freshHeartbeat, options.timeout);
    if (heartbeat?.settingsProblem) throw new Error(heartbeat.settingsProblem);
    if (heartbeat) return heartbeat;
    throw new Error(
      `no heartbeat in ${options.timeout / 1000} s. It stays registered; see: kubectl -n ${NAMESPACE} logs deploy/${FORWARDER}`,
    );
  }
  return { values, finish };
}
