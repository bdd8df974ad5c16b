import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Connection } from '../../lib/clients/kube/connection.ts';
import { loopbackCertificate } from './certificate.ts';
import { freePort, onStop, startProcess, tempDir } from './processes.ts';

/** The first address of the Service range. Only pods in the emulated guest dial it, and the guest redirects them. */
export const API_SERVER_CLUSTER_IP = '10.0.0.1';

export interface ControlPlaneOptions {
  /** Streaming lists, and a compaction each second, so that a watch soon gets 410. */
  readonly noWatchCache?: boolean;
  readonly apiServerFlags?: readonly string[];
  readonly etcdFlags?: readonly string[];
}

export interface Target {
  readonly name: string;
  readonly server: string;
  readonly ca: string;
  readonly token: string;
}

export function connect({ server, ca, token }: Omit<Target, 'name'>, timeoutMs = 60_000) {
  const connection = new Connection(
    { server, ca, credentials: async () => ({ headers: { authorization: `Bearer ${token}` } }) },
    timeoutMs,
  );
  onStop(() => connection.close());
  return connection;
}

/** A kubeconfig with a context for each target. The first is current. */
export function writeKubeconfig(targets: readonly Target[]) {
  const file = join(tempDir(), 'kubeconfig');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': targets[0]?.name,
    clusters: targets.map(({ name, server, ca }) => ({
      name,
      cluster: { server, 'certificate-authority-data': btoa(ca) },
    })),
    users: targets.map(({ name, token }) => ({ name, user: { token } })),
    contexts: targets.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
  };
  writeFileSync(file, JSON.stringify(config));
  return file;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived', 'ResponseStarted'],
  rules: [{ level: 'None', users: ['system:apiserver', 'admin', 'controller-manager'] }, { level: 'Metadata' }],
};

/** A real etcd and API server on loopback. There are no nodes, so a pod stays Pending until its status is patched. */
export async function startControlPlane({
  noWatchCache,
  apiServerFlags = [],
  etcdFlags = [],
}: ControlPlaneOptions = {}) {
  const dir = tempDir();
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(dir, name), content);
    return join(dir, name);
  };
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const tls = await loopbackCertificate(`IP:${API_SERVER_CLUSTER_IP}`);
  const tokens = { admin: randomUUID(), ashore: randomUUID(), 'controller-manager': randomUUID() };
  const signingKey = file(
    'sa.key',
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
  );
  const admin = connect({ server, ca: tls.cert, token: tokens.admin });
  const answers = (path: string) => async () => text(await admin.open({ method: 'GET', path }));

  const etcd = startProcess('etcd', [
    `--data-dir=${dir}/etcd`,
    '--unsafe-no-fsync',
    '--logger=zap',
    '--heartbeat-interval=50',
    '--election-timeout=250',
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    ...etcdFlags,
  ]);
  await etcd.until(async () => (await fetch(`${etcdUrl}/health`)).ok);

  const isIssuer = (flag: string) => flag.startsWith('--service-account-issuer=');
  const flags = [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    `--secure-port=${port}`,
    '--advertise-address=127.0.0.1',
    // Endpoints may not hold a loopback address.
    '--endpoint-reconciler-type=none',
    '--service-cluster-ip-range=10.0.0.0/16',
    // A webhook with a Service reference then fails with "no endpoints", and no cluster IP is ever dialled.
    '--enable-aggregator-routing=true',
    `--tls-cert-file=${tls.certFile}`,
    `--tls-private-key-file=${tls.keyFile}`,
    `--token-auth-file=${file(
      'tokens.csv',
      Object.entries(tokens)
        .map(([user, token]) => `${token},${user},${user},system:masters\n`)
        .join(''),
    )}`,
    '--authorization-mode=RBAC',
    '--allow-privileged',
    // The first issuer signs.
    ...apiServerFlags.filter(isIssuer),
    `--service-account-issuer=${server}`,
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    `--audit-policy-file=${file('audit.json', JSON.stringify(AUDIT_POLICY))}`,
    `--audit-log-path=${file('audit.log', '')}`,
    '--audit-log-maxsize=10000',
    // The pinned etcd is too old to stream lists through the watch cache, and trying breaks plain watches too.
    ...(noWatchCache ? ['--watch-cache=false', '--etcd-compaction-interval=1s'] : ['--feature-gates=WatchList=false']),
    ...apiServerFlags.filter((flag) => !isIssuer(flag)),
  ];
  let apiServer = startProcess('kube-apiserver', flags);
  await apiServer.until(answers('/readyz'));

  return {
    server,
    tls,
    ca: tls.cert,
    tokens,
    etcdUrl,
    admin,
    /** Requests by anybody but the test itself and the control plane. */
    auditLog: () =>
      readFileSync(join(dir, 'audit.log'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    stopApiServer: () => apiServer.stop(),
    async startApiServer() {
      apiServer = startProcess('kube-apiserver', flags);
      await apiServer.until(answers('/readyz'));
    },
    /** Never the node or pod-GC controllers: they would remove pods on made-up nodes. */
    async startControllers(controllers: readonly string[]) {
      const kubeconfig = writeKubeconfig([{ name: 'rig', server, ca: tls.cert, token: tokens['controller-manager'] }]);
      const manager = startProcess('kube-controller-manager', [
        `--kubeconfig=${kubeconfig}`,
        '--secure-port=0',
        '--leader-elect=false',
        `--controllers=${['serviceaccount', ...controllers].join(',')}`,
        `--service-account-private-key-file=${signingKey}`,
        '--kube-api-qps=200',
        '--kube-api-burst=400',
      ]);
      await manager.until(answers('/api/v1/namespaces/default/serviceaccounts/default'));
    },
  };
}
