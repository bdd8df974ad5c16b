import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Host, type HostOptions } from '../../lib/apps/host/host.ts';
import { FEATURES } from '../../lib/apps/registry/features.ts';
import { localFleet } from '../../lib/clients/fleet/local.ts';
import { fleetSettingsSchema } from '../../lib/clients/fleet/settings.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { writeAdvisoryDatabase } from './advisories.ts';
import { connect, type Target, writeKubeconfig } from './control-plane.ts';
import { onStop, run, startProcess, tempDir } from './processes.ts';

export const CLI_SOURCE = join(import.meta.dirname, '../../lib/apps/cli/main.ts');
/** The demo and the benchmark have no bundle. */
export const CLI = process.env.TEST_BUILDS ? join(process.env.TEST_BUILDS, 'cli/index.mjs') : CLI_SOURCE;
/** Whatever image a test's pod names, nothing is pulled from beyond loopback. Nor is a public feed fetched. */
const LOOPBACK_ONLY = { allowedRegistries: ['127.0.0.1:*'], feeds: { kev: 'off', epss: 'off' } };

/** A config.yaml with these sections, in which every other feature is off. */
export function only(sections: Readonly<Record<string, object>>) {
  return JSON.stringify({
    ...Object.fromEntries(FEATURES.map(({ section }) => [section.key, { mode: 'off' }])),
    ...sections,
  });
}

export function tempFile(name: string, content: string | Buffer) {
  const file = join(tempDir(), name);
  writeFileSync(file, content);
  return file;
}

export interface AshoreOptions extends Partial<HostOptions> {
  readonly fleetSettings?: object;
  /** The text of a config.yaml to use in place of the ConfigMap. */
  readonly config?: string;
}

/** The product in this process, as `ashore run` hosts it, with its log kept. Nothing is watched until `host.watch()`. */
export async function startHost(
  clusters: readonly Target[],
  { fleetSettings, config, env, ...options }: AshoreOptions = {},
) {
  const logs: Record<string, unknown>[] = [];
  const settings = fleetSettingsSchema.parse({ ...LOOPBACK_ONLY, ...fleetSettings });
  const host = await Host.start({
    fleet: localFleet(new Map(clusters.map((cluster) => [cluster.name, connect(cluster)])), settings),
    stateDir: tempDir(),
    settingsFile: config === undefined ? undefined : tempFile('config.yaml', config),
    env: { ...process.env, TRIVY_CACHE_DIR: writeAdvisoryDatabase(), ...env },
    timing: { windowMs: 50, replicaWindowMs: 100, firstBackoffMs: 100 },
    log: createLog((level, message, fields) => {
      logs.push({ level, message, ...fields });
      if (process.env.SHOW_LOGS) console.log(level, message, JSON.stringify(fields));
    }),
    ...options,
  });
  let stopping: Promise<void> | undefined;
  const stop = host.stop.bind(host);
  host.stop = () => (stopping ??= stop());
  onStop(host.stop);
  return Object.assign(host, { logs });
}

/** Like `startHost`, and watching. Stop it before the next one starts on the same cluster. */
export async function startAshore(clusters: readonly Target[], options?: AshoreOptions) {
  const host = await startHost(clusters, options);
  const problems = await host.watch();
  if (problems.size > 0) throw new Error(`cannot watch: ${JSON.stringify([...problems])}`);
  return host;
}

/** What `ashore run --once` does, in this process. Returns the stopped host, for its `logs` and `tally`. */
export async function reconcileOnce(clusters: readonly Target[], options?: AshoreOptions) {
  const host = await startAshore(clusters, { once: true, ...options });
  await host.stopWatching();
  await host.drained();
  await host.cleanup();
  await host.settle();
  const deadLetters = await host.deadLetters();
  await host.stop();
  if (deadLetters > 0)
    throw new Error(`dead letters: ${JSON.stringify(host.logs.filter(({ level }) => level === 'error'))}`);
  return host;
}

/** The flags that point the command line at these clusters. */
export function fleetFlags(clusters: readonly Target[], { stateDir = tempDir(), fleetSettings = {} } = {}) {
  const fleetConfig = tempFile('fleet.yaml', JSON.stringify({ ...LOOPBACK_ONLY, ...fleetSettings }));
  const contexts = clusters.flatMap(({ name }) => ['--context', name]);
  return [
    '--kubeconfig',
    writeKubeconfig(clusters),
    ...contexts,
    '--state-dir',
    stateDir,
    '--fleet-config',
    fleetConfig,
  ];
}

/** Runs the real command line to its end. */
export function ashore(args: readonly string[], env = {}) {
  return run(process.execPath, [CLI, ...args], {
    env: { ...process.env, TRIVY_CACHE_DIR: writeAdvisoryDatabase(), ...env },
  });
}

/** Starts the real command line, and waits until it says that it is ready, or else `awaited`. */
export async function spawnAshore(args: readonly string[], env = {}, awaited = 'ashore is ready') {
  const running = startProcess(process.execPath, [CLI, ...args], {
    ...process.env,
    TRIVY_CACHE_DIR: writeAdvisoryDatabase(),
    ...env,
  });
  await running.until(() => running.output().includes(awaited));
  return running;
}
