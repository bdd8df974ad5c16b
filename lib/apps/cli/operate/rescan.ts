import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { ago } from '../../../base/duration.ts';
import { messageOf } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { readDatabaseRecord } from '../../../core/images/database.ts';
import { imageMatcher, type Rescan, type RescanProgress } from '../../../core/images/rescan.ts';
import { type RescanAnswer, rescanAction } from '../../admin/rescan.ts';
import { type Backend, chosenClusters } from '../../backend/backend.ts';
import { openBackend } from '../../backend/options.ts';
import { conclude, table } from '../../terminal/output.ts';
import { Terminal } from '../../terminal/terminal.ts';
import { CLUSTERS_AT_ONCE, withContexts } from './fleet-wide.ts';
import type { RescanOptions } from './options.ts';

interface Row extends RescanProgress {
  readonly cluster: string;
  readonly state: 'done' | 'unfinished' | 'failed' | 'paused' | 'off' | 'observe';
  readonly findingsBefore: number;
}

const NOTHING = { total: 0, updated: 0, failed: 0, findings: 0, findingsBefore: 0, causes: [] };
const DEFAULT_TIMEOUT_MS = 3_600_000;
const MAX_REST_MS = 15_000;
const SILENT_LOOKS = 3;

export async function rescanFleet(options: RescanOptions): Promise<void> {
  const { all, cluster, image: images = [], timeout = DEFAULT_TIMEOUT_MS } = options;
  if (!all && !cluster && images.length === 0) throw new Error('say what to rescan: --all, --cluster or --image');
  for (const image of images) imageMatcher(image);

  const terminal = new Terminal('warn');
  await using backend = await openBackend(withContexts(options), terminal.log);
  const names = await chosenClusters(backend, cluster);
  const { since } = await backend.order({ order: 'refresh-database' });
  const progress = new Terminal();
  const clusters = await followAll(backend, names, { since, images }, Date.now() + timeout, (rows) => {
    const finished = rows.filter(({ state }) => state !== 'unfinished').length;
    const scans = `${sum(rows, 'updated')} of ${sum(rows, 'total')}`;
    progress.progress(`scans updated: ${scans}, clusters finished: ${finished} of ${names.length}`);
  });
  progress.progress('');
  if (backend.kind === 'local' && clusters.every(({ state }) => state !== 'unfinished'))
    await (await backend.host()).settle(names);

  const database = (await readDatabaseRecord(backend.store)) ?? null;
  const isUnmatched = images.length > 0 && sum(clusters, 'total') === 0;
  const ok = !isUnmatched && clusters.every(({ state }) => ['done', 'off', 'observe'].includes(state));
  conclude(options, { ok, since, database, clusters }, [
    ...describe(clusters),
    ...(isUnmatched ? [`No scan is of ${images.join(' or ')}.`] : []),
    `Updated ${sum(clusters, 'updated')} of ${plural(sum(clusters, 'total'), 'scan')}` +
      (database ? `, with advisories built ${ago(database.builtAt)}.` : '.'),
  ]);
}

const sum = (rows: readonly Row[], field: 'total' | 'updated'): number =>
  rows.reduce((total, row) => total + row[field], 0);

/**
 * Each cluster's rescan is started and followed separately. Progress is read from its scans, so "updated" means written
 * to the cluster.
 */
function followAll(
  backend: Backend,
  names: readonly string[],
  plan: Rescan,
  endsAt: number,
  onProgress: (rows: readonly Row[]) => void,
): Promise<Row[]> {
  const limit = pLimit(CLUSTERS_AT_ONCE);
  const rows = new Map<string, Row>();
  async function isIdle(): Promise<boolean> {
    const host = backend.kind === 'local' ? await backend.host() : undefined;
    return (await host?.pending()) === 0 && (await host?.pending()) === 0;
  }

  async function follow(cluster: string): Promise<Row> {
    const ask = (request: boolean): Promise<RescanAnswer> =>
      limit(() => backend.call(rescanAction, cluster, { ...plan, request }));
    let row: Row | undefined;
    let failures = 0;
    for (let restMs = 500; ; restMs = Math.min(MAX_REST_MS, restMs * 1.3)) {
      // Once the queues are empty, nothing more will change, so the next reading is the final one.
      const isLast = Date.now() >= endsAt || (!!row && (await isIdle()));
      try {
        row = rowOf(cluster, await ask(!row), row);
        failures = 0;
      } catch (error) {
        if (!row || ++failures === SILENT_LOOKS)
          row = { ...NOTHING, ...row, cluster, state: 'failed', causes: [messageOf(error)] };
      }
      onProgress([...rows.set(cluster, row).values()]);
      if (isLast || row.state !== 'unfinished') return row;
      await sleep(Math.min(restMs, Math.max(0, endsAt - Date.now())));
    }
  }
  return Promise.all(names.map(follow));
}

function rowOf(cluster: string, answer: RescanAnswer, last: Row | undefined): Row {
  if ('skipped' in answer) return { cluster, ...NOTHING, ...last, state: answer.skipped };
  const { total, updated, failed, findings } = answer;
  const state = updated + failed < total ? 'unfinished' : failed > 0 ? 'failed' : 'done';
  return { cluster, state, ...answer, findingsBefore: last?.findingsBefore ?? findings };
}

function describe(rows: readonly Row[]): string[] {
  const change = (by: number): string => (by === 0 ? '' : ` (${by > 0 ? '+' : ''}${by})`);
  const hints: Partial<Record<Row['state'], string>> = {
    unfinished: 'some scans are not updated yet; see `ashore status` and `ashore dead-letters list`',
    paused: 'scans or reports are paused; run this again after `ashore resume`',
  };
  return [
    ...table(
      ['CLUSTER', 'STATE', 'SCANS', 'UPDATED', 'FINDINGS'],
      rows.map(({ cluster, state, total, updated, findings, findingsBefore }) => [
        cluster,
        state,
        total,
        updated,
        findings + change(findings - findingsBefore),
      ]),
    ),
    ...rows.flatMap(({ cluster, state, causes, failed }) =>
      [...causes, failed > causes.length && `and ${failed - causes.length} more`, hints[state]].flatMap((line) =>
        line ? `  ${cluster}: ${line}` : [],
      ),
    ),
  ];
}
