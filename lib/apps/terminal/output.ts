import Table from 'cli-table3';
import { printable } from '../../base/text.ts';

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const BORDERLESS = { ...Object.fromEntries(BORDERS.split(' ').map((name) => [name, ''])), middle: '  ' };

/** Columns as kubectl prints them. */
export function table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string[] {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const drawn = new Table({ head: [...head], chars: BORDERLESS, style });
  for (const row of rows) drawn.push(row.map((cell) => printable(String(cell))));
  return drawn
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
}

/** Prints a command's result in the form that was asked for, and sets the exit code by `ok`. */
export function conclude<T extends { readonly ok: boolean }>(
  { json }: { readonly json?: boolean | undefined },
  result: T,
  lines: readonly string[],
): void {
  console.log(json ? JSON.stringify(result, null, 2) : lines.map(printable).join('\n'));
  if (!result.ok) process.exitCode = 1;
}
