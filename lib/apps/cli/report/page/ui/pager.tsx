import type { VNode } from 'preact';
import { PAGE_SIZES } from '../model/address.ts';
import type { Grid } from './use-rows.ts';

interface Props {
  readonly grid: Grid;
  /** The lower pager takes the reader back to the first row. */
  readonly toTop?: () => void;
}

/** Its buttons are never disabled, since a disabled button loses the focus. */
export function Pager({ grid, toTop }: Props): VNode {
  const { pageIndex, pageSize } = grid.state.pagination;
  const total = grid.getRowCount();
  const [first, last] = [pageIndex * pageSize + 1, Math.min(total, (pageIndex + 1) * pageSize)];
  const button = (label: string, isPossible: boolean, turn: () => void): VNode => (
    <button
      type="button"
      aria-disabled={!isPossible}
      onClick={() => {
        if (!isPossible) return;
        turn();
        toTop?.();
      }}
    >
      {label}
    </button>
  );
  return (
    <div class="pager">
      <span
        role={toTop ? undefined : 'status'}
      >{`${first.toLocaleString('en')}–${last.toLocaleString('en')} of ${total.toLocaleString('en')}`}</span>
      {!toTop && (
        <select
          aria-label="Rows on a page"
          value={pageSize}
          onChange={({ currentTarget }) => grid.setPageSize(Number(currentTarget.value))}
        >
          {PAGE_SIZES.map((size) => (
            <option key={size} value={size}>
              {size} rows
            </option>
          ))}
        </select>
      )}
      {button('Previous', grid.getCanPreviousPage(), () => grid.previousPage())}
      {button('Next', grid.getCanNextPage(), () => grid.nextPage())}
    </div>
  );
}
