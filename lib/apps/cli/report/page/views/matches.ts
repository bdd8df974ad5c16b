// The rows that `ashore find` prints for an advisory or a package.

import { remember } from '../../../../../base/collections.ts';
import { plural } from '../../../../../base/text.ts';
import type { Package } from '../../../../../core/findings/packages.ts';
import { matchTable } from '../../found-tables.ts';
import { type Hit, hitsIn } from '../../hits.ts';
import type { Query } from '../../query.ts';
import type { Match } from '../../search-images.ts';
import type { Table } from '../../table.ts';
import { type Tab, tab } from '../model/answer.ts';
import { type FleetUse, type Judgement, only } from '../model/fleet.ts';
import { imageAt, type Part } from '../model/part.ts';
import type { Search } from '../model/search.ts';

const MAX_MATCHES = 250_000;
const NO_RESULT: Judgement = { open: [], openAt: [], waived: [] };

interface Row {
  readonly use: FleetUse;
  readonly hit: Hit;
}

/** `undefined` past the limit. */
function rowsOf({ fleet, found, isSevere }: Part, search: Search, query: Query): Row[] | undefined {
  // Images share their base, so most lists of hits are worked out already.
  const known = new Map<string, Hit[]>();
  const flawed = fleet.findings.filter(({ at }) => search.findings[at]);
  const names = new Set([
    ...flawed.map(({ pkgName }) => pkgName),
    ...fleet.packages.flatMap(({ name }, at) => (search.packages[at] ? name : [])),
  ]);
  const isNear = fleet.findings.map(({ pkgName }) => names.has(pkgName));
  function hitsOf(use: FleetUse): Hit[] {
    const listed = (imageAt(fleet, use).packages ?? []).filter((at) => search.packages[at]);
    const judged = only(fleet, use.judged ?? NO_RESULT, (at) => isNear[at] as boolean);
    const waived = judged.waived.map(({ finding, waiver }) => [finding.at, waiver]);
    return remember(known, JSON.stringify([listed, judged.openAt, waived]), () =>
      hitsIn(
        query,
        judged,
        listed.map((at) => fleet.packages[at] as Package),
        fleet.feeds,
      )
        .filter(({ severity = 'UNKNOWN' }) => isSevere({ severity }))
        .flatMap((hit) => (hit.paths.length > 1 ? hit.paths.map((path) => ({ ...hit, paths: [path] })) : hit)),
    );
  }
  const rows: Row[] = [];
  for (const containers of names.size > 0 ? found : []) {
    const hits = new Map<FleetUse['judged'], Hit[]>();
    for (const { use } of containers)
      for (const hit of remember(hits, use.judged, () => hitsOf(use))) rows.push({ use, hit });
    if (rows.length > MAX_MATCHES) return undefined;
  }
  return rows;
}

export function matchesTabs(part: Part, doubt: string | undefined): Tab[] {
  const { search } = part;
  if (!search?.query || !(search.query.isAdvisory || search.findings.includes(1) || search.packages.includes(1)))
    return [];
  const rows = rowsOf(part, search, search.query);
  const tooMany = `There are more than ${plural(MAX_MATCHES, 'match', 'matches')}. Narrow the search, or set a filter.`;
  const urgency = ({ hit }: Row): number =>
    hit.waiver ? 2 : Number(!hit.advisories.some(({ exploited }) => exploited));
  const described = (): Table<Row> => {
    const sorted = (rows ?? []).sort((a, b) => urgency(a) - urgency(b) || a.use.at - b.use.at);
    // One row for each distinct hit and owner decides which columns there are.
    const samples = [
      ...Map.groupBy(sorted, ({ hit }) => hit).values(),
      ...Map.groupBy(sorted, ({ use }) => use.owner).values(),
    ];
    return over(matchTable(samples.map(([first]) => matchOf(first as Row))) as Table<Match>, sorted, matchOf);
  };
  const keyOf = ({ use, hit }: Row): string =>
    `${use.at} ${hit.package} ${hit.version} ${hit.paths} ${hit.waiver?.source}`;
  return [tab({ title: 'Matches', count: rows?.length ?? 0, doubt: rows ? doubt : tooMany, table: described, keyOf })];
}

const matchOf = ({ use, hit }: Row): Match => ({ ...use, ...hit });

/** A table's columns over other rows, each of which is turned into one of its own only when it is shown. */
function over<From, To>(
  { title, description, empty, columns, details = [] }: Table<To>,
  rows: readonly From[],
  convert: (row: From) => To,
): Table<From> {
  const converted = new Map<From, To>();
  const of = (row: From): To => remember(converted, row, () => convert(row));
  return {
    ...{ title, description, empty, rows },
    columns: columns.map(({ value, url, ...column }) => ({
      ...column,
      value: (row) => value(of(row)),
      url: (row) => url?.(of(row)),
    })),
    details: details.map((detail) => ({ ...detail, rows: (row) => detail.rows(of(row)) })),
  };
}
