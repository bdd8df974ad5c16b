import { constants } from 'node:os';
import { resolve } from 'node:path';
import { printable } from '../../../base/text.ts';
import type { InMemoryMetrics } from '../../../clients/telemetry/in-memory-metrics.ts';
import type { Level } from '../../../clients/telemetry/log.ts';
import { readSettingsFile } from '../../../core/settings/settings.ts';
import { readFleetSet } from '../../../core/waivers/fleet-set.ts';
import { fleetFromFlags } from '../../host/fleet-from-flags.ts';
import { Host } from '../../host/host.ts';
import { LoopbackWebhooks } from '../../host/loopback-webhooks.ts';
import type { LocalOptions } from '../../host/options.ts';
import { FEATURES } from '../../registry/features.ts';
import { Terminal } from '../../terminal/terminal.ts';

export interface RunOptions extends LocalOptions {
  readonly once?: boolean;
  readonly dryRun?: boolean;
  readonly relay?: boolean;
  readonly webhookPort?: number;
  readonly logLevel: Level;
  readonly logFormat: 'text' | 'json';
}

/** The counters worth showing. The first two are shown even at zero. */
const COUNTERS: readonly (readonly [name: string, label: string])[] = [
  ['KeysReconciled', 'keys reconciled'],
  ['ClusterWrites', 'cluster writes'],
  ['WritesWithheld', 'writes withheld'],
  ['ImagesScanned', 'images scanned'],
  ['ScanFailures', 'scans failed'],
  ['EventsDelivered', 'events delivered'],
  ['KeysHeld', 'keys held by a pause or invalid settings'],
  ['KeysRetried', 'retries'],
  ['TerminalErrors', 'problems that need a person'],
];

function describe(metrics: InMemoryMetrics): string {
  const shown = COUNTERS.filter(([name], at) => at < 2 || metrics.total(name) > 0);
  return shown.map(([name, label]) => `${label}: ${metrics.total(name)}`).join(', ');
}

/** `ashore run`. Returns the exit code. */
export async function runLocally(options: RunOptions, stopped: Promise<NodeJS.Signals>): Promise<number> {
  const { once, dryRun, webhookPort, config: settingsFile } = options;
  if (settingsFile) await readSettingsFile(FEATURES, settingsFile);
  const terminal = new Terminal(options.logLevel, options.logFormat);
  const fleet = await fleetFromFlags(options);
  const { hub } = await fleet.settings();
  if (hub !== undefined && !(await fleet.member(hub))) {
    throw new Error(
      `the hub "${hub}" is not in the fleet (${(await fleet.names()).join(', ')}); add it with --context`,
    );
  }
  const webhookHost = new LoopbackWebhooks();
  const host = await Host.start({
    fleet,
    stateDir: resolve(options.stateDir),
    log: terminal.log,
    env: process.env,
    settingsFile,
    dryRun,
    once,
    relay: options.relay,
    runtime: { webhookHost },
  });

  let isRunning = true;
  const ticker = setInterval(async () => {
    const queued = await host.pending().catch(() => 0);
    if (isRunning) terminal.progress(`queued: ${queued}, ${describe(host.metrics)}`);
  }, 500);
  try {
    if (webhookPort !== undefined) await webhookHost.start(host.runtime, webhookPort);
    const work = once ? runOnce(host, terminal) : serve(host, terminal, stopped);
    return await Promise.race([work, stopped.then((signal) => (once ? 128 + constants.signals[signal] : 0))]);
  } finally {
    isRunning = false;
    clearInterval(ticker);
    terminal.progress('');
    await webhookHost.stop();
    await host.stop();
  }
}

/** Returns the clusters that cannot be watched. */
async function watch(host: Host, terminal: Terminal, skipSilent = false): Promise<string[]> {
  const problems = await host.watch({ skipSilent });
  for (const [cluster, found] of problems)
    terminal.log.error('cannot watch this cluster', { cluster, cause: found.join('; ') });
  const watched = [...host.forwarders.keys()].filter((cluster) => !problems.has(cluster));
  if (watched.length > 0) terminal.print(printable(`ashore is ready: watching ${watched.join(', ')}`));
  return [...problems.keys()];
}

async function serve(host: Host, terminal: Terminal, stopped: Promise<unknown>): Promise<number> {
  const unwatched = await watch(host, terminal, true);
  host.scheduleCleanup();
  for (const cluster of unwatched) {
    void host.forwarders
      .get(cluster)
      ?.healthy()
      .then((isUp) => isUp && terminal.print(printable(`ashore is ready: watching ${cluster}`)));
  }
  await stopped;
  return 0;
}

async function runOnce(host: Host, terminal: Terminal): Promise<number> {
  const startedAt = Date.now();
  const unreachable = await watch(host, terminal);
  const invalid = [...host.forwarders].flatMap(([cluster, forwarder]) =>
    forwarder.report()?.settingsProblem ? cluster : [],
  );
  // The watches stop here, or the run would never end on a busy cluster.
  await host.stopWatching();
  await host.drained();
  if (unreachable.length < (await host.runtime.fleet.names()).length) await host.cleanup();
  await host.settle();

  const deadLetters = await host.deadLetters();
  const damaged = ((await host.runtime.fleet.pauses?.()) ?? []).filter((pause) => pause.damaged);
  const troubles = [
    ...damaged.map(({ reason }) => reason),
    (await readFleetSet(host.runtime.store)).problem ?? false,
    unreachable.length > 0 && `unreachable: ${unreachable.join(', ')}`,
    invalid.length > 0 && `invalid settings: ${invalid.join(', ')}`,
    deadLetters > 0 && `dead-lettered messages: ${deadLetters}`,
  ].filter((trouble) => trouble !== false);
  const seconds = ((Date.now() - startedAt) / 1000).toFixed(1);
  terminal.print(
    printable(
      `${troubles.length > 0 ? 'Failed' : 'Done'} in ${seconds} s; ${[describe(host.metrics), ...troubles].join('; ')}`,
    ),
  );
  return troubles.length > 0 ? 1 : 0;
}
