// The part of the page's address after "#", which holds all that decides what is shown.
import { type Filters, NO_FILTERS } from './filters.ts';

export interface SortKey {
  /** A column's title. */
  readonly id: string;
  readonly desc: boolean;
}

export interface Address extends Filters {
  /** Empty for the first one that has rows. */
  readonly view: string;
  /** The first decides, and the others break its ties. */
  readonly sort: readonly SortKey[];
  readonly page: number;
  readonly size: number;
}

export const PAGE_SIZES: readonly number[] = [25, 50, 100, 250];
export const START: Address = { ...NO_FILTERS, view: '', sort: [], page: 1, size: 25 };

export function parseAddress(hash: string): Address {
  const pairs = Array.from(new URLSearchParams(hash.replace(/^#/, '')), ([key, value]) => [key.toLowerCase(), value]);
  const given = new URLSearchParams(pairs as [string, string][]);
  const name = (key: string): string => given.get(key)?.trim() ?? '';
  const [page, size] = [Number(name('page')), Number(name('size'))];
  return {
    cluster: name('cluster'),
    namespace: name('namespace').toLowerCase(),
    owner: name('owner').toLowerCase(),
    severity: name('severity').toLowerCase(),
    q: given.get('q') ?? '',
    view: name('view').toLowerCase(),
    sort: given.getAll('sort').map((key) => ({ id: key.replace(/\.(asc|desc)$/, ''), desc: key.endsWith('.desc') })),
    page: Number.isSafeInteger(page) && page > 0 ? page : START.page,
    size: PAGE_SIZES.includes(size) ? size : START.size,
  };
}

export function formatAddress(address: Address): string {
  const pairs = (Object.keys(START) as (keyof Address)[]).flatMap((key): [string, string][] => {
    if (key === 'sort') return address.sort.map(({ id, desc }) => [key, `${id}.${desc ? 'desc' : 'asc'}`]);
    return address[key] === START[key] ? [] : [[key, String(address[key])]];
  });
  return `#${new URLSearchParams(pairs)}`;
}

/** Any other change leads back to the first page, and another view has other columns to sort by. */
export function changed(address: Address, change: Partial<Address>): Address {
  const sort = change.view === undefined || change.view === address.view ? address.sort : [];
  return { ...address, page: 1, sort, ...change };
}
