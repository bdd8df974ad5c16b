import { AttachRolePolicyCommand, CreateAccessKeyCommand } from '@aws-sdk/client-iam';
import { hashOf } from '../../../base/hash.ts';
import type { Ref } from '../../../base/references.ts';
import { parseEksArn } from '../../../clients/fleet/entry.ts';
import type { Kube } from '../../../clients/kube/client.ts';
import type { Secret } from '../../../clients/kube/objects.ts';
import { SECRETS } from '../../../clients/kube/resources.ts';
import type { Stack } from '../../backend/stack.ts';
import type { Eks, EksFacts, ServiceAccount } from './eks.ts';
import { allowRole, ensureOidcProvider, ensureRole, ensureUser, keepOnlyKey } from './iam.ts';
import { putSecret } from './secrets.ts';
import type { Stage } from './stage.ts';

// A sender always lives in the stack's account, wherever its cluster is. So the queues need no policy that opens them
// to other accounts, and revoking a sender needs nothing from the cluster's side.

export interface Sender {
  /** As in SQS's SenderId. */
  readonly id: string;
  readonly kind: 'role' | 'user';
  /** The chart's `aws` values. */
  readonly values: object;
}

/** IAM's names are global to an account, and at most 64 characters long. */
export function senderName({ name, aws }: Stack, cluster: string): string {
  return `${`${name}-${cluster}`.slice(0, 50)}-${hashOf([name, aws.region, cluster]).slice(0, 8)}`;
}

/**
 * Names a role in the cluster's own account. It is needed when that is not the stack's, because Pod Identity can only
 * start from a role there.
 */
export const podRoleName = (stack: Stack, cluster: string): string => `${senderName(stack, cluster)}-pod`;

const iamArn = (stack: Stack, resource: string): string =>
  stack.output('SenderPolicyArn').replace(/:policy\/.*/, `:${resource}`);

async function senderRole({ stack, iam }: Stage, cluster: string, trust: object): Promise<{ id: string; arn: string }> {
  const RoleName = senderName(stack, cluster);
  const role = await ensureRole(iam, RoleName, `Sends cluster ${cluster}'s keys to ${stack.name}`, trust);
  await iam.send(new AttachRolePolicyCommand({ RoleName, PolicyArn: stack.output('SenderPolicyArn') }));
  return role;
}

export async function irsaSender(
  stage: Stage,
  cluster: string,
  { arn, issuer }: EksFacts,
  accounts: readonly ServiceAccount[],
): Promise<Sender> {
  if (!issuer) throw new Error(`${arn} has no OIDC issuer; use --sender pod-identity`);
  const { id, arn: roleArn } = await federatedRole(stage, cluster, issuer, accounts);
  return { id, kind: 'role', values: { roleArn } };
}

/** As IRSA, where nothing adds the token to a pod, so that the chart must. */
export async function oidcSender(
  stage: Stage,
  cluster: string,
  issuer: string,
  accounts: readonly ServiceAccount[],
): Promise<Sender> {
  const { id, arn } = await federatedRole(stage, cluster, issuer, accounts);
  return { id, kind: 'role', values: { webIdentityRoleArn: arn } };
}

async function federatedRole(
  stage: Stage,
  cluster: string,
  issuer: string,
  accounts: readonly ServiceAccount[],
): Promise<{ id: string; arn: string }> {
  const provider = issuer.replace(/^https:\/\//, '');
  const Federated = iamArn(stage.stack, `oidc-provider/${provider}`);
  await ensureOidcProvider(stage.iam, Federated, issuer);
  const subjects = accounts.map((each) => `system:serviceaccount:${each.namespace}:${each.serviceAccount}`);
  return senderRole(stage, cluster, {
    Principal: { Federated },
    Action: 'sts:AssumeRoleWithWebIdentity',
    Condition: { StringEquals: { [`${provider}:aud`]: 'sts.amazonaws.com', [`${provider}:sub`]: subjects } },
  });
}

export async function podIdentitySender(
  stage: Stage,
  cluster: string,
  { eks, arn }: { readonly eks: Eks; readonly arn: string },
  accounts: readonly ServiceAccount[],
): Promise<Sender> {
  const { partition, account } = parseEksArn(arn);
  const root = `arn:${partition}:iam::${account}:root`;
  const Action = ['sts:AssumeRole', 'sts:TagSession'];
  // Without this condition, any cluster in the account could be given the role and send in this cluster's name.
  const Condition = { StringEquals: { 'aws:RequestTag/eks-cluster-arn': arn } };
  const byPods = { Principal: { Service: 'pods.eks.amazonaws.com' }, Action, Condition };

  if (root === iamArn(stage.stack, 'root')) {
    const { id, arn: roleArn } = await senderRole(stage, cluster, byPods);
    for (const each of accounts) await eks.associate({ ...each, roleArn });
    return { id, kind: 'role', values: {} };
  }
  const name = podRoleName(stage.stack, cluster);
  const pod = await ensureRole(eks.iam, name, `Lets cluster ${cluster} assume its sender role`, byPods);
  // The role is named in a condition, because IAM refuses a role that it has only just created as a principal.
  const byPodRole = { Principal: { AWS: root }, Action, Condition: { ArnEquals: { 'aws:PrincipalArn': pod.arn } } };
  const role = await senderRole(stage, cluster, byPodRole);
  await allowRole(eks.iam, name, { Action, Resource: role.arn });
  for (const each of accounts) await eks.associate({ ...each, roleArn: pod.arn, targetRoleArn: role.arn });
  return { id: role.id, kind: 'role', values: {} };
}

/** The key goes straight into these Secrets, and never through Helm or the terminal. The first is the forwarder's. */
export async function keySender(
  { stack, iam }: Stage,
  cluster: string,
  kube: Kube,
  secrets: readonly [Ref, ...Ref[]],
): Promise<Sender> {
  const UserName = senderName(stack, cluster);
  const id = await ensureUser(iam, UserName, stack.output('SenderPolicyArn'));
  let { data = {} } = (await kube.get<Secret>(SECRETS, secrets[0])) ?? {};
  if (!(await keepOnlyKey(iam, UserName, atob(data.AWS_ACCESS_KEY_ID ?? '')))) {
    const { AccessKey: key } = await iam.send(new CreateAccessKeyCommand({ UserName }));
    data = { AWS_ACCESS_KEY_ID: btoa(key?.AccessKeyId ?? ''), AWS_SECRET_ACCESS_KEY: btoa(key?.SecretAccessKey ?? '') };
  }
  for (const ref of secrets) await putSecret(kube, ref, data);
  return {
    id,
    kind: 'user',
    values: { credentialsSecret: secrets[0].name, credentialsVersion: hashOf(data.AWS_ACCESS_KEY_ID) },
  };
}
