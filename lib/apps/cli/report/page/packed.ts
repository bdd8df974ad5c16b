// Rows as columns, in which each distinct value stands once. That is small, and a browser reads it quickly.
import { remember } from '../../../../base/collections.ts';

interface PackedColumn {
  readonly values: readonly unknown[];
  /** For each row, the step from the last row's value to its own. Place -1 is an absent value. */
  readonly steps: readonly number[];
}

export interface Packed<Row> {
  readonly length: number;
  readonly columns: { readonly [Field in keyof Row]?: PackedColumn };
}

/** Numbers that follow each other become a run of ones, which gzip removes. */
export const toSteps = (numbers: readonly number[]): number[] =>
  numbers.map((number, at) => number - (numbers[at - 1] ?? 0));

export function fromSteps(steps: readonly number[]): number[] {
  let number = 0;
  return steps.map((step) => {
    number += step;
    return number;
  });
}

/** Gives each distinct value a place in `values`. */
export class Dictionary<Value> {
  readonly values: Value[] = [];
  readonly #places = new Map<unknown, number>();
  readonly #objects = new WeakMap<object, number>();

  placeOf(value: Value): number {
    const add = (): number => this.values.push(value) - 1;
    if (typeof value !== 'object' || value === null) return remember(this.#places, value, add);
    return remember(this.#objects, value, () => remember(this.#places, JSON.stringify(value), add));
  }
}

export function pack<Row extends object>(rows: readonly Row[]): Packed<Row> {
  const fields = new Set<keyof Row>();
  for (const row of rows) for (const field in row) fields.add(field);
  const columns = Array.from(fields, (field) => {
    const dictionary = new Dictionary<unknown>();
    const places = rows.map((row) => (row[field] === undefined ? -1 : dictionary.placeOf(row[field])));
    return [field, { values: dictionary.values, steps: toSteps(places) }];
  });
  return { length: rows.length, columns: Object.fromEntries(columns) };
}

export function unpack<Row>({ length, columns }: Packed<Row>): Row[] {
  const blank = Object.fromEntries(Object.keys(columns).map((field) => [field, undefined]));
  const rows = Array.from({ length }, (): Record<string, unknown> => ({ ...blank }));
  for (const [field, { values, steps }] of Object.entries(columns) as [string, PackedColumn][]) {
    let place = 0;
    for (let at = 0; at < length; at++) {
      place += steps[at] as number;
      if (place >= 0) (rows[at] as Record<string, unknown>)[field] = values[place];
    }
  }
  return rows as Row[];
}
