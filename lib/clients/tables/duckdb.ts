// DuckDB is a native module of some 60 MB. Load this file with `import()`, and only when there is something to query.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance, type DuckDBValue, StatementType } from '@duckdb/node-api';
import { fieldName, fromColumn } from './columns.ts';
import { exactPath, literal } from './sql.ts';

export type Values = Record<string, DuckDBValue>;

/** The answer to a person's query. Its values are JSON. */
export interface Answer {
  readonly columns: readonly { readonly name: string; readonly isNumber: boolean }[];
  readonly rows: readonly (readonly unknown[])[];
}

/** A database in memory, over Parquet files on this machine. It loads no extension, and so uses no network. */
export class Database implements AsyncDisposable {
  readonly #instance: DuckDBInstance;
  readonly #connection: DuckDBConnection;
  readonly #spill: string;

  /** Past 2 GB of memory, work spills to a temporary folder. */
  static async open(): Promise<Database> {
    const spill = await mkdtemp(join(tmpdir(), 'ashore-query-'));
    const instance = await DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      enable_external_file_cache: 'false',
      memory_limit: '2GB',
      temp_directory: spill,
    });
    const connection = await instance.connect();
    // The files never change.
    await connection.run('SET GLOBAL parquet_metadata_cache = true');
    return new Database(instance, connection, spill);
  }

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection, spill: string) {
    this.#instance = instance;
    this.#connection = connection;
    this.#spill = spill;
  }

  /** Each has a connection of its own, since a new statement would end one that is still being read. */
  async run(sql: string, values?: Values): Promise<void> {
    const connection = await this.#instance.connect();
    await connection.run(sql, values).finally(() => connection.closeSync());
  }

  /** Writes a query's rows as a Parquet file. Row groups are small, since each is held in memory and read by one thread. */
  save(query: string, file: string): Promise<void> {
    const options = 'FORMAT parquet, ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 200000, COMPRESSION lz4';
    return this.run(`COPY (${query}) TO ${literal(file)} (${options})`);
  }

  /** Calls `take` for each row, with its columns as fields. Only a few thousand rows are held at once. */
  async each<Row>(sql: string, values: Values | undefined, take: (row: Row) => void): Promise<void> {
    const result = await this.#connection.stream(sql, values);
    const fields = result.columnNames().map(fieldName);
    for await (const rows of result.yieldRowsJs()) {
      for (const cells of rows) {
        const row: Record<string, unknown> = {};
        for (const [at, field] of fields.entries()) row[field] = fromColumn(cells[at]);
        take(row as Row);
      }
    }
  }

  async all<Row>(sql: string, values?: Values): Promise<Row[]> {
    const rows: Row[] = [];
    await this.each<Row>(sql, values, (row) => rows.push(row));
    return rows;
  }

  /** Runs one SELECT that a person typed. From then on, the database can open no file outside `folders`. */
  async select(sql: string, folders: readonly string[], maxRows: number): Promise<Answer> {
    await this.#connection.run(`SET allowed_directories = [${[...folders, this.#spill].flatMap((folder) => [literal(folder), exactPath(folder)]).join(',')}];
      SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true`);
    const statements = await this.#connection.extractStatements(sql);
    const statement = statements.count === 1 ? await statements.prepare(0) : undefined;
    if (statement?.statementType !== StatementType.SELECT)
      throw new Error('expected one SELECT; the index is read-only');
    const reader = await statement.streamAndReadUntil(maxRows + 1);
    if (reader.currentRowCount > maxRows)
      throw new Error(`the answer has more than ${maxRows.toLocaleString('en')} rows; add WHERE, GROUP BY or LIMIT`);
    const rows = reader.getRowsJS().map((cells) => cells.map(asJsonValue));
    const columns = reader.deduplicatedColumnNames().map((name, at) => ({
      name,
      isNumber: rows.some((cells) => typeof cells[at] === 'number'),
    }));
    return { columns, rows };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#connection.closeSync();
    this.#instance.closeSync();
    await rm(this.#spill, { recursive: true, force: true });
  }
}

/** A count is a BIGINT, and people expect a number. One that a number cannot hold becomes text. */
function asJsonValue(value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(asJsonValue);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, asJsonValue(each)]));
}
