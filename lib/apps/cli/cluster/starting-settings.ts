import type { Entry } from '../../../clients/fleet/entry.ts';
import type { FleetSettings } from '../../../clients/fleet/settings.ts';
import { ignoreStatus } from '../../../clients/kube/errors.ts';
import type { KubeReader } from '../../../clients/kube/reader.ts';
import { NAMESPACES } from '../../../clients/kube/resources.ts';
import { REPORT_KINDS } from '../../../core/reports/kinds.ts';
import { kyvernoApis } from '../../../features/exceptions/index.ts';
import { describeRunning, findControllers, isRunning } from '../../admin/doctor/deployed-controllers.ts';
import { REPORT_WRITERS } from '../../admin/doctor/report-writers.ts';
import type { Values } from './values.ts';

export type StartingSettings = NonNullable<Entry['startingSettings']>;

const OFF = { mode: 'off' };
/** Not ashore-system: whoever may write a Deployment there could mount every function's token. */
const SERVER_NAMESPACE = 'ashore-webhook';
/** These keys of `watchers` also govern the webhook server of label rules, so they do not ask for Watchers. */
const SERVER_KEYS = ['namespace', 'image', 'replicas', 'cpuLimit', 'memoryLimit', 'certificateLifetime', 'port'];

const REASONS: Readonly<Record<string, string>> = {
  'watchers.mode': 'the fleet had no hub and no listenerAddress',
  'watchers.namespace': 'Kyma was not found; this is created only if a webhook needs it',
  'labelRules.mode': 'the values name no labelRules.targets',
  'exceptions.mode': 'Kyverno was not found',
};

/** SbomReports are large, and a search for secrets pulls each image that the fleet knows once more. */
export const STARTING_KINDS = REPORT_KINDS.filter((kind) => kind !== 'SbomReport' && kind !== 'ExposedSecretReport');

/** Why a new cluster must start with no kinds of report, if it must. Two writers would fight over each report. */
export async function obstacleToReports(kube: KubeReader | undefined): Promise<string | undefined> {
  const writers = kube && (await ignoreStatus([403], findControllers(kube, REPORT_WRITERS)));
  if (!writers) return 'its Deployments were not read, so trivy-operator may be running';
  const running = writers.find(isRunning);
  return running && `${describeRunning(running)}; see docs/migrating.md and \`ashore migrate trivy-operator\``;
}

export const startingReports = (obstacle: string | undefined): StartingSettings => ({
  reports: { kinds: obstacle === undefined ? STARTING_KINDS : [] },
});

/**
 * The settings that turn off what a new cluster and its fleet cannot use. Without `kube`, nothing counts as found in
 * the cluster.
 */
export async function chooseStartingSettings(
  kube: KubeReader | undefined,
  { hub, listenerAddress, servingCertificateSecret }: Partial<FleetSettings> = {},
): Promise<StartingSettings> {
  const hasKyverno = kube && kyvernoApis(await kube.discovery.apiResources()).length > 0;
  // A certificate from the hub names the server's namespace.
  const keepsNamespace = servingCertificateSecret ?? (await kube?.get(NAMESPACES, { name: 'kyma-system' }));
  return {
    watchers: { ...(!hub && !listenerAddress && OFF), ...(!keepsNamespace && { namespace: SERVER_NAMESPACE }) },
    labelRules: OFF,
    exceptions: hasKyverno ? {} : OFF,
  };
}

/** Whether the values configure a feature: in its settings, or in the chart's grants for it. */
function asksFor(values: Values, feature: string): boolean {
  if (Object.values(values[feature] ?? {}).some((list) => Array.isArray(list) && list.length > 0)) return true;
  const section = values.settings?.[feature];
  const keys = Object.keys(section ?? {});
  const isForServerOnly = feature === 'watchers' && keys.length > 0 && keys.every((key) => SERVER_KEYS.includes(key));
  return section !== undefined && !isForServerOnly;
}

/** The starting settings that the user's values leave room for. */
function leftBy(values: Values, starting: StartingSettings): StartingSettings {
  const sections = Object.entries(starting).map(([feature, section]) => {
    const own = values.settings?.[feature] ?? {};
    const isLeft = (key: string): boolean =>
      // A section that is no mapping must reach the validation as it is.
      typeof own === 'object' && !Array.isArray(own) && !(key in own) && !(key === 'mode' && asksFor(values, feature));
    return [feature, Object.entries(section).filter(([key]) => isLeft(key))] as const;
  });
  return Object.fromEntries(
    sections.flatMap(([feature, left]) => (left.length > 0 ? [[feature, Object.fromEntries(left)]] : [])),
  );
}

export function withStartingSettings(values: Values, starting: StartingSettings = {}): Values {
  const merged = Object.entries(leftBy(values, starting)).map(([feature, section]) => [
    feature,
    { ...section, ...(values.settings?.[feature] as object | undefined) },
  ]);
  return merged.length > 0 ? { ...values, settings: { ...values.settings, ...Object.fromEntries(merged) } } : values;
}

function reasonFor(path: string, value: string | readonly string[]): string {
  if (path !== 'reports.kinds') return REASONS[path] ?? '';
  return value.length > 0 ? 'trivy-operator was not running' : 'none could safely be turned on';
}

/** What `withStartingSettings` adds, for a person to read, with the reason beside each key. */
export function describeStartingSettings(values: Values, starting: StartingSettings = {}): string[] {
  const lines = Object.entries(leftBy(values, starting)).flatMap(([feature, section]) => [
    `  ${feature}:`,
    ...Object.entries(section).map(
      ([key, value]) => `    ${key}: ${JSON.stringify(value)}  # ${reasonFor(`${feature}.${key}`, value)}`,
    ),
  ]);
  return lines.length > 0
    ? [
        'these settings were chosen for it when it joined; your own in --values take their place:',
        'settings:',
        ...lines,
      ]
    : [];
}
