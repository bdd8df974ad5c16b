import { type Entry, entrySchema } from '../../../clients/fleet/entry.ts';
import { FORWARDER, NAMESPACE } from '../../../clients/fleet/names.ts';
import { entryName, SETTINGS_NAME } from '../../../clients/fleet/parameters.ts';
import { fleetSettingsSchema } from '../../../clients/fleet/settings.ts';
import type { KubeObject } from '../../../clients/kube/objects.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { DEPLOYMENTS } from '../../../clients/kube/resources.ts';
import { reportSection } from '../../../core/reports/settings.ts';
import type { Stack } from '../../backend/stack.ts';
import { type Admin, adminByContext, adminByEks, isSameCluster } from './admin.ts';
import { type CredentialSet, lackOfCertificates, readCertificates, withoutUncertified } from './credentials.ts';
import { Eks, type EksFacts } from './eks.ts';
import { installedValues } from './helm.ts';
import { publicIssuer } from './issuer.ts';
import type { JoinRequest } from './request.ts';
import type { Stage } from './stage.ts';
import {
  chooseStartingSettings,
  describeStartingSettings,
  obstacleToReports,
  type StartingSettings,
  startingReports,
  withStartingSettings,
} from './starting-settings.ts';
import { chosenValues, type SendingPod, sendingPods, settingsIn, type Values } from './values.ts';

/** All that `add` finds out before it changes anything. */
export interface Preflight {
  readonly admin: Admin;
  readonly hosted: (EksFacts & { readonly eks: Eks }) | undefined;
  readonly place: Pick<Entry, 'server' | 'ca' | 'serverName' | 'proxyUrl' | 'eks'>;
  readonly last: Entry | undefined;
  readonly forwarder: KubeObject | undefined;
  readonly values: Values;
  readonly startingSettings: Entry['startingSettings'];
  /** What the user should know of the starting settings. */
  readonly notes: readonly string[];
  readonly pods: readonly [SendingPod, ...SendingPod[]];
  readonly certificates: CredentialSet | undefined;
  /** With `--sender oidc`. */
  readonly issuer: string | undefined;
  /** The API server is not asked anything. */
  readonly isOutOfReach: boolean;
}

export interface PreflightOptions {
  readonly kubeconfig?: string;
  readonly printValues?: boolean;
}

/** The forwarder's Deployment, if there is one. Throws if it works for another name or another stack. */
export async function ownForwarder({ kube }: Admin, stack: Stack, name: string): Promise<KubeObject | undefined> {
  const forwarder = await kube.get(DEPLOYMENTS, { namespace: NAMESPACE, name: FORWARDER });
  const { 'ashore.dev/cluster': cluster, 'ashore.dev/queues': queues } = forwarder?.metadata.annotations ?? {};
  if (!forwarder || (cluster === name && queues === stack.output('QueueUrlPrefix'))) return forwarder;
  throw new Error(`that cluster has joined as "${cluster}" and sends to ${queues}*; it can be in one fleet, once`);
}

async function findHosted(stack: Stack, { eks: name, awsProfile, connect }: JoinRequest): Promise<Preflight['hosted']> {
  if (name === undefined) return undefined;
  const eks = await Eks.open(name, stack.aws.region, awsProfile);
  const facts = await eks.describe();
  if (!facts) throw new Error(`there is no EKS cluster ${name}; one outside ${stack.aws.region} needs its ARN`);
  if (facts.takesAccessEntries || connect === 'relay') return { ...facts, eks };
  throw new Error(
    `${name} takes no access entries; run: aws eks update-cluster-config --name NAME --access-config authenticationMode=API_AND_CONFIG_MAP`,
  );
}

