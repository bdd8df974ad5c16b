// Finds in SQL the images that may matter to an answer, and loads only those. The others have a current scan everywhere
// and no match, so they are only counted. What is loaded goes through the same code as a live answer.
import type { Database } from '../../../clients/tables/duckdb.ts';
import { type Package, plainName } from '../../../core/findings/packages.ts';
import type { ImageId } from '../../../core/findings/results.ts';
import type { ClusterReader, Scope } from '../report/clusters.ts';
import type { Query } from '../report/query.ts';
import { imageTermOf } from '../report/query-image.ts';
import type { Selection, Unlisted, Wanted } from '../report/selection.ts';
import { likeOf, scopeCondition } from './filters.ts';
import { firstSeenFinder, loadContainers, loadImages } from './load.ts';
import type { Tables } from './tables.ts';

const hasName = (parameter: string): string => `names LIKE $${parameter} ESCAPE '\\'`;
const nameIs = (term: string): string => `%\n${likeOf(plainName(term))}\n%`;

export async function selectFromIndex(
  tables: Tables,
  scope: Scope,
  readers: readonly ClusterReader[],
  wanted: Wanted,
  /** Images that a cluster which was read live also runs. */
  alsoLive: readonly ImageId[],
): Promise<Selection> {
  const query = typeof wanted === 'object' ? wanted : undefined;
  const needsPackages = query ? !query.isAdvisory && !query.isSecret : wanted === 'all with packages';
  const database = await tables.withMerged('containers', 'images');
  // These are fetched and checked while DuckDB works. Whoever needs one gets its error.
  if (wanted !== 'gaps')
    tables
      .withMerged('contents', 'vulnerabilities', ...(needsPackages ? (['packages'] as const) : []))
      .catch(() => undefined);
  await chooseCopies(database, scope);
  await database.run(
    `CREATE TABLE listed AS SELECT DISTINCT digest, platform FROM uses LEFT JOIN copies USING (digest, platform)
    WHERE ${query ? !!query.isSecret : wanted !== 'gaps'} OR (is_current AND is_plain AND (has_sbom OR NOT ${needsPackages})) IS NOT TRUE
      OR digest IN (SELECT unnest(string_split($live, ' ')))`,
    { live: alsoLive.map(({ digest }) => digest).join(' ') },
  );
  if (query && !query.isSecret) await listMatches(tables, query, needsPackages);

  const byName = new Map(readers.map((reader) => [reader.name, reader]));
  const images = await loadImages(tables, {
    needsFindings: wanted !== 'gaps',
    packagesFrom: needsPackages && (query ? 'named_packages' : 'fleet_packages'),
  });
  const { running, times } = await loadContainers(database, scope, byName, !!query);
  return {
    running,
    unlisted: await countUnlisted(database),
    resultOf: async (image) => images.resultOf(image),
    packagesOf: async (image) => images.packagesOf(image),
    firstSeen: query && (await firstSeenFinder(tables, times)),
    similar: query && needsPackages ? () => similarPackages(database, query) : undefined,
  };
}

/** Each cluster has its own copy of an image's result. The newest answers for them all, as the store's would. */
async function chooseCopies(database: Database, scope: Scope): Promise<void> {
  const { sql, values } = scopeCondition(scope);
  await database.run(
    `CREATE TABLE uses AS SELECT cluster, digest, platform, epoch_ms(current_until) >= $now AS is_current
    FROM fleet_containers WHERE ${sql}`,
    { ...values, now: BigInt(scope.now) },
  );
  await database.run(
    `CREATE TABLE copies AS SELECT DISTINCT ON (digest, platform) digest, platform, content, detail, database_built_at,
      has_sbom, findings_hash, names AS secrets, NOT has_caveats AND epoch_ms(database_built_at) > $freshAfter AS is_plain
    FROM fleet_images ORDER BY scanned_at DESC, cluster`,
    { freshAfter: scope.now - scope.maxDatabaseAgeMs },
  );
}

/** It may list too many images, and never too few. */
async function listMatches(tables: Tables, query: Query, needsPackages: boolean): Promise<void> {
  const database = await tables.withMerged(
    'contents',
    'vulnerabilities',
    ...(needsPackages ? (['packages'] as const) : []),
  );
  const name = { name: nameIs(query.term) };
  const holding = (ids: string, table: string): string =>
    `SELECT digest, platform FROM copies
    SEMI JOIN (FROM (SELECT content, unnest(${ids}) AS id FROM fleet_contents) SEMI JOIN ${table} USING (id)) USING (content)`;
  await database.run(
    `CREATE TABLE named_findings AS SELECT DISTINCT id FROM fleet_vulnerabilities WHERE ${hasName('name')}`,
    name,
  );
  if (needsPackages)
    await database.run(`CREATE TABLE named_packages AS SELECT * FROM fleet_packages WHERE ${hasName('name')}`, name);
  const sources = [
    `SELECT digest, platform FROM fleet_containers WHERE ${hasName('image')} OR ${hasName('digest')}`,
    `SELECT digest, platform FROM copies WHERE secrets LIKE $name ESCAPE '\\'`,
    holding('finding_ids', 'named_findings'),
    ...(needsPackages ? [holding('package_ids', 'named_packages')] : []),
  ];
  const containing = (text: string): string => `%${likeOf(plainName(text))}%`;
  const digest = /[a-f0-9]{12,}$/i.exec(query.version ?? query.term)?.[0] ?? query.term;
  await database.run(
    `INSERT INTO listed SELECT * FROM ((${sources.join(') UNION (')})) SEMI JOIN uses USING (digest, platform) EXCEPT FROM listed`,
    { ...name, image: containing(imageTermOf(query)), digest: containing(digest) },
  );
}

async function countUnlisted(database: Database): Promise<Unlisted> {
  const rest = 'uses ANTI JOIN listed USING (digest, platform)';
  const containers = await database.all<{ cluster: string; count: number }>(
    `SELECT cluster, count(*)::INTEGER AS count FROM ${rest} GROUP BY cluster`,
  );
  const [images] = await database.all<{ count: number; oldest?: string; newest?: string }>(
    `SELECT count(*)::INTEGER AS count, arg_min(detail, database_built_at) ->> 'databaseBuiltAt' AS oldest,
      arg_max(detail, database_built_at) ->> 'databaseBuiltAt' AS newest
    FROM copies SEMI JOIN (FROM ${rest}) USING (digest, platform)`,
  );
  return {
    containers: new Map(containers.map(({ cluster, count }) => [cluster, count])),
    images: images?.count ?? 0,
    databaseBuilds: [images?.oldest ?? [], images?.newest ?? []].flat(),
  };
}

async function similarPackages(database: Database, { term }: Query): Promise<Package[]> {
  return database.all<Package>(
    `SELECT DISTINCT name, version FROM fleet_packages
    SEMI JOIN (SELECT unnest(package_ids) AS id FROM fleet_contents
      SEMI JOIN (FROM copies SEMI JOIN uses USING (digest, platform)) USING (content)) USING (id)
    WHERE contains(names, $term)`,
    { term: plainName(term) },
  );
}
