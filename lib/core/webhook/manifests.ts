import { hashOf } from '../../base/hash.ts';
import type { DesiredObject, KubeObject, StringMap } from '../../clients/kube/objects.ts';
import { LABELS, METRICS_PORT, SERVER_NAME, TLS_SECRET_NAME } from './names.ts';
import type { WatcherSettings } from './settings.ts';

// The selector, this path and the names of container, ports and volume are Kyma's, so we can take over its Deployment.
const SELECTOR = { app: SERVER_NAME };
const TLS_DIR = '/app/etc/ssl';
const FIRST_UNPRIVILEGED_PORT = 1024;

export function tlsSecret(namespace: string, data: StringMap): DesiredObject & { readonly data: StringMap } {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: TLS_SECRET_NAME, labels: LABELS }, data };
}

type WithSpec = DesiredObject & { readonly spec: object };

export function service(namespace: string): WithSpec {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name: SERVER_NAME, labels: LABELS },
    spec: { selector: SELECTOR, ports: [{ name: 'webhook', port: 443, targetPort: 'watcher-port', protocol: 'TCP' }] },
  };
}

// Quantities are written in the API server's canonical form, or they would never compare equal.
const cpu = (millicores: number): string => (millicores % 1000 ? `${millicores}m` : String(millicores / 1000));
const memory = (mebibytes: number): string => (mebibytes % 1024 ? `${mebibytes}Mi` : `${mebibytes / 1024}Gi`);

/** As the chart gives it to the forwarder. */
function webIdentity(roleArn: string | undefined): Readonly<Record<'env' | 'mounts' | 'volumes', readonly object[]>> {
  if (!roleArn) return { env: [], mounts: [], volumes: [] };
  const [name, mountPath] = ['aws-token', '/var/run/ashore/aws-token'];
  const serviceAccountToken = { audience: 'sts.amazonaws.com', expirationSeconds: 3600, path: 'token' };
  return {
    env: [
      { name: 'AWS_ROLE_ARN', value: roleArn },
      { name: 'AWS_WEB_IDENTITY_TOKEN_FILE', value: `${mountPath}/token` },
    ],
    mounts: [{ name, mountPath, readOnly: true }],
    volumes: [{ name, projected: { sources: [{ serviceAccountToken }] } }],
  };
}

export function deployment(settings: WatcherSettings, flags: readonly string[], secretData: StringMap): WithSpec {
  const { namespace, image, port, replicas, cpuLimit, memoryLimit } = settings;
  const identity = webIdentity(settings.webIdentityRoleArn);
  const probe = (path: string): object => ({ httpGet: { path, port: 'metrics-port' }, timeoutSeconds: 5 });
  const args = ['webhook', `--tls-dir=${TLS_DIR}`, `--port=${port}`, '--drain=5s', ...flags];
  const container = {
    name: 'server',
    image,
    // The kubelet expands $(NAME) in arguments, and $$ is its escape.
    args: args.map((arg) => arg.split('$').join('$$')),
    env: [
      // By default V8 lets short-lived garbage take tens of megabytes.
      { name: 'NODE_OPTIONS', value: '--max-semi-space-size=4' },
      // A pod with no credentials of its own must not fall back on its node's role.
      { name: 'AWS_EC2_METADATA_DISABLED', value: 'true' },
      ...identity.env,
    ],
    // AWS credentials, for a cluster that cannot give them to a service account.
    envFrom: [{ secretRef: { name: `${SERVER_NAME}-env`, optional: true } }],
    ports: [
      { name: 'watcher-port', containerPort: port, protocol: 'TCP' },
      { name: 'metrics-port', containerPort: METRICS_PORT, protocol: 'TCP' },
    ],
    // Five minutes to start, during which the liveness probe waits.
    startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 150 },
    readinessProbe: { ...probe('/readyz'), periodSeconds: 2 },
    livenessProbe: probe('/healthz'),
    resources: {
      requests: { cpu: '10m', memory: '96Mi' },
      limits: { cpu: cpu(cpuLimit), memory: memory(memoryLimit) },
    },
    securityContext: {
      // containerd takes the user from the image's USER, but not the group, which would then be root's.
      runAsGroup: 65_532,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: [{ name: 'ssl', mountPath: TLS_DIR, readOnly: true }, ...identity.mounts],
  };
  const podLabels = {
    ...SELECTOR,
    'sidecar.istio.io/inject': 'false',
    'operator.kyma-project.io/pod-restart-trigger': hashOf(secretData),
  };
  const pod = {
    serviceAccountName: SERVER_NAME,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    // The user is the image's, or the one that OpenShift assigns. OpenShift refuses a fixed `runAsUser`.
    securityContext: {
      runAsNonRoot: true,
      seccompProfile: { type: 'RuntimeDefault' },
      // This sysctl covers only the pod, and the `restricted` Pod Security Standard allows it.
      ...(port < FIRST_UNPRIVILEGED_PORT && {
        sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: String(port) }],
      }),
    },
    containers: [container],
    volumes: [{ name: 'ssl', secret: { secretName: TLS_SECRET_NAME } }, ...identity.volumes],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name: SERVER_NAME, labels: { ...LABELS, ...SELECTOR } },
    spec: {
      replicas,
      selector: { matchLabels: SELECTOR },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      template: { metadata: { labels: podLabels }, spec: pod },
    },
  };
}

/** Of a Deployment. */
export function hasReadyPod({
  metadata,
  status,
}: KubeObject & { readonly status?: { readyReplicas?: number } }): boolean {
  return !metadata.deletionTimestamp && (status?.readyReplicas ?? 0) > 0;
}
