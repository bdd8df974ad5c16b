// A cluster that changes between a key and a role keeps the old one until its pods have the new, so no event is lost.

import { GetRoleCommand, GetUserCommand } from '@aws-sdk/client-iam';
import { until } from '../../../base/until.ts';
import type { Kube } from '../../../clients/kube/client.ts';
import type { KubeObject, Secret } from '../../../clients/kube/objects.ts';
import { DEPLOYMENTS, SECRETS } from '../../../clients/kube/resources.ts';
import { SERVER_NAME } from '../../../core/webhook/names.ts';
import { deleteRole, deleteUser } from './iam.ts';
import { type Sender, senderName } from './sender.ts';
import { ifExists, type Stage } from './stage.ts';
import type { SendingPod } from './values.ts';

interface Deployment extends KubeObject {
  readonly spec: {
    readonly template: { readonly spec: { readonly containers: readonly { readonly envFrom?: readonly object[] }[] } };
  };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly replicas?: number;
    readonly updatedReplicas?: number;
  };
}

const KEY_FIELDS = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'];
/** A pod's new value here restarts it, as `kubectl rollout restart` does, but only once for each sender. */
const SENDER_ANNOTATION = 'ashore.dev/sender';

/** Whether the cluster still has a sender of the other kind. */
export async function hasFormerSender({ stack, iam }: Stage, cluster: string, { kind }: Sender): Promise<boolean> {
  const name = senderName(stack, cluster);
  return !!(await (kind === 'role'
    ? ifExists(iam.send(new GetUserCommand({ UserName: name })))
    : ifExists(iam.send(new GetRoleCommand({ RoleName: name })))));
}

/** False, with the former sender left, if some pod may still use it when the time is up. */
export async function retireFormerSender(
  { stack, iam }: Stage,
  cluster: string,
  { sender, kube, pods }: { readonly sender: Sender; readonly kube: Kube; readonly pods: readonly SendingPod[] },
  timeoutMs: number,
): Promise<boolean> {
  const read = ({ account }: SendingPod): Promise<Deployment | undefined> =>
    kube.get<Deployment>(DEPLOYMENTS, { namespace: account.namespace, name: account.serviceAccount });
  const forwarder = await read(pods[0] as SendingPod);
  if (!forwarder || !!forwarder.spec.template.spec.containers[0]?.envFrom !== (sender.kind === 'user')) return false;

  for (const pod of pods) {
    // The SDK prefers a key to any role.
    const secret = sender.kind === 'role' ? await kube.get<Secret>(SECRETS, pod.keySecret) : undefined;
    if (secret && KEY_FIELDS.some((field) => secret.data?.[field]))
      await kube.patch(
        SECRETS,
        secret,
        { data: Object.fromEntries(KEY_FIELDS.map((field) => [field, null])) },
        { type: 'merge' },
      );
    // The chart restarts its own pods. The webhook server is not among them.
    const server = pod.account.serviceAccount === SERVER_NAME ? await read(pod) : undefined;
    const template = { metadata: { annotations: { [SENDER_ANNOTATION]: sender.id } } };
    if (server) await kube.patch(DEPLOYMENTS, server, { spec: { template } }, { type: 'merge' });
  }
  const isRolledOut = (deployment: Deployment | undefined): boolean => {
    const { observedGeneration, replicas, updatedReplicas } = deployment?.status ?? {};
    return (
      observedGeneration === undefined ||
      (observedGeneration === deployment?.metadata.generation && replicas === updatedReplicas)
    );
  };
  if (!(await until(async () => (await Promise.all(pods.map(read))).every(isRolledOut) || undefined, timeoutMs)))
    return false;
  await (sender.kind === 'role' ? deleteUser : deleteRole)(iam, senderName(stack, cluster));
  return true;
}
