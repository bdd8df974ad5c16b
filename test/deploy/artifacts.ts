import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { ROOT } from '../../infra/bundle.ts';
import { freePort, output, startProcess, tempDir } from '../rig/processes.ts';

export const CHART = join(ROOT, 'infra/chart');
/** A record of a zip's central directory starts so, and has the file's mode at this offset. */
const [CENTRAL_RECORD, MODE_OFFSET] = ['PK\x01\x02', 40];

/** Into a folder with no node_modules above it. */
export function unpack(zipFile: string) {
  const [dir, bytes] = [tempDir(), readFileSync(zipFile)];
  const mode = bytes.readUInt16LE(bytes.lastIndexOf(CENTRAL_RECORD) + MODE_OFFSET);
  for (const [name, content] of Object.entries(unzipSync(bytes))) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content, { mode });
  }
  return dir;
}

/** A packaged function in a process of its own, which sees only this environment. */
export async function startFunction(zipFile: string, timeoutSeconds: number, env: NodeJS.ProcessEnv) {
  const port = await freePort();
  const host = join(import.meta.dirname, 'lambda-host.js');
  const variables = Object.entries({ ...env, AWS_EC2_METADATA_DISABLED: 'true' }).map((pair) => pair.join('='));
  const command = ['env', '-i', ...variables, process.execPath, host, `${port}`, `${timeoutSeconds}`];
  const running = startProcess('sh', ['-c', 'cd "$0" && exec "$@"', unpack(zipFile), ...command]);
  await running.until(() => running.output().includes('listening'));
  const used = { invocations: 0, ms: 0 };
  return {
    output: running.output,
    used,
    async invoke(event: object) {
      const startedAt = performance.now();
      const response = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: JSON.stringify(event) });
      used.invocations++;
      used.ms += performance.now() - startedAt;
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
  };
}

/** Does what a kubelet would with a Deployment's pod: runs the image's bundle under the pod's service account. */
export async function startPod(cluster, deployment, bundleDir: string, { env = {}, args = [] } = {}) {
  const { serviceAccountName, containers } = deployment.spec.template.spec;
  const [app, account, port] = [tempDir(), tempDir(), await freePort()];
  cpSync(bundleDir, app, { recursive: true });
  const token = await cluster.kubectl(['create', 'token', serviceAccountName, '-n', deployment.metadata.namespace]);
  writeFileSync(join(account, 'token'), token);
  writeFileSync(join(account, 'ca.crt'), cluster.ca);
  const dockerfile = readFileSync(join(ROOT, 'infra/Dockerfile'), 'utf8');
  const [program, ...rest] = containers[0].command ?? JSON.parse(/^ENTRYPOINT (.*)/m.exec(dockerfile)[1]);
  const { hostname, port: apiPort } = new URL(cluster.server);
  const limitMiB = /^(\d+)Mi$/.exec(containers[0].resources?.limits?.memory)?.[1];
  const local = [`--service-account-dir=${account}`, '--address=127.0.0.1', `--port=${port}`];
  const running = startProcess(
    program,
    [...rest.map((word) => word.replace(/^\/app/, app)), ...containers[0].args, ...local, ...args],
    {
      ...process.env,
      KUBECONFIG: '',
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: apiPort,
      ...Object.fromEntries(
        (containers[0].env ?? []).map(({ name, value, valueFrom }) => [
          name,
          valueFrom?.resourceFieldRef ? limitMiB : value,
        ]),
      ),
      ...env,
    },
  );
  return { ...running, url: `http://127.0.0.1:${port}` };
}

/** Keeps Helm away from the developer's own repositories, plugins and caches. */
export function helmEnvironment() {
  const home = tempDir();
  return { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home, KUBECACHEDIR: home };
}

export function helm(args: readonly string[], values: object | string) {
  const input = typeof values === 'string' ? values : JSON.stringify(values);
  return output('helm', [...args, '--namespace=ashore-system', '--values=-'], {
    input,
    env: { ...process.env, ...helmEnvironment() },
  });
}

export const installChart = (cluster, values: object) =>
  helm(
    ['upgrade', '--install', 'ashore', CHART, '--create-namespace', `--kubeconfig=${cluster.adminKubeconfig}`],
    values,
  );

export const named = (apiVersion: string, kind: string, namespace: string | undefined, name: string) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
});

export const FORWARDER = named('apps/v1', 'Deployment', 'ashore-system', 'ashore-forwarder');
