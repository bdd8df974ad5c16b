import { randomBytes } from 'node:crypto';
import type { IndexKey } from '../../core/controller/index-queue.ts';
import type { Runtime } from '../../core/controller/runtime.ts';
import { readKnownExploited } from '../../core/feeds/exploitation.ts';
import { encodeLedger, readLedger, type Slot, slotKey } from '../../core/history/ledger.ts';
import { basisOf, type Manifest, putManifest, readManifest } from '../../core/history/manifest.ts';
import { readCatalogue } from './catalogue.ts';
import { compact } from './change-log.ts';
import { diffLedger } from './diff.ts';
import { FileWriter } from './file-writer.ts';
import { type JudgedRow, judgeRows, observeContainers, observeWorkloads } from './observe.ts';
import type { Reading } from './reading.ts';
import { checkRecords, containerRecords } from './state-tables.ts';

type Needs = Pick<Runtime, 'store' | 'fleet' | 'settingsFile' | 'log' | 'now'>;

const DEFAULT_HISTORY_DAYS = 400;
/** A first sync ends when nothing is waiting, or else after this long. */
const FIRST_SYNC_MS = 3_600_000;
/** The store is listed at least this often, for files that are missing or left over. */
const THOROUGH_MS = 6 * 3_600_000;

const iso = (time: number): string => new Date(time).toISOString();

function emptyManifest(cluster: string, now: number): Manifest {
  return {
    ...{ cluster, epoch: randomBytes(4).toString('hex'), startedAt: iso(now), isFirstSync: true, sequence: 0 },
    ...{ checkedAt: iso(now), tookMs: 0, problems: [], failures: 0, basis: '', hasOwners: false },
    ...{ files: {}, changes: [], keptSince: iso(0), expiring: [], retired: {} },
  };
}

/** Writes the files that a reading changes, and then the manifest. It reads nothing about any other cluster. */
export async function updateIndex(
  runtime: Needs,
  cluster: string,
  reading: Reading,
  { cause }: IndexKey,
): Promise<Manifest> {
  const { store, log } = runtime;
  const { startedAt: now, problems, images, audits, exceptions } = reading;
  const last = (await readManifest(store, cluster)) ?? emptyManifest(cluster, now);
  const isFirstOfPeriod = Math.floor(now / THOROUGH_MS) !== Math.floor(Date.parse(last.checkedAt) / THOROUGH_MS);
  const writer = await FileWriter.open(store.bucket, last, cause !== 'changed' || isFirstOfPeriod);

  const catalogue = images && (await readCatalogue(store, last, images.containers));
  const rows = images && catalogue ? judgeRows(images, catalogue, now) : [];
  const observed = [
    ...(images ? observeContainers(rows, await readKnownExploited(store)) : []),
    ...(audits ? observeWorkloads(audits) : []),
  ];
  const wouldShow = ({ container, sources }: Slot): boolean =>
    container === undefined ? sources.every((kind) => audits?.kinds.includes(kind)) : images !== undefined;
  const step = { now, isFirstSync: last.isFirstSync, wouldShow };
  const difference = diffLedger(await readLedger(store.bucket, last), observed, step);
  const slots = new Map(difference.slots.map((slot) => [slotKey(slot), slot]));

  const files = { ...last.files };
  if (images && catalogue) {
    const { containers, judgements } = containerRecords(cluster, rows, slots, catalogue);
    files.containers = (await writer.table('containers', containers))?.path;
    files.judgements = (await writer.table('judgements', judgements))?.path;
    files.images = (await writer.table('images', catalogue.images))?.path;
    files.vulnerabilities = (await writer.table('vulnerabilities', catalogue.vulnerabilities))?.path;
    files.packages = (await writer.table('packages', catalogue.packages))?.path;
    files.waivers = await writer.document('waivers', images.ownWaivers);
  }
  if (audits) {
    files.checks = (await writer.table('checks', checkRecords(cluster, audits.failures, slots)))?.path;
    files.audits = await writer.document('audits', audits.documents.audits);
    files.evidence = await writer.document('evidence', audits.documents.evidence);
  }
  if (exceptions) files.exceptions = await writer.document('exceptions', exceptions);

  const { historyDays = DEFAULT_HISTORY_DAYS, ownerLabels = [] } = await runtime.fleet.settings();
  const keptSince = iso(now - historyDays * 86_400_000);
  const sequence = last.sequence + Number(difference.hasChanges);
  const added = await writer.table('changes', difference.changes(cluster, sequence));
  const kept = last.changes.filter((file) => file.last >= keptSince);
  const isWhole = problems.length === 0;
  const isOver =
    (isWhole && (cause === 'drained' || !isWaiting(rows, reading))) || now - Date.parse(last.startedAt) > FIRST_SYNC_MS;
  const next: Manifest = {
    ...last,
    isFirstSync: last.isFirstSync && !(isOver && (images ?? audits)),
    sequence,
    checkedAt: iso(now),
    problems: [...problems],
    failures: isWhole ? 0 : last.failures + 1,
    readAt: isWhole ? iso(now) : last.readAt,
    basis: await basisOf(runtime),
    hasOwners: ownerLabels.length > 0,
    waiverNote: images ? images.waiverNote : last.waiverNote,
    files: Object.fromEntries(Object.entries(files).filter(([, path]) => path)),
    ledger: slots.size > 0 ? await writer.file('ledgers', encodeLedger(difference.slots), 'json.gz') : undefined,
    changes: added
      ? [
          ...(await compact(
            [...kept, { ...added, first: iso(now), last: iso(now), sequence }],
            { bucket: store.bucket, writer, log },
            now,
          )),
        ]
      : kept,
    keptSince,
    expiring: [...(reading.expiring ?? last.expiring)],
  };
  const manifest = { ...next, retired: await writer.sweep(next, now), tookMs: runtime.now() - now };
  await putManifest(store, manifest);
  return manifest;
}

/** Whether a first scan or audit is still to come. */
function isWaiting(rows: readonly JudgedRow[], { audits }: Reading): boolean {
  return (
    rows.some(({ row, state }) => state === 'unscanned' && !row.isFinished && (!row.unscannable || row.reports)) ||
    !!audits?.objects.some(({ gap }) => gap?.reason === 'NoReport')
  );
}
