import { remember } from '../../../base/collections.ts';
import { hashOf } from '../../../base/hash.ts';
import { clip, plural } from '../../../base/text.ts';
import { IGNORED_CHECKS } from '../../../core/reports/audits/ignored-checks.ts';
import { hasExpired, hides, type Waiver } from '../../../core/waivers/waiver.ts';
import type { WaiverRow } from '../../../features/waivers/index.ts';
import { conclude } from '../../terminal/output.ts';
import { ClusterReader, inSteps } from '../report/clusters.ts';
import type { Coverage } from '../report/coverage.ts';
import type { ScopeOptions } from '../report/options.ts';
import { table } from '../report/table.ts';
import { asTable } from '../report/text.ts';
import { inScope } from '../report/view.ts';
import { caveatsOf, visitFleet } from './visit.ts';

/** A waiver's own fields are absent when its spec is invalid. */
interface Listed extends Partial<Waiver> {
  readonly source: string;
  /** Absent for one of the fleet's set. */
  readonly cluster?: string;
  readonly state: WaiverRow['state'] | 'HidesNothing';
  readonly message?: string;
  /** How many findings it hides. One finding in two workloads is two. */
  readonly matches: number;
}

export function listWaivers(options: ScopeOptions & { readonly json?: boolean }): Promise<void> {
  return inScope(options, async (scope) => {
    const { fleetSet, now } = scope;
    const readers = scope.clusters.map((name) => new ClusterReader(scope, name));
    const ofFleet = new Map(fleetSet.waivers.map((waiver) => [waiver, 0]));
    const ofClusters = new Map<string, number>();
    const annotations = new Map<string, Listed & { matches: number }>();
    const coverage = await visitFleet(scope, readers, ({ reader: { name: cluster, waivers }, name, under }) => {
      for (const waiver of under(waivers).flatMap(({ by }) => by)) {
        const [matches, key] = [ofFleet.get(waiver), `${cluster} ${waiver.source}`];
        if (matches !== undefined) ofFleet.set(waiver, matches + 1);
        else if (waiver.source !== IGNORED_CHECKS) ofClusters.set(key, (ofClusters.get(key) ?? 0) + 1);
        else
          remember(annotations, hashOf([key, name, waiver.ids]), () => ({
            ...waiver,
            source: `annotation on ${name}`,
            cluster,
            state: 'InForce' as const,
            matches: 0,
          })).matches++;
      }
    });
    const own = await inSteps(scope, 'waivers', readers, async (reader) => {
      const rows: Listed[] = [];
      await reader.read('waiverObjects', ({ waiver, ...row }) =>
        rows.push({
          ...waiver,
          ...row,
          cluster: reader.name,
          matches: ofClusters.get(`${reader.name} ${row.source}`) ?? 0,
        }),
      );
      return rows;
    });
    const stateOf = (waiver: Waiver): Listed['state'] =>
      hasExpired(waiver, now) ? 'Expired' : hides(waiver) ? 'InForce' : 'HidesNothing';
    const waivers: Listed[] = [
      ...Array.from(ofFleet, ([waiver, matches]) => ({ ...waiver, state: stateOf(waiver), matches })),
      ...own.flat(),
      ...[...annotations.keys()].sort().flatMap((key) => annotations.get(key) ?? []),
    ];

    const ok = !fleetSet.problem && readers.every(({ problems }) => problems.length === 0);
    scope.progress('', 0, 0);
    conclude(options, { ok, appliedAt: fleetSet.appliedAt, waivers, coverage }, [
      ...describe(waivers, coverage),
      ...caveatsOf(coverage, readers, now),
    ]);
  });
}

function describe(waivers: readonly Listed[], { isComplete }: Coverage): string[] {
  const holding = waivers.filter(({ state }) => state === 'InForce');
  const unused = holding.filter(({ matches }) => matches === 0).length;
  const listed = table<Listed>({
    title: 'Waivers',
    description: 'Matches are findings that it hides, counted in each place.',
    empty: 'There are none.',
    rows: waivers,
    columns: [
      { title: 'Cluster', value: ({ cluster }) => cluster ?? '(fleet)' },
      { title: 'Waiver', value: ({ source }) => source, kind: 'name' },
      { title: 'Ids', value: ({ ids }) => ids && clip(ids.join(','), 50) },
      { title: 'State', value: ({ state, matches }) => (state === 'InForce' && matches === 0 ? 'Unused' : state) },
      { title: 'Expires', value: ({ ids, expiresAt }) => ids && (expiresAt ?? 'never') },
      { title: 'Matches', value: ({ matches }) => matches, kind: 'number' },
      {
        title: 'Reason',
        value: ({ state, reason, message }) => (state === 'Invalid' ? message : reason),
        kind: 'reason',
      },
    ],
  });
  const doubt = unused > 0 && !isComplete ? ' in what could be read, which is not everything' : '';
  return [
    ...asTable(listed, waivers.length).split('\n'),
    '',
    `${plural(waivers.length, 'waiver')}: ${holding.length.toLocaleString('en')} in force, of which ${unused.toLocaleString('en')} unused${doubt}.`,
  ];
}
