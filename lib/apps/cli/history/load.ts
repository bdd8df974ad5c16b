// Turns the rows of the table `listed` back into what a live answer is made from.
import type { Database } from '../../../clients/tables/duckdb.ts';
import type { Package } from '../../../core/findings/packages.ts';
import { type ImageId, imageKey } from '../../../core/findings/results.ts';
import { entryKey, slotKey } from '../../../core/history/ledger.ts';
import type { JudgementRecord, PackageRecord } from '../../../core/history/tables.ts';
import { findingOfRecord } from '../../../features/fleet-index/index.ts';
import type { ClusterReader, Scope } from '../report/clusters.ts';
import type { Running, Selection } from '../report/selection.ts';
import { scopeCondition } from './filters.ts';
import type { Tables } from './tables.ts';

interface LoadedImage extends ImageId {
  readonly detail: string;
  readonly hasSbom: boolean;
}

/** More than the distinct findings or packages of any fleet. */
const PLACES = 1_000_000_000;
/** DuckDB cannot spill the text that it is joining together. */
const IMAGES_AT_ONCE = 1000;

/** Packages that `packagesFrom` lacks are left out. */
export async function loadImages(
  tables: Tables,
  { needsFindings, packagesFrom }: { readonly needsFindings: boolean; readonly packagesFrom: string | false },
): Promise<{
  resultOf(image: ImageId): Awaited<ReturnType<Selection['resultOf']>>;
  packagesOf(image: ImageId): Package[] | undefined;
}> {
  const database = await tables.withMerged(
    ...(needsFindings ? (['contents', 'vulnerabilities'] as const) : []),
    ...(packagesFrom ? (['packages'] as const) : []),
  );
  const chosen =
    'SELECT digest, platform, detail, has_sbom, content FROM copies SEMI JOIN listed USING (digest, platform)';
  const withLists = `SELECT DISTINCT ON (content) digest, platform, detail, has_sbom, finding_ids${packagesFrom ? ', package_ids' : ''}
    FROM fleet_contents JOIN (${chosen}) USING (content)`;
  await database.run(`CREATE TABLE loaded AS ${needsFindings ? withLists : chosen}`);
  const rows = await database.all<LoadedImage>('SELECT digest, platform, detail, has_sbom FROM loaded ORDER BY rowid');
  const numbers = new Map(rows.map((image, at) => [imageKey(image), at]));
  const findingsOf = needsFindings
    ? await loadLists(database, rows.length, { ids: 'finding_ids', from: 'fleet_vulnerabilities' }, findingOfRecord)
    : () => [];
  const packagesOf =
    packagesFrom &&
    (await loadLists(database, rows.length, { ids: 'package_ids', from: packagesFrom }, packageOfRecord));
  await database.run('DROP TABLE loaded');
  return {
    resultOf(image) {
      const at = numbers.get(imageKey(image)) ?? -1;
      return rows[at] && { ...JSON.parse(rows[at].detail), findings: findingsOf(at) };
    },
    packagesOf(image) {
      const at = numbers.get(imageKey(image)) ?? -1;
      return packagesOf && rows[at]?.hasSbom ? packagesOf(at) : undefined;
    },
  };
}

const packageOfRecord = ({ name, version, aliases, paths }: PackageRecord): Package => ({
  name,
  version,
  aliases,
  paths,
});

/**
 * Reads one list of each loaded image, with each distinct item once. Lists of small numbers, as JSON, cross into
 * JavaScript many times faster than lists of ids.
 */
async function loadLists<Row, Item>(
  database: Database,
  images: number,
  { ids, from }: { readonly ids: string; readonly from: string },
  itemOf: (row: Row) => Item,
): Promise<(image: number) => Item[]> {
  await database.run(`CREATE OR REPLACE TABLE numbered AS SELECT *, row_number() OVER ()::INTEGER AS number
    FROM (SELECT DISTINCT ON (id) * FROM ${from} SEMI JOIN (SELECT DISTINCT unnest(${ids}) AS id FROM loaded) USING (id))`);
  const items: Item[] = [];
  await database.each<Row>(
    'SELECT * EXCLUDE (cluster, id, names, number) FROM numbered ORDER BY number',
    undefined,
    (row) => items.push(itemOf(row)),
  );
  const lists = new Map<number, string>();
  for (let first = 0; first < images; first += IMAGES_AT_ONCE)
    await database.each<{ image: number; places: string }>(
      `SELECT image, string_agg(place * ${PLACES} + number) AS places
      FROM (SELECT rowid::INTEGER AS image, unnest(${ids}) AS id, generate_subscripts(${ids}, 1) AS place FROM loaded
        WHERE rowid >= ${first} AND rowid < ${first + IMAGES_AT_ONCE})
      JOIN numbered USING (id) GROUP BY image`,
      undefined,
      ({ image, places }) => lists.set(image, places),
    );
  return (image) => {
    const own: Item[] = [];
    for (const each of Float64Array.from(JSON.parse(`[${lists.get(image) ?? ''}]`)).sort())
      own.push(items[(each % PLACES) - 1] as Item);
    return own;
  };
}

interface Times {
  readonly since?: number;
  readonly judgement?: bigint;
}

const useKey = (use: Pick<Running, 'cluster' | 'namespace' | 'kind' | 'workload' | 'container'> & ImageId): string =>
  `${use.cluster} ${slotKey(use)} ${imageKey(use)}`;

export async function loadContainers(
  database: Database,
  scope: Scope,
  readers: ReadonlyMap<string, ClusterReader>,
  needsTimes: boolean,
): Promise<{ running: Running[]; times: Map<string, Times> }> {
  const { sql, values } = scopeCondition(scope);
  const running: Running[] = [];
  const times = new Map<string, Times>();
  // A cluster whose copy of a result is behind has no time for the findings that are new in the other.
  const timeColumns = `, judgement, CASE WHEN (cluster, digest, platform) IN (SELECT (cluster, digest, platform) FROM fleet_images
    SEMI JOIN copies USING (digest, platform, findings_hash)) THEN since END AS since`;
  await database.each<Times & { cluster: string; detail: string }>(
    `SELECT cluster, detail ${needsTimes ? timeColumns : ''} FROM fleet_containers SEMI JOIN listed USING (digest, platform) WHERE ${sql}`,
    values,
    ({ cluster, detail, since, judgement }) => {
      const { name, waivers } = readers.get(cluster) as ClusterReader;
      const row: Running = Object.assign(JSON.parse(detail), { cluster: name, waivers });
      running.push(row);
      if (since !== undefined) times.set(useKey(row), { since, judgement });
    },
  );
  return { running, times };
}

export async function firstSeenFinder(
  tables: Tables,
  times: ReadonlyMap<string, Times>,
): Promise<Selection['firstSeen']> {
  const ids = new Set(times.values().flatMap(({ judgement }) => (judgement === undefined ? [] : [judgement])));
  const later = new Map<string, number>();
  if (ids.size > 0)
    await (await tables.with('judgements')).each<JudgementRecord>(
      `SELECT DISTINCT id, advisory, package, first_seen FROM stored_judgements
      WHERE first_seen IS NOT NULL AND id IN (SELECT unnest(string_split($ids, ','))::BIGINT)`,
      { ids: [...ids].join() },
      (record) => later.set(`${record.id} ${entryKey(record)}`, record.firstSeen as number),
    );
  return (use, finding) => {
    const { since, judgement } = times.get(useKey(use)) ?? {};
    return since && (later.get(`${judgement} ${entryKey(finding)}`) ?? since);
  };
}
