export function chunk<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Keeps the first item of each identity. */
export function uniqueBy<T>(items: Iterable<T>, identity: (item: T) => string): T[] {
  const seen = new Map<string, T>();
  for (const item of items) remember(seen, identity(item), () => item);
  return [...seen.values()];
}

interface Cache<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The cached value for a key, made on first use. */
export function remember<K, V>(cache: Cache<K, V>, key: K, make: () => V): V {
  const known = cache.get(key);
  if (known !== undefined) return known;
  const made = make();
  cache.set(key, made);
  return made;
}

/** Orders by code unit, so that the result does not depend on the machine's locale. */
export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

/** The items of all the lists. An item occurs as often as in the list that has it most often. */
export function unionBy<T>(lists: readonly (readonly T[])[], keyOf: (item: T) => string): T[] {
  if (lists.length === 1) return lists.flat() as T[];
  const union = new Map<string, T[]>();
  for (const [key, same] of lists.flatMap((list) => [...Map.groupBy(list, keyOf)])) {
    if (same.length > (union.get(key)?.length ?? 0)) union.set(key, same);
  }
  return [...union.values()].flat();
}
