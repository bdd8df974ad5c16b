import type { Fleet } from '../../clients/fleet/fleet.ts';
import type { Store } from '../../clients/store/store.ts';
import type { ClusterAction } from '../admin/cluster-action.ts';
import type { Answers, FleetAction } from '../admin/fleet-actions.ts';
import type { Host } from '../host/host.ts';
import type { Stack } from './stack.ts';

interface Common extends AsyncDisposable {
  readonly store: Store;
  clusters(): Promise<readonly string[]>;
  /** Runs an action for one cluster in the `cleanup` function. */
  call<Input, Output>(task: ClusterAction<Input, Output>, cluster: string, input: Input): Promise<Output>;
  /** Has the `cleanup` function do something for the whole fleet. */
  order<O extends FleetAction>(order: O): Promise<Answers[O['order']]>;
}

interface Local {
  readonly kind: 'local';
  readonly fleet: Fleet;
  readonly settingsFile: string | undefined;
  /** It starts when it is first needed, which an answer from the index never does. */
  host(): Promise<Host>;
}

/** The fleet that a command works on: a deployed stack, or kubeconfig contexts with the functions in this process. */
export type Backend = Common & ({ readonly kind: 'aws'; readonly stack: Stack } | Local);

/** The clusters that `--cluster` names, or all of them. */
export async function chosenClusters(backend: Backend, wanted: readonly string[] = []): Promise<readonly string[]> {
  const all = await backend.clusters();
  const unknown = wanted.find((name) => !all.includes(name));
  if (unknown !== undefined)
    throw new Error(`the fleet has no cluster named "${unknown}" (it has: ${all.join(', ') || 'none'})`);
  return wanted.length > 0 ? [...new Set(wanted)] : all;
}
