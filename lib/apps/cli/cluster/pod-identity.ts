import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../../base/backoff.ts';
import type { Ref } from '../../../base/references.ts';
import { until } from '../../../base/until.ts';
import type { Kube } from '../../../clients/kube/client.ts';
import { describeRef, type KubeObject, type StringMap } from '../../../clients/kube/objects.ts';
import { DEPLOYMENTS, PODS } from '../../../clients/kube/resources.ts';

interface Deployment extends KubeObject {
  readonly spec: {
    readonly replicas: number;
    readonly selector: { readonly matchLabels?: StringMap };
    readonly template: { readonly metadata: { readonly annotations?: StringMap } };
  };
}

interface Pod extends KubeObject {
  readonly spec: { readonly containers: readonly { readonly env?: readonly { readonly name: string }[] }[] };
}

/** As `kubectl rollout restart` sets it. A rollout keeps the old pods until the new ones are ready. */
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
const INJECTED = 'AWS_CONTAINER_CREDENTIALS_FULL_URI';
const POD_WAIT_MS = 30_000;
const FIRST_BACKOFF_MS = 1000;

const isInjected = ({ spec }: Pod): boolean =>
  spec.containers.some(({ env }) => env?.some(({ name }) => name === INJECTED));

/** The pods made since the last restart, or `undefined` while there are none. */
async function currentPods(kube: Kube, { metadata, spec }: Deployment): Promise<Pod[] | undefined> {
  const labelSelector = Object.entries(spec.selector.matchLabels ?? {})
    .map((label) => label.join('='))
    .join();
  const restartedAt = spec.template.metadata.annotations?.[RESTARTED_AT];
  const pods = (await Array.fromAsync(kube.list<Pod>(PODS, { namespace: metadata.namespace, labelSelector }))).filter(
    ({ metadata }) => !metadata.deletionTimestamp && metadata.annotations?.[RESTARTED_AT] === restartedAt,
  );
  return pods.length > 0 ? pods : undefined;
}

/**
 * EKS adds Pod Identity's variables only when a pod is created, and a new association takes some seconds to be in
 * force. This restarts a Deployment, if there is one, until its pods have them. Returns whether it did.
 */
export async function ensurePodIdentity(
  kube: Kube,
  ref: Ref,
  timeoutMs: number,
  tell: (step: string) => void,
): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  let deployment = await kube.get<Deployment>(DEPLOYMENTS, ref);
  if (!deployment?.spec.replicas) return false;
  for (let restarts = 0; ; restarts++) {
    const observed: Deployment = deployment;
    const pods = await until(() => currentPods(kube, observed), POD_WAIT_MS);
    if (!pods) tell(`${describeRef(ref)} has no pod yet; run this again to check that it gets its credentials`);
    if (!pods || pods.every(isInjected)) return restarts > 0;
    if (restarts > 0 && Date.now() >= deadline) {
      throw new Error(
        `EKS gives the pods of ${describeRef(ref)} no Pod Identity credentials; run this again, or use --sender irsa`,
      );
    }
    tell(`${describeRef(ref)} started without Pod Identity's credentials; recreating its pods`);
    await sleep(backoffMs(restarts + 1, FIRST_BACKOFF_MS));
    const template = { metadata: { annotations: { [RESTARTED_AT]: new Date().toISOString() } } };
    deployment = await kube.patch(DEPLOYMENTS, observed, { spec: { template } }, { type: 'merge' });
  }
}
