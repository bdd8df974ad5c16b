import { resolve } from 'node:path';
import { folderBucket } from '../../clients/store/folder.ts';
import { Store } from '../../clients/store/store.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import { readSettingsFile } from '../../core/settings/settings.ts';
import type { ClusterAction } from '../admin/cluster-action.ts';
import type { ClusterActionCall } from '../admin/cluster-actions.ts';
import type { Answers, FleetAction } from '../admin/fleet-actions.ts';
import { fleetFromFlags } from '../host/fleet-from-flags.ts';
import type { Host } from '../host/host.ts';
import type { LocalOptions } from '../host/options.ts';
import type { Backend } from './backend.ts';

/** This process runs the work that an action queues, so a command that queues work must await `host.settle()`. */
export async function localBackend(options: LocalOptions, log: Log): Promise<Backend> {
  const { config: settingsFile } = options;
  if (settingsFile) await readSettingsFile((await import('../registry/features.ts')).FEATURES, settingsFile);
  const fleet = await fleetFromFlags(options);
  const stateDir = resolve(options.stateDir);
  let started: Promise<Host> | undefined;
  function host(): Promise<Host> {
    started ??= import('../host/host.ts').then(({ Host }) =>
      Host.start({ fleet, stateDir, log, env: process.env, settingsFile, once: true }),
    );
    return started;
  }
  const invoke = async <Output>(event: object): Promise<Output> => (await host()).invoke('cleanup', event) as Output;
  return {
    ...{ kind: 'local', fleet, settingsFile, host },
    store: new Store(folderBucket(stateDir)),
    clusters: () => fleet.names(),
    call: <Input, Output>({ name }: ClusterAction<Input, Output>, cluster: string, input: Input) =>
      invoke<Output>({ task: name, cluster, input } satisfies ClusterActionCall),
    order: <O extends FleetAction>(order: O) => invoke<Answers[O['order']]>(order),
    [Symbol.asyncDispose]: async () => (await started?.catch(() => undefined))?.stop(),
  };
}
