// What a cluster with a relay has besides: a key, a queue, and the right to use that.

import {
  DeleteRolePolicyCommand,
  DeleteUserPolicyCommand,
  GetRoleCommand,
  PutRolePolicyCommand,
  PutUserPolicyCommand,
} from '@aws-sdk/client-iam';
import { QueueDeletedRecently } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { until } from '../../../base/until.ts';
import { NAMESPACE, RELAY, roleOutput } from '../../../clients/fleet/names.ts';
import type { Kube } from '../../../clients/kube/client.ts';
import type { Secret, StringMap } from '../../../clients/kube/objects.ts';
import { SECRETS } from '../../../clients/kube/resources.ts';
import { Queues, sqsClient } from '../../../clients/queue/queues.ts';
import { REPLY_QUEUES, requestQueue } from '../../../clients/relay/protocol.ts';
import { createQueue, deleteQueue } from '../../../clients/relay/queues.ts';
import { keyPair, pemOf } from '../../../clients/relay/seal.ts';
import type { Stack } from '../../backend/stack.ts';
import { CLUSTER_QUEUES } from '../../registry/functions.ts';
import { putSecret } from './secrets.ts';
import { type Sender, senderName } from './sender.ts';
import { ifExists, RETRY_OPTIONS, type Stage } from './stage.ts';

const POLICY = 'relay';
const KEY = 'key.pem';
/** SQS keeps a deleted queue's name for a minute. */
const NAME_WAIT_MS = 75_000;

const queuesOf = ({ aws, output }: Stack): Queues =>
  new Queues(sqsClient({ ...aws, ...RETRY_OPTIONS, useQueueUrlAsEndpoint: false }), output('QueueUrlPrefix'));

/** Its own queue alone can be read. A function drops an answer that is not from the cluster that it asked. */
export function relayStatements(queueArnPrefix: string, cluster: string): object[] {
  return [
    {
      Effect: 'Allow',
      Action: ['sqs:ReceiveMessage', 'sqs:DeleteMessage'],
      Resource: queueArnPrefix + requestQueue(cluster),
    },
    { Effect: 'Allow', Action: 'sqs:SendMessage', Resource: `${queueArnPrefix}${REPLY_QUEUES}*` },
  ];
}

/** The private key goes straight into the cluster, and nowhere else. Returns the chart's values. */
export async function ensureRelay(
  { stack, iam }: Stage,
  cluster: string,
  sender: Sender,
  kube: Kube,
): Promise<{ readonly publicKey: string; readonly functions: StringMap }> {
  const create = (): Promise<true | undefined> =>
    createQueue(queuesOf(stack), requestQueue(cluster)).then(
      () => true,
      (error: unknown) => (error instanceof QueueDeletedRecently ? undefined : Promise.reject(error)),
    );
  if (!(await until(create, NAME_WAIT_MS)))
    throw new Error("SQS has not yet freed the name of the relay's queue; run this again");

  const Statement = relayStatements(stack.output('QueueArnPrefix'), cluster);
  const [name, policy] = [
    senderName(stack, cluster),
    { PolicyName: POLICY, PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }) },
  ];
  if (sender.kind === 'role') await iam.send(new PutRolePolicyCommand({ RoleName: name, ...policy }));
  else await iam.send(new PutUserPolicyCommand({ UserName: name, ...policy }));

  const ref = { namespace: NAMESPACE, name: RELAY };
  const kept = (await kube.get<Secret>(SECRETS, ref))?.data?.[KEY];
  const keys = keyPair(kept && atob(kept));
  await putSecret(kube, ref, { [KEY]: btoa(pemOf(keys)) });

  const ids = await pLimit(4).map(CLUSTER_QUEUES, async ({ name }) => {
    const { Role } = await iam.send(
      new GetRoleCommand({ RoleName: stack.output(roleOutput(name)).replace(/.*\//, '') }),
    );
    return [name, Role?.RoleId ?? ''];
  });
  return { publicKey: keys.publicKey, functions: Object.fromEntries(ids) };
}

export async function removeRelay({ stack, iam }: Stage, cluster: string): Promise<void> {
  const name = senderName(stack, cluster);
  await ifExists(iam.send(new DeleteRolePolicyCommand({ RoleName: name, PolicyName: POLICY })));
  await ifExists(iam.send(new DeleteUserPolicyCommand({ UserName: name, PolicyName: POLICY })));
  await deleteQueue(queuesOf(stack), requestQueue(cluster));
}
