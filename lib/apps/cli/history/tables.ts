import { join } from 'node:path';
import pLimit from 'p-limit';
import { remember } from '../../../base/collections.ts';
import { HISTORY } from '../../../clients/store/history.ts';
import type { Database } from '../../../clients/tables/duckdb.ts';
import { exactPath, literal, parquetRows } from '../../../clients/tables/sql.ts';
import { INDEX } from '../../../core/history/files.ts';
import type { Manifest, StateTable } from '../../../core/history/manifest.ts';
import { TABLES, type TableName } from '../../../core/history/tables.ts';
import type { LocalCopy } from './local-copy.ts';
import { MergedCopy } from './merged-copy.ts';

interface Merging {
  readonly of: StateTable;
  readonly columns: string;
  /** Clusters share the rows that have the same value here. Without it, each cluster has its own. */
  readonly key?: string;
}

const CONTENT = "md5_number_upper(concat_ws(' ', digest, platform, scanned_at, findings_hash, has_sbom)) AS content";

const MERGINGS = {
  containers: { of: 'containers', columns: '*' },
  images: { of: 'images', columns: `* EXCLUDE (finding_ids, package_ids), ${CONTENT}` },
  contents: { of: 'images', columns: `cluster, finding_ids, package_ids, ${CONTENT}`, key: 'content' },
  vulnerabilities: { of: 'vulnerabilities', columns: '*', key: 'id' },
  packages: { of: 'packages', columns: '*', key: 'id' },
} as const satisfies Record<string, Merging>;

type MergedName = keyof typeof MERGINGS;

/** The tables of some clusters, as views. Neither DuckDB nor a file is loaded before it is needed. */
export class Tables implements AsyncDisposable {
  readonly manifests: readonly Manifest[];
  readonly #copy: LocalCopy;
  readonly #attached = new Map<string, Promise<void>>();
  #database: Promise<Database> | undefined;

  constructor(manifests: readonly Manifest[], copy: LocalCopy) {
    this.manifests = manifests;
    this.#copy = copy;
  }

  get folders(): string[] {
    return [INDEX, HISTORY].map((folder) => join(this.#copy.root, folder));
  }

  /** Makes the views `stored_NAME`, with each cluster's rows as it wrote them. */
  async with(...names: readonly TableName[]): Promise<Database> {
    for (const name of names) await this.#view(`stored_${name}`, () => this.#rows(name, this.manifests));
    return this.#open();
  }

  /**
   * Makes the views `fleet_NAME`, which are quicker to read. One with a key has every value of it at least once, under
   * any cluster, and may have some that nothing uses.
   */
  async withMerged(...names: readonly MergedName[]): Promise<Database> {
    for (const name of names) await this.#view(`fleet_${name}`, () => this.#mergedRows(name));
    return this.#open();
  }

  #open(): Promise<Database> {
    this.#database ??= import('../../../clients/tables/duckdb.ts').then(({ Database }) => Database.open());
    return this.#database;
  }

  #view(view: string, select: () => Promise<string>): Promise<void> {
    return remember(this.#attached, view, async () => {
      const [database, rows] = await Promise.all([this.#open(), select()]);
      await database.run(`CREATE VIEW ${view} AS ${rows}`);
    });
  }

  async #rows(name: TableName, manifests: readonly Manifest[]): Promise<string> {
    const files = await pLimit(16).map(manifests, ({ files, changes }) =>
      this.#copy.sync(name === 'changes' ? changes.map(({ path }) => path) : [files[name] ?? []].flat()),
    );
    return parquetRows(files.flat(), TABLES[name]);
  }

  async #mergedRows(name: MergedName): Promise<string> {
    const { of, columns, key }: Merging = MERGINGS[name];
    const rowsOf = async (some: readonly Manifest[]): Promise<string> =>
      `SELECT ${columns} FROM (${await this.#rows(of, some)})`;
    const wanted = this.manifests.flatMap(({ files }) => files[of] ?? []);
    const copy = new MergedCopy(this.#copy.root, name, [columns, key, TABLES[of]]);
    const merged = await copy.covering(wanted, await this.#open(), async () => {
      const all = await rowsOf(this.manifests);
      const first = `SELECT ${key}, min(cluster) AS cluster FROM (${all}) GROUP BY ${key}`;
      return key ? `FROM (${all}) SEMI JOIN (${first}) USING (${key}, cluster)` : all;
    });
    const { covered = [], others = [] } = Object.groupBy(this.manifests, ({ files }) =>
      merged?.covers.has(files[of] ?? '') ? 'covered' : 'others',
    );
    const rest = await rowsOf(others);
    if (!merged) return rest;
    const isCurrent = key ? true : `cluster IN (${covered.map(({ cluster }) => literal(cluster)).join()})`;
    return `FROM read_parquet(${exactPath(merged.file)}, hive_partitioning = false) WHERE ${isCurrent} UNION ALL ${rest}`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.#attached.values());
    await (await this.#database?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }
}
