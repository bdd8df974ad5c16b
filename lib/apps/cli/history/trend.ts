// How many critical and high findings were open over time. It counts back from the ledgers, since old changes expire.
import pLimit from 'p-limit';
import { remember } from '../../../base/collections.ts';
import { coversNamespace } from '../../../base/namespace-filter.ts';
import { isOwnedBy } from '../../../core/findings/ownership.ts';
import { decodeLedger, type Entry, type Slot, slotKey } from '../../../core/history/ledger.ts';
import type { Scope } from '../report/clusters.ts';
import type { Trend, TrendRow } from '../report/history.ts';
import type { LocalCopy } from './local-copy.ts';
import type { Tables } from './tables.ts';

const STEPS = 90;
const MAX_SPAN_MS = 90 * 86_400_000;

type Open = Pick<TrendRow, 'critical' | 'high'>;
type Sum = { -readonly [Field in keyof TrendRow]: TrendRow[Field] };
type Movement = TrendRow & Pick<Slot, 'kind' | 'workload' | 'container'>;

export async function readTrend(tables: Tables, copy: LocalCopy, scope: Scope): Promise<Trend> {
  const since = tables.manifests.map(
    ({ cluster, startedAt, keptSince }) => [cluster, [startedAt, keptSince].sort()[1] as string] as const,
  );
  const oldest = Math.min(scope.now - STEPS, ...since.map(([, time]) => Date.parse(time)));
  const stepMs = Math.floor(Math.min(MAX_SPAN_MS, scope.now - oldest) / STEPS);
  const movements = Map.groupBy(await readMovements(tables, scope, stepMs), ({ cluster }) => cluster);

  const rows = await pLimit(16).map(tables.manifests, async ({ cluster, ledger }) => {
    const slots = ledger ? decodeLedger(await copy.readAlone(ledger)) : [];
    const sums = new Map<string, Sum>();
    function add({ namespace, owner }: Pick<Slot, 'namespace' | 'owner'>, step: number, open: Open): void {
      if (!coversNamespace(scope.namespaces, namespace ?? '') || !isOwnedBy(scope.owners, owner)) return;
      const blank = (): Sum => ({ cluster, namespace, owner, step, critical: 0, high: 0 });
      const sum = remember(sums, JSON.stringify([namespace, owner, step]), blank);
      sum.critical += open.critical;
      sum.high += open.high;
    }
    const counted = new Map<readonly Entry[], Open>();
    for (const slot of slots)
      add(
        slot,
        0,
        remember(counted, slot.entries, () => openAmong(slot.entries, scope)),
      );
    // A workload's past goes with it to a new owner.
    const byKey = new Map(slots.map((slot) => [slotKey(slot), slot]));
    for (const moved of movements.get(cluster) ?? []) add(byKey.get(slotKey(moved)) ?? moved, moved.step, moved);
    return [...sums.values()];
  });
  return { steps: STEPS, stepMs, since, rows: rows.flat() };
}

function openAmong(entries: readonly Entry[], { onlyFixable }: Scope): Open {
  const open = entries.filter(
    ({ type, closedAt, waiver, fixedVersion }) =>
      type === 'vulnerability' && closedAt === undefined && !waiver && (fixedVersion || !onlyFixable),
  );
  const count = (level: string): number => open.filter(({ severity }) => severity === level).length;
  return { critical: count('CRITICAL'), high: count('HIGH') };
}

/** What undoes each step's changes. A first sync is not undone, because those findings were there before it. */
async function readMovements(tables: Tables, { now, onlyFixable }: Scope, stepMs: number): Promise<Movement[]> {
  const undone = (level: string): string => {
    const is = `(severity = '${level}' AND (fixed_version IS NOT NULL OR NOT ${!!onlyFixable}))::INTEGER`;
    const was = `(was_severity = '${level}' AND (was_fixable OR NOT ${!!onlyFixable}))::INTEGER`;
    return `sum(CASE change WHEN 'updated' THEN ${was} - ${is} WHEN 'waived' THEN ${is}
      WHEN 'closed' THEN ${is} * (waiver IS NULL)::INTEGER ELSE -${is} END)::INTEGER`;
  };
  return (await tables.with('changes')).all<Movement>(
    `SELECT cluster, namespace, kind, workload, container, owner, (greatest(0, ${now} - epoch_ms(time)) // ${stepMs} + 1)::INTEGER AS step,
      ${undone('CRITICAL')} AS critical, ${undone('HIGH')} AS high
    FROM stored_changes WHERE type = 'vulnerability' AND cause <> 'first sync' AND epoch_ms(time) > ${now - STEPS * stepMs}
    GROUP BY ALL HAVING critical <> 0 OR high <> 0`,
  );
}
