import { messageOf } from '../../../base/errors.ts';
import { type Entry, entrySchema } from '../../../clients/fleet/entry.ts';
import { credentialsName, entryName } from '../../../clients/fleet/parameters.ts';
import { hasStatus, UnreachableError } from '../../../clients/kube/errors.ts';
import { storePath } from '../../../clients/store/store.ts';
import { CLUSTER_QUEUES } from '../../registry/functions.ts';
import { accessEntries } from './access-entries.ts';
import { type Admin, adminByContext, adminByEks, isSameCluster } from './admin.ts';
import { Eks, type EksFacts } from './eks.ts';
import { deleteRole, deleteUser } from './iam.ts';
import { ownForwarder } from './preflight.ts';
import { removeRelay } from './relay.ts';
import { podRoleName, senderName } from './sender.ts';
import type { Stage } from './stage.ts';
import { type Sweep, sweepResults, uninstall } from './uninstall.ts';

export interface RemoveOptions extends Sweep {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly awsProfile?: string;
  /** Touch nothing outside the stack's account. */
  readonly abandon?: boolean;
}

interface Hosted {
  readonly eks: Eks;
  /** Absent once the cluster is deleted. */
  readonly facts: EksFacts | undefined;
}

/** Returns why the cluster is out of reach, if it is. Throws if it answers and is the wrong one, or refuses us. */
async function reach(
  { stack }: Stage,
  name: string,
  { entry, hosted }: { entry: Entry | undefined; hosted: Hosted | undefined },
  { kubeconfig, context, abandon }: RemoveOptions,
): Promise<Admin | string> {
  if (abandon) return 'it is abandoned';
  if (hosted && !hosted.facts) return 'EKS no longer has it';
  let admin: Admin;
  try {
    admin =
      hosted?.facts && !context ? adminByEks(hosted.eks, hosted.facts) : adminByContext(kubeconfig, context ?? name);
  } catch (cause) {
    throw new Error(`${messageOf(cause)}. Name its context with --context or, if it is gone, pass --abandon`, {
      cause,
    });
  }
  if (entry && !isSameCluster(entry, admin.endpoint))
    throw new Error(`context ${context ?? name} is not ${entry.server}`);
  try {
    await ownForwarder(admin, stack, name);
    return admin;
  } catch (error) {
    if (error instanceof UnreachableError || hasStatus(error, 500, 502, 503, 504)) return messageOf(error);
    throw error;
  }
}

async function revoke({ stack, iam }: Stage, name: string, entry: Entry | undefined, hosted?: Hosted): Promise<void> {
  await deleteRole(iam, senderName(stack, name));
  await deleteUser(iam, senderName(stack, name));
  if (!hosted) return;
  for (const { principalArn } of accessEntries(stack, entry)) await hosted.eks.revoke(principalArn);
  for (const account of entry?.podIdentities ?? []) await hosted.eks.dissociate(account);
  await deleteRole(hosted.eks.iam, podRoleName(stack, name));
}

/**
 * The registry entry is deleted last, so that an interrupted run can be repeated. If there is no entry, the other steps
 * still run.
 */
export async function removeCluster(
  stage: Stage,
  name: string,
  options: RemoveOptions,
  tell: (step: string) => void,
): Promise<void> {
  const { stack, parameters, store } = stage;
  const entry = await parameters.read(entryName(name), entrySchema);
  if (!entry && !options.context && !options.abandon) {
    throw new Error(`the fleet has no cluster named "${name}"; to clear out one that has left it, pass --context`);
  }
  const eks = entry?.eks && !options.abandon && (await Eks.open(entry.eks.arn, stack.aws.region, options.awsProfile));
  const hosted = eks ? { eks, facts: await eks.describe() } : undefined;
  const admin = await reach(stage, name, { entry, hosted }, options);

  await revoke(stage, name, entry, hosted);
  if (!entry || entry.relay) await removeRelay(stage, name);
  for (const queue of CLUSTER_QUEUES) await parameters.remove(credentialsName(queue.name, name));
  tell('its sender is deleted');
  if (typeof admin === 'string') {
    tell(`nothing in the cluster was touched: ${admin}`);
    tell(`if it is alive, its webhooks and the functions' rights are still there; run this again with --context`);
  } else {
    await uninstall(admin.kube, tell);
    await sweepResults(admin.kube, options, tell);
  }
  await store.remove(storePath('heartbeats', name));
  await parameters.remove(entryName(name));
  tell('removed from the fleet');
}
