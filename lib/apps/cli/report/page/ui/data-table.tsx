import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { printable } from '../../../../../base/text.ts';
import { idOf } from '../model/answer.ts';
import { csvOf } from '../views/csv.ts';
import { Legend } from './cells.tsx';
import { Pager } from './pager.tsx';
import { Body, Head } from './table-parts.tsx';
import { type RowsState, useRows } from './use-rows.ts';

/** The view that is shown. Only one page of it is ever in the document. */
export function DataTable(state: RowsState): VNode {
  const { tab } = state;
  const rows = useRows(state);
  const { table, columns, sorted, grid } = rows;
  const heading = useRef<HTMLHeadingElement>(null);
  function toTop(): void {
    heading.current?.focus({ preventScroll: true });
    heading.current?.scrollIntoView();
  }
  function save(): void {
    const href = URL.createObjectURL(new Blob([csvOf(tab, table, sorted)], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: `${idOf(tab)}.csv` }).click();
    URL.revokeObjectURL(href);
  }

  return (
    <section id="view" aria-labelledby="view-title">
      <div class="heading">
        <h2 id="view-title" ref={heading} tabIndex={-1}>
          {tab.title}
        </h2>
        <p>{printable(table.description)}</p>
        <button type="button" onClick={save}>
          Save as CSV
        </button>
      </div>
      {tab.doubt && (
        <p class="note doubtful">{`▲ ${sorted.length > 0 ? 'There may be more.' : 'Unknown.'} ${printable(tab.doubt)}`}</p>
      )}
      {sorted.length === 0 && !tab.doubt && <p class="note">{table.empty}</p>}
      {sorted.length > 0 && (
        <>
          {columns.some(({ kind }) => kind === 'bar') && <Legend />}
          <Pager grid={grid} />
          <div class="scroller">
            <table>
              <Head rows={rows} />
              <Body rows={rows} state={state} />
            </table>
          </div>
          {grid.getPageCount() > 1 && <Pager grid={grid} toTop={toTop} />}
        </>
      )}
    </section>
  );
}
