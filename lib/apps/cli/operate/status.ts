import pLimit from 'p-limit';
import { ago } from '../../../base/duration.ts';
import { plural } from '../../../base/text.ts';
import type { Pause } from '../../../clients/fleet/fleet.ts';
import { covers } from '../../../clients/fleet/pauses.ts';
import {
  type Heartbeat,
  isStale,
  isStoppedBySettings,
  notesOf,
  readHeartbeat,
} from '../../../core/controller/heartbeat.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import { readFeedRecord, statusOf } from '../../../core/feeds/state.ts';
import { readDatabaseFailure, readDatabaseRecord } from '../../../core/images/database.ts';
import { type NoteReason, stateOf } from '../../../core/informer/notes.ts';
import { reportSection } from '../../../core/reports/settings.ts';
import { readFleetSet } from '../../../core/waivers/fleet-set.ts';
import { scanSection } from '../../../features/scans/index.ts';
import { type AdminClient, openAdminClient } from '../../backend/admin-client.ts';
import { type Depth, FUNCTION_NAMES } from '../../host/queue-depths.ts';
import { FEATURES } from '../../registry/features.ts';
import { conclude, table } from '../../terminal/output.ts';
import { describeFeeds } from '../report/feeds.ts';
import type { StatusOptions } from './options.ts';
import { describePause } from './pause.ts';
import { type ClusterHealth, readClusterHealth } from './status-health.ts';
import {
  describeRules,
  type IndexStatus,
  type NotificationStatus,
  readIndexStatus,
  readNotificationStatus,
} from './status-history.ts';

interface FeatureStatus {
  readonly mode: string | null;
  readonly state: 'active' | 'idle' | 'limited' | 'off' | 'paused' | 'stopped' | 'unknown';
  readonly notes: readonly string[];
  /** A code for each of `notes`. */
  readonly reasons: readonly NoteReason[];
}

interface ClusterStatus {
  readonly cluster: string;
  readonly lastHeartbeat: string | null;
  readonly silent: boolean;
  readonly forwarderVersion: string | null;
  readonly settingsProblem: string | null;
  readonly features: Readonly<Record<string, FeatureStatus>>;
  readonly health: ClusterHealth;
  readonly index: IndexStatus;
}

interface Status {
  readonly clusters: readonly ClusterStatus[];
  readonly pauses: readonly Pause[];
  readonly queues: readonly (Partial<Depth> & { readonly function: string; readonly deadLetters: number })[];
  readonly database: { readonly builtAt: string; readonly ageHours: number } | null;
  /** Why the latest scan could not get the advisory database. */
  readonly databaseFailure: { readonly message: string; readonly failedAt: string } | null;
  readonly feeds: Feeds['status'];
  /** The fleet's set. */
  readonly waivers: { readonly count: number; readonly appliedAt: string | null; readonly problem: string | null };
  readonly notifications: NotificationStatus;
}

export async function showStatus(options: StatusOptions): Promise<void> {
  await using admin = await openAdminClient(options);
  const status = await readStatus(admin, options.cluster, Date.now());
  const problems = problemsOf(status, Date.now() - options.maxDatabaseAge);
  const verdict = problems.length > 0 ? problems.map((problem) => `PROBLEM  ${problem}`) : ['No problems.'];
  conclude(options, { ok: problems.length === 0, problems, ...status }, [...describe(status), '', ...verdict]);
}

async function readStatus(admin: AdminClient, wanted: readonly string[] | undefined, now: number): Promise<Status> {
  const [names, pauses, depths, dead, database, databaseFailure, kev, epss, fleetSet] = await Promise.all([
    admin.clusters(wanted),
    admin.pauses.list(),
    admin.depths(),
    admin.letters.count(),
    readDatabaseRecord(admin.store),
    readDatabaseFailure(admin.store),
    readFeedRecord(admin.store, 'kev'),
    readFeedRecord(admin.store, 'epss'),
    readFleetSet(admin.store),
  ]);
  const clusters = await pLimit(32).map(names, async (cluster) => {
    const [heartbeat, health, index] = await Promise.all([
      readHeartbeat(admin.store, cluster),
      readClusterHealth(admin.store, cluster, now),
      readIndexStatus(admin.store, cluster),
    ]);
    return { ...clusterStatus(cluster, heartbeat, pauses, now), health, index };
  });
  return {
    clusters,
    pauses,
    queues: FUNCTION_NAMES.map((name) => ({ function: name, ...depths?.[name], deadLetters: dead.get(name) ?? 0 })),
    database: database ? { ...database, ageHours: Math.floor((now - Date.parse(database.builtAt)) / 3_600_000) } : null,
    databaseFailure: databaseFailure ?? null,
    feeds: { kev: statusOf(kev), epss: statusOf(epss) },
    waivers: {
      count: fleetSet.waivers.length,
      appliedAt: fleetSet.appliedAt ?? null,
      problem: fleetSet.problem ?? null,
    },
    notifications: await readNotificationStatus(admin.store, now),
  };
}

