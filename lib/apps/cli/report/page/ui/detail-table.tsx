import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { plural } from '../../../../../base/text.ts';
import type { Column, Detail } from '../../table.ts';
import { CellContent } from './cells.tsx';

const FIRST_ROWS = 10;
const MORE_ROWS = 500;
const KINDS: ReadonlyMap<string, Column<never>['kind']> = new Map([
  ['Severity', 'severity'],
  ['Scan', 'state'],
  ['Image', 'name'],
]);

/** One of the tables under an open row. */
export function DetailTable({
  detail,
  row,
}: {
  readonly detail: Detail<unknown>;
  readonly row: unknown;
}): VNode | null {
  const rows = useMemo(() => detail.rows(row), [detail, row]);
  const [most, setMost] = useState(FIRST_ROWS);
  if (rows.length === 0) return null;
  const columns = [...detail.columns.entries()].filter(([at]) => rows.some((cells) => (cells[at] ?? '') !== ''));
  const hidden = rows.length - most;
  return (
    <>
      <h3>{detail.title}</h3>
      <table>
        <thead>
          <tr>
            {columns.map(([, title]) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, most).map((cells, line) => (
            <tr key={line}>
              {columns.map(([at, title]) => {
                const cell = cells[at];
                const { text, url } = cell && typeof cell === 'object' ? cell : { text: cell, url: undefined };
                return (
                  <td key={title} data-title={title}>
                    <CellContent kind={KINDS.get(title)} value={text} url={url} />
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > FIRST_ROWS && (
        <button type="button" class="more" onClick={() => setMost(hidden > 0 ? most + MORE_ROWS : FIRST_ROWS)}>
          {hidden > 0 ? `${detail.title}: show more (${plural(hidden, 'row')} left)` : `${detail.title}: show fewer`}
        </button>
      )}
    </>
  );
}
