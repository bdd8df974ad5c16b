import { rankOf, SEVERITIES, type Severity } from '../../../core/findings/findings.ts';

export type Counts<Key extends string> = Record<Key, number>;

export const WORST_FIRST: readonly Severity[] = SEVERITIES.toReversed();

/** Every key is there, with zero if need be. */
export function countBy<Key extends string>(keys: readonly Key[], values: Iterable<Key>): Counts<Key> {
  const counts = Object.fromEntries(keys.map((key) => [key, 0])) as Counts<Key>;
  for (const value of values) counts[value]++;
  return counts;
}

export function sumOf(numbers: readonly number[]): number {
  return numbers.reduce((sum, each) => sum + each, 0);
}

/** The levels that a `--severity` shows, worst first. */
export function levelsFrom(floor: Severity): Severity[] {
  return WORST_FIRST.filter((level) => rankOf(level) >= rankOf(floor));
}

export function worstOf(severities: readonly (Severity | undefined)[]): Severity | undefined {
  return WORST_FIRST.find((level) => severities.includes(level));
}
