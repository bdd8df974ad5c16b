import type { Entry } from '../../../clients/fleet/entry.ts';
import { kubernetesIdentity, roleOutput } from '../../../clients/fleet/names.ts';
import type { Stack } from '../../backend/stack.ts';
import { CLUSTER_QUEUES } from '../../registry/functions.ts';
import type { AccessEntry } from './eks.ts';

/**
 * The EKS access entries for the functions. None has an access policy, because the chart's RBAC grants all their
 * rights.
 */
export function accessEntries(stack: Stack, { eks, relay }: Pick<Entry, 'eks' | 'relay'> = {}): AccessEntry[] {
  if (!eks || relay) return [];
  // A function's IAM role only lets it use its own name as the session name.
  if (eks.roleArn) {
    return [{ principalArn: eks.roleArn, username: kubernetesIdentity('{{SessionName}}'), kubernetesGroups: [] }];
  }
  return CLUSTER_QUEUES.map(({ name }) => ({
    principalArn: stack.output(roleOutput(name)),
    username: kubernetesIdentity(name),
    kubernetesGroups: [kubernetesIdentity(name)],
  }));
}
