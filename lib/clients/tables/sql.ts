// Pieces of SQL, in DuckDB's dialect.
import { type ColumnType, columnName } from './columns.ts';

const SQL_TYPES: Readonly<Record<ColumnType, string>> = {
  text: 'VARCHAR',
  texts: 'VARCHAR[]',
  int: 'INTEGER',
  double: 'DOUBLE',
  boolean: 'BOOLEAN',
  time: 'TIMESTAMP',
  id: 'BIGINT',
  ids: 'BIGINT[]',
};

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** DuckDB takes every path that it reads for a glob. */
export const exactPath = (path: string): string => literal(path.replace(/[[*?]/g, '[$&]'));

/** A query for the rows of these files, which has its columns even if there is no file. */
export function parquetRows(files: readonly string[], columns: Readonly<Record<string, ColumnType>>): string {
  const nulls = Object.entries(columns).map(([field, type]) => `NULL::${SQL_TYPES[type]} AS "${columnName(field)}"`);
  return files.length > 0
    ? `FROM read_parquet([${files.map(exactPath).join(',')}], hive_partitioning = false)`
    : `SELECT ${nulls.join(', ')} WHERE false`;
}
