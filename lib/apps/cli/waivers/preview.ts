import { compareText } from '../../../base/collections.ts';
import { clip, plural } from '../../../base/text.ts';
import type { Waiver } from '../../../core/waivers/waiver.ts';
import type { BackendOptions } from '../../backend/options.ts';
import { conclude, table } from '../../terminal/output.ts';
import { ClusterReader } from '../report/clusters.ts';
import { inScope } from '../report/view.ts';
import { caveatsOf, type Seen, visitFleet } from './visit.ts';

interface Change extends Omit<Seen, 'by'>, Pick<Waiver, 'source' | 'reason'> {
  readonly cluster: string;
  readonly where: string;
}

const MAX_ROWS = 100;

/** `ashore waivers apply --dry-run`. */
export function previewWaivers(
  proposed: readonly Waiver[],
  options: BackendOptions & { readonly json?: boolean },
): Promise<void> {
  return inScope(options, async (scope) => {
    const readers = scope.clusters.map((name) => new ClusterReader(scope, name));
    const [hidden, restored]: [Change[], Change[]] = [[], []];
    const coverage = await visitFleet(scope, readers, ({ reader, name, under }) => {
      const before = under(reader.waivers);
      for (const [at, { by, ...finding }] of under(reader.waiversWith(proposed)).entries()) {
        const [was, is] = [before[at]?.by[0], by[0]];
        const waiver = was ?? is;
        if (!waiver || (was && is)) continue;
        const { source, reason } = waiver;
        (is ? hidden : restored).push({ cluster: reader.name, where: name, ...finding, source, reason });
      }
    });
    const keyOf = ({ cluster, where, id, subject }: Change): string => `${cluster} ${where} ${id} ${subject}`;
    for (const changes of [hidden, restored]) changes.sort((a, b) => compareText(keyOf(a), keyOf(b)));

    const ok = readers.every(({ problems }) => problems.length === 0);
    scope.progress('', 0, 0);
    conclude(options, { ok, waivers: proposed.length, hidden, restored, coverage }, [
      ...describe('Would be hidden', hidden),
      ...describe('Would come back', restored),
      `${plural(proposed.length, 'waiver')} in place of ${scope.fleetSet.waivers.length.toLocaleString('en')}: ${plural(hidden.length, 'finding')} would be hidden, and ${restored.length.toLocaleString('en')} would come back. Nothing was changed.`,
      ...caveatsOf(coverage, readers, scope.now),
    ]);
  });
}

function describe(title: string, changes: readonly Change[]): string[] {
  if (changes.length === 0) return [];
  const rows = changes
    .slice(0, MAX_ROWS)
    .map((each) => [
      each.cluster,
      each.where,
      each.id,
      each.severity,
      each.subject,
      each.source,
      clip(each.reason, 80),
    ]);
  const more = changes.length - rows.length;
  return [
    `${title}:`,
    ...table(['CLUSTER', 'WHERE', 'ID', 'SEVERITY', 'IN', 'WAIVER', 'REASON'], rows),
    ...(more > 0 ? [`and ${more} more; --json shows them all`] : []),
    '',
  ];
}