/** The settings that a new cluster starts with, and what keeps its reports off, if anything does. */
async function firstChoice(
  kube: KubeReader | undefined,
  parameters: Stage['parameters'],
  lack: string | undefined,
): Promise<{ settings: StartingSettings; obstacle: string | undefined }> {
  const obstacle = (await obstacleToReports(kube)) ?? lack;
  const others = await chooseStartingSettings(kube, await parameters.read(SETTINGS_NAME, fleetSettingsSchema));
  return { settings: { ...others, ...startingReports(obstacle) }, obstacle };
}

export async function preflight(
  { stack, parameters }: Stage,
  request: JoinRequest,
  options: PreflightOptions,
): Promise<Preflight> {
  const { name, context, accessRole, clientCertificates } = request;
  const hasRelay = request.connect === 'relay';
  if (hasRelay && !stack.hasOutput('QueueArnPrefix'))
    throw new Error(`the stack ${stack.name} is too old for a relay; deploy it again`);
  const hosted = await findHosted(stack, request);
  // The current context is never used by default, since that makes it easy to join the wrong cluster.
  const admin =
    hosted && !context ? adminByEks(hosted.eks, hosted) : adminByContext(options.kubeconfig, context ?? name);
  if (hosted && !isSameCluster(hosted, admin.endpoint)) throw new Error(`context ${context} is not ${hosted.arn}`);
  if (!hosted && admin.endpoint.skipTlsVerify)
    throw new Error('the context skips TLS verification, and the functions never do');

  const { server, ca, serverName } = hosted ? { ...hosted, serverName: undefined } : admin.endpoint;
  const place = {
    server: request.server ?? server,
    ca: ca?.toString(),
    serverName,
    proxyUrl: request.proxy,
    eks: hosted && { arn: hosted.arn, roleArn: accessRole },
  };
  if (!place.server.startsWith('https:')) throw new Error(`${place.server} is not https; name another with --server`);
  const last = await parameters.read(entryName(name), entrySchema);
  if (last && (!isSameCluster(last, place) || last.eks?.arn !== place.eks?.arn)) {
    throw new Error(`the name belongs to ${last.eks?.arn ?? last.server}; remove that first, or choose another name`);
  }

  // A private EKS cluster that GitOps installs into can be joined from anywhere.
  const isOutOfReach = !!options.printValues && !!hosted && request.sender !== 'keys' && !hasRelay;
  const forwarder = isOutOfReach ? undefined : await ownForwarder(admin, stack, name);
  const installed = options.printValues ? {} : await installedValues(admin);
  const own = await chosenValues(request, installed);

  const isInstalled = Object.keys(installed).length > 0;
  const isFirst = !last && !forwarder && !isInstalled;
  const certificates = clientCertificates ? await readCertificates(clientCertificates) : undefined;
  const lack = lackOfCertificates(certificates);
  const first = isFirst ? await firstChoice(isOutOfReach ? undefined : admin.kube, parameters, lack) : undefined;
  const startingSettings = first?.settings ?? last?.startingSettings;
  // The last install's values hold as they are, since someone may have changed them through Helm.
  const beneath = isInstalled && !request.values ? undefined : startingSettings;
  const { values, notes: uncertified } = withoutUncertified(withStartingSettings(own, beneath), certificates);
  const notes = [...describeStartingSettings(own, beneath), ...uncertified];
  if (isFirst && isOutOfReach && notes.length > 0)
    notes.push('with --print-values, nothing is looked for in an EKS cluster');

  const reports = settingsIn(values).of(reportSection);
  if (lack && reports.mode !== 'off' && reports.kinds.length > 0)
    throw new Error(`reports.kinds is not empty, and ${lack} in ${clientCertificates}`);
  if (first?.obstacle && reports.kinds.length === 0) notes.push(`no kind of report is on: ${first.obstacle}`);

  return {
    admin,
    hosted,
    place,
    last,
    forwarder,
    values,
    startingSettings,
    notes,
    pods: sendingPods(values, hasRelay),
    certificates,
    issuer: request.sender === 'oidc' ? (hosted?.issuer ?? (await publicIssuer(admin))) : undefined,
    isOutOfReach,
  };
}
