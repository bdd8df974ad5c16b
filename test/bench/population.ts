import pLimit from 'p-limit';
import { PODS } from '../../lib/clients/kube/resources.ts';
import { node, ownedBy, runningPod, workload } from '../rig/objects.ts';

export const NAMESPACE = 'shop';
export const PODS_PER_WORKLOAD = 5;
export const IMAGES = 20;
export const IN_FLIGHT = 16;
const NODES = 20;

export const inFlight = (items, work) => pLimit(IN_FLIGHT).map(items, work);
export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => from + at);

/** Each has a handful of findings. */
export function pushImages(registry) {
  const packages = { libtide: '1.0.0-r0', 'harbour-shell': '2.0.0-r0' };
  return Promise.all(range(0, IMAGES).map((at) => registry.push(`shop/service-${at}`, { packages })));
}

/** With its status and managed fields, the API server holds about 8 KB of JSON for a pod of this spec. */
export function podSpec(image) {
  const probe = (path) => ({ httpGet: { path, port: 8080 }, initialDelaySeconds: 5 });
  const container = {
    name: 'app',
    image: image.tagged,
    ports: [{ name: 'http', containerPort: 8080 }],
    env: range(0, 28).map((at) => ({
      name: `SERVICE_SETTING_${at}`,
      value: `https://backend-${at}.shop.svc.cluster.local:8443/v1`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    volumeMounts: [{ name: 'config', mountPath: '/etc/app' }],
  };
  return { containers: [container], volumes: [{ name: 'config', configMap: { name: 'app' } }] };
}

/** Sets a Deployment's image, and returns its new ReplicaSet. */
export async function createRevision(cluster, name: string, image, revision: number, replicas = PODS_PER_WORKLOAD) {
  const selected = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/part-of': 'shop' };
  const labels = { ...selected, 'pod-template-hash': `h${revision > 1 ? revision : ''}-${name}` };
  const specFor = (labels) => ({ replicas, template: { metadata: { labels }, spec: podSpec(image) } });
  const revised = revision > 1 && { annotations: { 'deployment.kubernetes.io/revision': `${revision}` } };
  const deployment = await cluster.apply(
    workload('Deployment', NAMESPACE, name, { labels: selected, metadata: { ...revised }, spec: specFor(selected) }),
  );
  return cluster.apply(
    workload('ReplicaSet', NAMESPACE, `${name}-r${revision}`, {
      labels,
      metadata: { ...revised, ownerReferences: ownedBy(deployment) },
      spec: specFor(labels),
    }),
  );
}

/** Returns a function that reports the pod as running. */
export async function createPod(cluster, replicaSet, image, at: number) {
  const [{ name }, { labels }] = [replicaSet.metadata, replicaSet.spec.template.metadata];
  const spec = { ...podSpec(image), nodeName: `node-${(name.length + at * 7) % NODES}` };
  const { status, ...pod } = runningPod(
    NAMESPACE,
    `${name}-${at}`,
    { app: image },
    { metadata: { labels, generateName: `${name}-`, ownerReferences: ownedBy(replicaSet) }, spec },
  );
  await cluster.kube.create(PODS, pod);
  return () => cluster.patch(pod, { status }, 'status');
}

/** A Deployment with its ReplicaSet and pods. Returns a function for each pod that reports it as running. */
export async function createWorkload(cluster, name: string, image, replicas = PODS_PER_WORKLOAD) {
  const [replicaSet, starts] = [await createRevision(cluster, name, image, 1, replicas), []];
  for (const at of range(0, replicas)) starts.push(await createPod(cluster, replicaSet, image, at));
  return starts;
}

/** Adds running pods until there are `pods`, given that there are `existing`. */
export async function populate(cluster, images, pods: number, existing = 0) {
  if (existing === 0) await inFlight(range(0, NODES), (at) => cluster.apply(node(`node-${at}`, 'amd64')));
  await inFlight(range(existing / PODS_PER_WORKLOAD, pods / PODS_PER_WORKLOAD), async (at) => {
    for (const start of await createWorkload(cluster, `service-${at}`, images[at % IMAGES])) await start();
  });
}
