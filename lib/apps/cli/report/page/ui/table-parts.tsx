import { Fragment, type VNode } from 'preact';
import { printable } from '../../../../../base/text.ts';
import { shortDigest } from '../../table.ts';
import { changed, formatAddress } from '../model/address.ts';
import { Bar, CellContent } from './cells.tsx';
import { DetailTable } from './detail-table.tsx';
import type { Rows, RowsState } from './use-rows.ts';

export function Head({ rows: { table, columns, grid } }: { readonly rows: Rows }): VNode {
  return (
    <thead>
      <tr>
        {!!table.details?.length && <td />}
        {grid.getAllLeafColumns().map((column, at) => {
          const direction = column.getIsSorted() && (column.getIsSorted() === 'desc' ? 'descending' : 'ascending');
          return (
            <th
              key={column.id}
              scope="col"
              class={columns[at]?.kind}
              data-sort={direction || undefined}
              aria-sort={(column.getSortIndex() === 0 && direction) || undefined}
            >
              <button
                type="button"
                onClick={() => column.toggleSorting(column.getSortIndex() > 0 ? direction === 'descending' : undefined)}
              >
                {printable(column.id)}
              </button>
            </th>
          );
        })}
      </tr>
    </thead>
  );
}

/** A row's button is named by the cells that tell it from its neighbours. */
function namesOf(columns: Rows['columns'], rows: readonly unknown[]): string[] {
  const cells = rows.map((row) =>
    columns.map(({ value, kind }) => (kind === 'digest' ? shortDigest(String(value(row))) : value(row))),
  );
  const namesWith = (count: number): string[] =>
    cells.map((own) =>
      printable(
        own
          .slice(0, count)
          .filter((cell) => cell !== undefined)
          .join(', '),
      ),
    );
  const enough = columns.findIndex((_, at) => new Set(namesWith(at + 1)).size === rows.length);
  return namesWith(enough === -1 ? columns.length : enough + 1);
}

export function Body({
  rows: { table, columns, grid },
  state: { tab, address },
}: {
  readonly rows: Rows;
  readonly state: RowsState;
}): VNode {
  const lines = grid.getRowModel().rows;
  const names = table.details?.length
    ? namesOf(
        columns,
        lines.map(({ original }) => original.row),
      )
    : [];
  const bar = columns.find(({ kind }) => kind === 'bar');
  const longest = bar ? table.rows.reduce<number>((most, row) => Math.max(most, Number(bar.value(row) ?? 0)), 0) : 0;

  function contentOf({ kind, value, url }: Rows['columns'][number], row: unknown, isFirst: boolean): VNode {
    if (kind === 'bar') return <Bar counts={table.facets?.(row).counts} longest={longest} />;
    const content = <CellContent kind={kind} value={value(row)} url={url?.(row)} />;
    const narrower = isFirst && tab.narrowTo?.(row);
    return narrower ? <a href={formatAddress(changed(address, { ...narrower, view: '' }))}>{content}</a> : content;
  }

  return (
    <tbody>
      {lines.map((line, at) => {
        const { row } = line.original;
        function toggle({ target }: MouseEvent): void {
          if (!(target as Element).closest('a, button') && getSelection()?.isCollapsed) line.toggleExpanded();
        }
        return (
          <Fragment key={line.id}>
            <tr class={line.getCanExpand() ? 'opens' : undefined} onClick={line.getCanExpand() ? toggle : undefined}>
              {line.getCanExpand() && (
                <td class="toggle">
                  <button
                    type="button"
                    aria-label={`Details of ${names[at]}`}
                    aria-expanded={line.getIsExpanded()}
                    onClick={() => line.toggleExpanded()}
                  />
                </td>
              )}
              {columns.map((column, place) => (
                <td
                  key={column.title}
                  class={`${column.kind ?? 'text'}${place === 0 ? ' first' : ''}`}
                  data-title={printable(column.title)}
                >
                  {contentOf(column, row, place === 0)}
                </td>
              ))}
            </tr>
            {line.getIsExpanded() && (
              <tr class="details">
                <td colSpan={columns.length + 1}>
                  {table.details?.map((detail) => (
                    <DetailTable key={detail.title} detail={detail} row={row} />
                  ))}
                </td>
              </tr>
            )}
          </Fragment>
        );
      })}
    </tbody>
  );
}
