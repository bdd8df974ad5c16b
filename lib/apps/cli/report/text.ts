import { stringify } from 'csv-stringify/sync';
import { clip, printable } from '../../../base/text.ts';
import { describeCoverage } from './coverage.ts';
import type { Presentation } from './presentation.ts';
import { type Cell, type Column, columnsFor, shortDigest, type Table } from './table.ts';

const MAX_CELL_LENGTH = 120;
/** A reason is in the last column, and may have several causes. */
const MAX_REASON_LENGTH = 300;

/** The last lines of the terminal format, which go to standard error when the output is a file or not for people. */
export function conclusionOf({ summary, data }: Presentation): string {
  return [...summary, ...describeCoverage(data.coverage, Date.parse(data.generatedAt))].map(printable).join('\n');
}

export function asTables(presentation: Presentation, limit: number): string {
  const tables = presentation.tables.map(({ table, isWhole }) => asTable(table, isWhole ? table.rows.length : limit));
  return `${[...tables, conclusionOf(presentation)].join('\n\n')}\n`;
}

/** Plain columns, as kubectl prints them, so that grep and awk work. */
export function asTable(table: Table, limit: number): string {
  const heading = `${table.title}. ${table.description}`;
  if (table.rows.length === 0) return `${heading}\n${table.empty}`;
  const rows = table.rows.slice(0, limit);
  const columns = columnsFor(table, 'table').map((column) => {
    const cells = [column.title.toUpperCase(), ...rows.map((row) => shown(column, column.value(row)))];
    const width = cells.reduce((widest, { length }) => Math.max(widest, length), 0);
    return cells.map((cell) => (column.kind === 'number' ? cell.padStart(width) : cell.padEnd(width)));
  });
  const lines = Array.from({ length: rows.length + 1 }, (_, at) =>
    columns
      .map((cells) => cells[at])
      .join('  ')
      .trimEnd(),
  );
  const more = table.rows.length - rows.length;
  return [heading, ...lines, ...(more > 0 ? [`and ${more} more; --limit 0 shows them all`] : [])].join('\n');
}

function shown({ kind }: Column<unknown>, cell: Cell): string {
  const text = printable(String(cell ?? '')) || '-';
  if (kind === 'digest') return shortDigest(text);
  // Names are never shortened, since a partial name cannot be searched for.
  return kind === 'name' ? text : clip(text, kind === 'reason' ? MAX_REASON_LENGTH : MAX_CELL_LENGTH);
}

/** A spreadsheet must not take a cell for a formula. */
export function asCsv({ csv }: Pick<Presentation, 'csv'>): string {
  const columns = columnsFor(csv, 'csv');
  const head = columns.map(({ title }) => title.toLowerCase().replaceAll(' ', '_'));
  const plain = (cell: Cell): Cell => (typeof cell === 'string' ? printable(cell).trim() : cell);
  const rows = csv.rows.map((row) => columns.map(({ value }) => plain(value(row))));
  // Where a semicolon is the separator, an unquoted one would start a cell.
  return stringify([head, ...rows], { escape_formulas: true, quoted_match: ';' });
}

/** The value is unchanged, but no character in the text can act on a terminal. */
export function asJson(value: object): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escaped)}\n`;
}
