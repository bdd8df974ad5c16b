import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEPLOYMENTS } from '../../lib/clients/kube/resources.ts';
import { onStop, tempDir } from '../rig/processes.ts';
import { named, startPod } from './artifacts.ts';

const NAMESPACE = 'ashore-system';

/**
 * Stands in for the Deployment controller and a kubelet: runs the chart's pods as processes, with their Secrets and
 * projected tokens, and ends an old pod once the new one is ready. `options` go to `startPod`.
 */
export function startRollouts(cluster, bundleDir: string, options) {
  const pods = new Map();
  const secret = async (name: string) => {
    const { data = {} } = await cluster.refresh(named('v1', 'Secret', NAMESPACE, name));
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  };

  async function start(deployment) {
    const { serviceAccountName, volumes = [], containers } = deployment.spec.template.spec;
    let text = JSON.stringify(deployment);
    for (const volume of volumes) {
      const [dir, files] = [tempDir(), volume.secret ? await secret(volume.secret.secretName) : {}];
      for (const { serviceAccountToken: token } of volume.projected?.sources ?? []) {
        const flags = [`--namespace=${NAMESPACE}`, `--audience=${token.audience}`];
        files[token.path] = (await cluster.kubectl(['create', 'token', serviceAccountName, ...flags])).trim();
      }
      for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
      text = text.replaceAll(containers[0].volumeMounts.find(({ name }) => name === volume.name).mountPath, dir);
    }
    const from = containers[0].envFrom?.[0].secretRef.name;
    const env = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, ...(from && (await secret(from))) };
    const pod = await startPod(cluster, JSON.parse(text), bundleDir, { ...options, env: { ...env, ...options.env } });
    await pod.until(async () => (await fetch(`${pod.url}/readyz`)).ok);
    return pod;
  }

  async function end(name: string) {
    const { pod } = pods.get(name);
    pods.delete(name);
    process.kill(pod.pid(), 'SIGTERM');
    await pod.exited;
  }

  async function roll(deployment) {
    const { name, generation } = deployment.metadata;
    if (pods.get(name)?.generation === generation) return;
    const report = (replicas: number) =>
      cluster.patch(deployment, { status: { observedGeneration: generation, replicas, updatedReplicas: 1 } }, 'status');
    await report(pods.has(name) ? 2 : 1);
    const pod = await start(deployment);
    if (pods.has(name)) await end(name);
    pods.set(name, { pod, generation });
    await report(1);
  }

  const stopped = new AbortController();
  /** Rejects if a pod does not become ready. */
  const running = (async () => {
    for (; !stopped.signal.aborted; await sleep(200)) {
      const deployments = await cluster.list(DEPLOYMENTS, NAMESPACE);
      for (const name of pods.keys()) if (!deployments.some(({ metadata }) => metadata.name === name)) await end(name);
      await Promise.all(deployments.map(roll));
    }
  })();
  const stop = () => {
    stopped.abort();
    return running;
  };
  onStop(stop);
  return { stop, names: () => [...pods.keys()].sort() };
}
