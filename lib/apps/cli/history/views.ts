// The views that `ashore sql` offers. docs/index.md lists their columns, which programs may rely on.
import type { Database } from '../../../clients/tables/duckdb.ts';
import type { TableName } from '../../../core/history/tables.ts';
import type { FleetIndex } from '../report/clusters.ts';
import type { Tables } from './tables.ts';

interface View {
  readonly needs: readonly TableName[];
  readonly sql: string;
}

const PLACE = 'c.cluster, c.namespace, c.kind, c.workload, c.container, c.owner, c.image, c.digest, c.platform';
const inImages = (ids: string): string =>
  `stored_containers c JOIN (SELECT cluster, digest, platform, unnest(${ids}) AS id FROM stored_images) i USING (cluster, digest, platform)`;

export const VIEWS = {
  containers: {
    needs: ['containers', 'images'],
    sql: `SELECT ${PLACE}, c.pods, c.state, c.reason, i.os, i.scanned_at, i.database_built_at
      FROM stored_containers c LEFT JOIN stored_images i USING (cluster, digest, platform)`,
  },
  packages: {
    needs: ['containers', 'images', 'packages'],
    sql: `SELECT ${PLACE}, p.name AS package, p.version, p.paths
      FROM ${inImages('package_ids')} JOIN stored_packages p ON p.cluster = c.cluster AND p.id = i.id`,
  },
  findings: {
    needs: ['containers', 'images', 'vulnerabilities', 'judgements'],
    sql: `SELECT ${PLACE}, v.package, v.version, v.path, v.advisory, v.severity, v.fixed_version,
        coalesce(j.first_seen, c.since) AS first_seen, j.waiver, v.score, v.title, v.url
      FROM ${inImages('finding_ids')} JOIN stored_vulnerabilities v ON v.cluster = c.cluster AND v.id = i.id
      LEFT JOIN stored_judgements j ON j.cluster = c.cluster AND j.id = c.judgement AND j.finding_id = v.id`,
  },
  checks: { needs: ['checks'], sql: 'SELECT * EXCLUDE (waiver_detail) FROM stored_checks' },
  changes: {
    needs: ['changes'],
    sql: 'SELECT s.* EXCLUDE (sequence) FROM stored_changes s JOIN clusters USING (cluster) WHERE time >= kept_since',
  },
} as const satisfies Record<string, View>;

export type ViewName = keyof typeof VIEWS;

export interface Source extends Pick<FleetIndex, 'clusters'> {
  readonly tables: Tables;
}

/** Only these views' files are fetched and checked. The table `clusters` is always there. */
export async function withViews(
  { tables, clusters }: Source,
  all: readonly string[],
  names: readonly ViewName[],
): Promise<Database> {
  const database = await tables.with(...names.flatMap((name) => VIEWS[name].needs));
  const rows = all.map((cluster) => {
    const manifest = tables.manifests.find((each) => each.cluster === cluster);
    const problem = manifest ? clusters.get(cluster)?.problem : 'it has no index';
    return {
      cluster,
      as_of: manifest?.readAt,
      problem,
      history_since: manifest?.startedAt,
      kept_since: manifest?.keptSince,
    };
  });
  const shape = {
    cluster: 'VARCHAR',
    as_of: 'TIMESTAMP',
    problem: 'VARCHAR',
    history_since: 'TIMESTAMP',
    kept_since: 'TIMESTAMP',
  };
  await database.run(
    `CREATE TABLE clusters AS SELECT unnest(from_json($rows, '${JSON.stringify([shape])}'), recursive := true)`,
    {
      rows: JSON.stringify(rows),
    },
  );
  for (const name of names) await database.run(`CREATE VIEW ${name} AS ${VIEWS[name].sql}`);
  return database;
}
