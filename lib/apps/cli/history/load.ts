// Turns the rows of the table `listed` back into what a live answer is made from.
import { remember } from '../../../base/collections.ts';
import type { Database } from '../../../clients/tables/duckdb.ts';
import type { Finding } from '../../../core/findings/findings.ts';
import type { Package } from '../../../core/findings/packages.ts';
import { type ImageId, imageKey } from '../../../core/findings/results.ts';
import { entryKey, slotKey } from '../../../core/history/ledger.ts';
import type { JudgementRecord, PackageRecord, VulnerabilityRecord } from '../../../core/history/tables.ts';
import { findingOfRecord } from '../../../features/fleet-index/index.ts';
import type { ClusterReader, Scope } from '../report/clusters.ts';
import type { Running, Selection } from '../report/selection.ts';
import { scopeCondition } from './filters.ts';
import type { Tables } from './tables.ts';

interface LoadedImage extends ImageId {
  readonly detail: string;
  readonly hasSbom: boolean;
  /** For each finding, its number times `PLACES` plus its place in the result, separated by commas. */
  readonly places?: string;
}

/** More than a result of the largest size can have. */
const PLACES = 10_000_000;
/** DuckDB cannot spill the text that it is joining together. */
const IMAGES_AT_ONCE = 1000;

/** The packages are those in the table `named_packages`. */
export async function loadImages(
  tables: Tables,
  { needsFindings, needsPackages }: { readonly needsFindings: boolean; readonly needsPackages: boolean },
): Promise<{
  resultOf(image: ImageId): Awaited<ReturnType<Selection['resultOf']>>;
  packagesOf(image: ImageId): Package[] | undefined;
}> {
  const database = await (needsFindings ? tables.withMerged('contents', 'vulnerabilities') : tables.withMerged());
  const chosen =
    'SELECT digest, platform, detail, has_sbom, content FROM copies SEMI JOIN listed USING (digest, platform)';
  await database.run(
    needsFindings
      ? `CREATE TABLE loaded AS SELECT DISTINCT ON (content) digest, platform, detail, has_sbom, finding_ids${needsPackages ? ', package_ids' : ''}
        FROM fleet_contents JOIN (${chosen}) USING (content)`
      : `CREATE TABLE loaded AS SELECT *, []::BIGINT[] AS finding_ids FROM (${chosen})`,
  );
  // Lists of small numbers, as JSON, cross into JavaScript many times faster than lists of ids.
  await database.run(`CREATE TABLE numbered AS SELECT *, row_number() OVER ()::INTEGER AS number
    FROM (SELECT DISTINCT unnest(finding_ids) AS id FROM loaded)`);
  const findings = new Map<number, Finding>();
  if (needsFindings)
    await database.each<VulnerabilityRecord & { number: number }>(
      'SELECT DISTINCT ON (id) * EXCLUDE (cluster, id, names) FROM fleet_vulnerabilities JOIN numbered USING (id)',
      undefined,
      (record) => findings.set(record.number, findingOfRecord(record)),
    );
  const images = new Map<string, LoadedImage>();
  const [{ count = 0 } = {}] = await database.all<{ count: number }>('SELECT count(*)::INTEGER AS count FROM loaded');
  for (let first = 0; first < count; first += IMAGES_AT_ONCE)
    await database.each<LoadedImage>(
      `WITH part AS (SELECT rowid AS image, * FROM loaded WHERE rowid >= ${first} AND rowid < ${first + IMAGES_AT_ONCE})
    SELECT digest, platform, detail, has_sbom, places FROM part LEFT JOIN (
      SELECT image, string_agg(number::BIGINT * ${PLACES} + place) AS places
      FROM (SELECT image, unnest(finding_ids) AS id, generate_subscripts(finding_ids, 1) AS place FROM part)
      JOIN numbered USING (id) GROUP BY image) USING (image)`,
      undefined,
      (image) => images.set(imageKey(image), image),
    );
  function findingsOf({ places = '' }: LoadedImage): Finding[] {
    const placed = JSON.parse(`[${places}]`) as number[];
    const own = new Array<Finding>(placed.length);
    for (const each of placed) own[(each % PLACES) - 1] = findings.get(Math.floor(each / PLACES)) as Finding;
    return own;
  }
  const packages = new Map<string, Package[]>();
  if (needsPackages)
    await database.each<PackageRecord & ImageId>(
      `SELECT digest, platform, name, version, aliases, paths
      FROM (SELECT digest, platform, unnest(package_ids) AS id, generate_subscripts(package_ids, 1) AS place FROM loaded)
      JOIN named_packages USING (id) ORDER BY place`,
      undefined,
      (row) => remember(packages, imageKey(row), () => []).push(row),
    );
  await database.run('DROP TABLE loaded');
  return {
    resultOf(image) {
      const loaded = images.get(imageKey(image));
      return loaded && { ...JSON.parse(loaded.detail), findings: findingsOf(loaded) };
    },
    packagesOf: (image) => (images.get(imageKey(image))?.hasSbom ? (packages.get(imageKey(image)) ?? []) : undefined),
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
