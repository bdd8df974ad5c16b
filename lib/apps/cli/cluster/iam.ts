import * as iam from '@aws-sdk/client-iam';
import { hashOf } from '../../../base/hash.ts';
import { ifExists } from './stage.ts';

const documentOf = (statement: object): object => ({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', ...statement }],
});

/** Makes a role that is trusted by exactly this statement. */
export async function ensureRole(
  client: iam.IAMClient,
  RoleName: string,
  Description: string,
  trust: object,
): Promise<{ readonly id: string; readonly arn: string }> {
  const wanted = documentOf(trust);
  const PolicyDocument = JSON.stringify(wanted);
  const found = await ifExists(client.send(new iam.GetRoleCommand({ RoleName })));
  const { Role } =
    found ??
    (await client.send(new iam.CreateRoleCommand({ RoleName, Description, AssumeRolePolicyDocument: PolicyDocument })));
  if (found && hashOf(JSON.parse(decodeURIComponent(Role?.AssumeRolePolicyDocument ?? '{}'))) !== hashOf(wanted)) {
    await client.send(new iam.UpdateAssumeRolePolicyCommand({ RoleName, PolicyDocument }));
  }
  return { id: Role?.RoleId ?? '', arn: Role?.Arn ?? '' };
}

export async function allowRole(client: iam.IAMClient, RoleName: string, statement: object): Promise<void> {
  const PolicyDocument = JSON.stringify(documentOf(statement));
  await client.send(new iam.PutRolePolicyCommand({ RoleName, PolicyName: 'ashore', PolicyDocument }));
}

/** Returns whether there was one. */
export async function deleteRole(client: iam.IAMClient, RoleName: string): Promise<boolean> {
  const attached = await ifExists(client.send(new iam.ListAttachedRolePoliciesCommand({ RoleName })));
  if (!attached) return false;
  for (const { PolicyArn } of attached.AttachedPolicies ?? []) {
    await client.send(new iam.DetachRolePolicyCommand({ RoleName, PolicyArn }));
  }
  for (const PolicyName of (await client.send(new iam.ListRolePoliciesCommand({ RoleName }))).PolicyNames ?? []) {
    await client.send(new iam.DeleteRolePolicyCommand({ RoleName, PolicyName }));
  }
  await client.send(new iam.DeleteRoleCommand({ RoleName }));
  return true;
}

/** Returns the user's unique id. */
export async function ensureUser(client: iam.IAMClient, UserName: string, PolicyArn: string): Promise<string> {
  const { User } =
    (await ifExists(client.send(new iam.GetUserCommand({ UserName })))) ??
    (await client.send(new iam.CreateUserCommand({ UserName })));
  await client.send(new iam.AttachUserPolicyCommand({ UserName, PolicyArn }));
  return User?.UserId ?? '';
}

/** Deletes the user's keys but the one named. Returns whether that one is there and active. */
export async function keepOnlyKey(client: iam.IAMClient, UserName: string, keep?: string): Promise<boolean> {
  const { AccessKeyMetadata: keys = [] } = await client.send(new iam.ListAccessKeysCommand({ UserName }));
  const kept = keys.find(({ AccessKeyId, Status }) => AccessKeyId === keep && Status === 'Active');
  for (const { AccessKeyId } of keys.filter((key) => key !== kept)) {
    await client.send(new iam.DeleteAccessKeyCommand({ UserName, AccessKeyId }));
  }
  return kept !== undefined;
}

/** Returns whether there was one. */
export async function deleteUser(client: iam.IAMClient, UserName: string): Promise<boolean> {
  if (!(await ifExists(client.send(new iam.GetUserCommand({ UserName }))))) return false;
  await keepOnlyKey(client, UserName);
  const { AttachedPolicies = [] } = await client.send(new iam.ListAttachedUserPoliciesCommand({ UserName }));
  for (const { PolicyArn } of AttachedPolicies) {
    await client.send(new iam.DetachUserPolicyCommand({ UserName, PolicyArn }));
  }
  for (const PolicyName of (await client.send(new iam.ListUserPoliciesCommand({ UserName }))).PolicyNames ?? []) {
    await client.send(new iam.DeleteUserPolicyCommand({ UserName, PolicyName }));
  }
  await client.send(new iam.DeleteUserCommand({ UserName }));
  return true;
}

/** The provider is never deleted, because other roles may trust it too. */
export async function ensureOidcProvider(client: iam.IAMClient, arn: string, Url: string): Promise<void> {
  const [OpenIDConnectProviderArn, ClientID] = [arn, 'sts.amazonaws.com'];
  const found = await ifExists(client.send(new iam.GetOpenIDConnectProviderCommand({ OpenIDConnectProviderArn })));
  if (!found) await client.send(new iam.CreateOpenIDConnectProviderCommand({ Url, ClientIDList: [ClientID] }));
  else if (!found.ClientIDList?.includes(ClientID))
    await client.send(new iam.AddClientIDToOpenIDConnectProviderCommand({ OpenIDConnectProviderArn, ClientID }));
}
