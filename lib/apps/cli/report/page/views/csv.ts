import { type Table, withRows } from '../../table.ts';
import { asCsv } from '../../text.ts';
import type { Tab } from '../model/answer.ts';

/** Every row of a view. The file travels without the page, so a last row says what the view may lack. */
export function csvOf({ doubt }: Tab, table: Table, rows: readonly unknown[]): string {
  const columns = [...table.columns, ...(doubt ? [{ title: 'Warning', value: () => undefined }] : [])];
  return asCsv({ csv: withRows({ ...table, rows, columns }, doubt ? [{ Warning: doubt }] : []) });
}
