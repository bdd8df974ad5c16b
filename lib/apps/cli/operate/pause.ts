import { resolve } from 'node:path';
import { ago } from '../../../base/duration.ts';
import type { Pause, Scope } from '../../../clients/fleet/fleet.ts';
import { covers, describeScope, resumeCommand } from '../../../clients/fleet/pauses.ts';
import { type AdminClient, openAdminClient } from '../../backend/admin-client.ts';
import { FEATURES } from '../../registry/features.ts';
import { conclude } from '../../terminal/output.ts';
import type { PauseOptions } from './options.ts';

const MAX_REASON_LENGTH = 500;

export function describePause(pause: Pause): string {
  const { since, by, reason } = pause;
  const notes = [since && ago(since), by && `by ${by}`, reason].filter(Boolean);
  return describeScope(pause) + (notes.length > 0 ? ` (${notes.join(', ')})` : '');
}

export async function pause(options: PauseOptions): Promise<void> {
  const { reason } = options;
  if (reason && reason.length > MAX_REASON_LENGTH)
    throw new Error(`--reason is longer than ${MAX_REASON_LENGTH} characters`);
  await using admin = await openAdminClient(options);
  const named = namedClusters(options);
  const scopes = scopesOf(named && (await admin.clusters(named)), options.feature);
  const paused = scopes.map((scope) => ({ ...scope, since: new Date().toISOString(), by: process.env.USER, reason }));
  for (const each of paused) await admin.pauses.put(each);
  conclude(options, { ok: true, paused }, [
    ...paused.map((each) => `Paused ${describeScope(each)}.`),
    (await isUnattended(admin))
      ? `No \`ashore run\` is using ${resolve(options.stateDir)} now. The pause holds only for runs with that --state-dir.`
      : 'Writes stop within a minute.',
  ]);
}

export async function resume(options: PauseOptions): Promise<void> {
  await using admin = await openAdminClient(options);
  const pauses = await admin.pauses.list();
  const named = namedClusters(options);
  // A cluster that has left the fleet may still have a pause to lift.
  const unpaused = named?.filter((name) => !pauses.some(({ cluster }) => covers({ cluster: name }, { cluster }))) ?? [];
  if (unpaused.length > 0) await admin.clusters(unpaused);

  const scopes = scopesOf(named, options.feature);
  const resumed = pauses.filter((each) => scopes.some((scope) => covers(scope, each)));
  const stillPaused = pauses.filter((each) => !resumed.includes(each) && scopes.some((scope) => overlap(scope, each)));
  for (const each of resumed) await admin.pauses.remove(each);
  // This runs even if no pause was lifted, so that repeating an interrupted resume completes it.
  const resync = await admin.backend?.order({ order: 'resync', clusters: [...(named ?? (await admin.clusters()))] });

  const next = resync
    ? `The resync starts in ${resync.inSeconds} s.`
    : `${(await isUnattended(admin)) ? 'The next' : 'The running'} \`ashore run\` resyncs.`;
  conclude(options, { ok: stillPaused.length === 0, resumed, stillPaused }, [
    ...resumed.map((each) => `Resumed ${describeScope(each)}.`),
    resumed.length > 0 ? next : 'No pause was lifted.',
    ...stillPaused.map((each) => `Still paused: ${describePause(each)}. Lift it with \`${resumeCommand(each)}\`.`),
  ]);
}

/** Locally, `--context` selects clusters too. Naming some must not pause others that share the state folder. */
const namedClusters = ({ cluster, context }: PauseOptions): readonly string[] | undefined => cluster ?? context;

const isUnattended = async (admin: AdminClient): Promise<boolean> => !admin.backend && !(await admin.depths());

const overlap = (a: Scope, b: Scope): boolean =>
  (['cluster', 'feature'] as const).every((part) => !a[part] || !b[part] || a[part] === b[part]);

function scopesOf(clusters: readonly string[] | undefined, features: readonly string[] | undefined): Scope[] {
  const keys = features?.map(featureKey) ?? [undefined];
  return (clusters ?? [undefined]).flatMap((cluster) => keys.map((feature) => ({ cluster, feature })));
}

/** `label-rules` and `labelRules` are the same. */
function featureKey(typed: string): string {
  const keys = FEATURES.map(({ section }) => section.key);
  const key = keys.find((each) => each.toLowerCase() === typed.toLowerCase().replace(/[-_ ]/g, ''));
  if (!key) throw new Error(`there is no feature named "${typed}" (there are: ${keys.join(', ')})`);
  return key;
}