function clusterStatus(
  cluster: string,
  heartbeat: Heartbeat | undefined,
  pauses: readonly Pause[],
  now: number,
): Omit<ClusterStatus, 'health' | 'index'> {
  const silent = isStale(heartbeat, now);
  function featureStatus(feature: string): FeatureStatus {
    const mode = heartbeat?.features[feature]?.mode ?? null;
    const notes = heartbeat ? notesOf(heartbeat, feature) : [];
    const reasons = notes.map(({ reason }) => reason);
    const is = (state: FeatureStatus['state']): FeatureStatus => ({
      mode,
      state,
      notes: notes.map(({ message }) => message),
      reasons,
    });
    if (mode !== 'off' && pauses.some((pause) => covers(pause, { cluster, feature }))) return is('paused');
    if ((heartbeat && isStoppedBySettings(heartbeat, feature)) || stateOf(notes) === 'stopped') return is('stopped');
    if (silent) return is('unknown');
    return is(mode === 'off' && notes.length === 0 ? 'off' : stateOf(notes));
  }
  return {
    cluster,
    lastHeartbeat: heartbeat?.sentAt ?? null,
    silent,
    forwarderVersion: heartbeat?.forwarderVersion ?? null,
    settingsProblem: heartbeat?.settingsProblem ?? null,
    features: Object.fromEntries(FEATURES.map(({ section: { key } }) => [key, featureStatus(key)])),
  };
}

/** Until `cleanup` has seen which kinds of report are on, any kind counts. */
function usesDatabase({ features, health }: ClusterStatus): boolean {
  const { [scanSection.key]: scans, [reportSection.key]: reports } = features;
  const hasKinds = reports?.mode === 'enforce' && !reports.reasons.includes('NothingToDo');
  return scans?.mode === 'enforce' || (hasKinds && health.usesDatabase !== false);
}

/** A pause is deliberate, and an idle feature is the cluster's choice, so neither counts as a problem. */
function problemsOf(
  { clusters, pauses, queues, database, databaseFailure, waivers, notifications }: Status,
  freshAfter: number,
): string[] {
  const dead = queues.reduce((sum, { deadLetters }) => sum + deadLetters, 0);
  const isScanning = clusters.some(usesDatabase);
  return [
    ...clusters.flatMap(({ cluster, silent, lastHeartbeat, settingsProblem, features, health, index }) => [
      index.damage !== null && `${cluster}: ${index.damage}`,
      silent &&
        `${cluster}: ${lastHeartbeat ? `the last heartbeat came ${ago(lastHeartbeat)}` : 'no heartbeat yet'}; see \`ashore doctor\``,
      settingsProblem !== null && `${cluster}: ${settingsProblem}`,
      ...Object.entries(features).map(
        ([key, { reasons }]) => reasons.includes('InvalidInput') && `${cluster}: ${key} has an invalid file`,
      ),
      ...health.problems.map((problem) => `${cluster}: ${problem}`),
    ]),
    ...pauses.map(({ damaged, reason }) => damaged !== undefined && `${reason}`),
    waivers.problem !== null && waivers.problem,
    notifications.damage !== null && notifications.damage,
    dead > 0 && `${plural(dead, 'dead letter')}; see \`ashore dead-letters list\``,
    isScanning &&
      !!database &&
      Date.parse(database.builtAt) <= freshAfter &&
      `the advisory database was built ${ago(database.builtAt)}; try \`ashore rescan --all\``,
    isScanning &&
      !!databaseFailure &&
      `scans cannot get the advisory database (last tried ${ago(databaseFailure.failedAt)}): ${databaseFailure.message}`,
  ].filter((problem) => problem !== false);
}

function describe({ clusters, pauses, queues, database, feeds, waivers, notifications }: Status): string[] {
  const cell = ({ mode, state }: FeatureStatus): string => (mode && mode !== state ? `${mode}, ${state}` : state);
  const notes = clusters.flatMap(({ cluster, features, health, index }) => [
    ...(features.index?.state === 'active' && !index.asOf ? [`${cluster}: index: it has not been read whole yet`] : []),
    ...index.problems.map((problem) => `${cluster}: index: ${problem}`),
    ...Object.entries(features).flatMap(([key, { notes }]) => notes.map((note) => `${cluster}: ${key}: ${note}`)),
    ...health.notes.map((note) => `${cluster}: ${note}`),
  ]);
  const isRunning = queues.some(({ waiting }) => waiting !== undefined);
  return [
    ...table(
      ['CLUSTER', 'HEARTBEAT', 'FORWARDER', ...FEATURES.map(({ section }) => section.key.toUpperCase())],
      clusters.map(({ cluster, lastHeartbeat, forwarderVersion, features }) => [
        cluster,
        lastHeartbeat ? ago(lastHeartbeat) : 'never',
        forwarderVersion ?? '-',
        ...Object.values(features).map(cell),
      ]),
    ),
    ...[...pauses.map((pause) => `paused: ${describePause(pause)}`), ...notes].map((line) => `  ${line}`),
    '',
    ...table(
      ['FUNCTION', 'WAITING', 'IN FLIGHT', 'DELAYED', 'DEAD LETTERS'],
      queues.map((each) => [
        each.function,
        each.waiting ?? '-',
        each.inFlight ?? '-',
        each.delayed ?? '-',
        each.deadLetters,
      ]),
    ),
    ...(isRunning ? [] : ['  no `ashore run` is using this state folder']),
    ...describeRules(notifications),
    '',
    `Advisory database: ${database ? `built ${ago(database.builtAt)} (${database.builtAt})` : 'not used yet'}`,
    describeFeeds(feeds, Date.now()),
    ...(waivers.appliedAt
      ? [`The fleet has ${plural(waivers.count, 'waiver')}, applied ${ago(waivers.appliedAt)}.`]
      : []),
  ];
}
