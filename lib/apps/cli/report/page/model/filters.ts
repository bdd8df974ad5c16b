import type { Severity } from '../../../../../core/findings/findings.ts';
import { levelsFrom } from '../../counts.ts';

/** An empty one lets everything through. */
export interface Filters {
  readonly cluster: string;
  readonly namespace: string;
  readonly owner: string;
  readonly severity: string;
  readonly q: string;
}

export const NO_FILTERS: Filters = { cluster: '', namespace: '', owner: '', severity: '', q: '' };

/** As an owner, it stands for what has none. No label has this value. */
export const NOBODY = '-';

export interface Placed {
  readonly cluster: string;
  readonly namespace?: string | undefined;
  readonly owner?: string | undefined;
}

export const ownerKey = (owner: string | undefined): string => owner?.toLowerCase() || NOBODY;

/** The three filters must hold for one and the same row. */
export function placeMatcher({ cluster, namespace, owner }: Filters): (row: Placed) => boolean {
  return (row) =>
    (!cluster || row.cluster === cluster) &&
    (!namespace || row.namespace === namespace) &&
    (!owner || ownerKey(row.owner) === owner);
}

/** A page never shows less severe findings than its command did. */
export function floorOf({ severity }: Filters, minSeverity: Severity): Severity {
  return levelsFrom(minSeverity).find((level) => level.toLowerCase() === severity) ?? minSeverity;
}

export const wordsOf = (text: string): string[] => [...new Set(text.toLowerCase().match(/\S+/g))];

export const isAnySet = (filters: Filters): boolean =>
  (Object.keys(NO_FILTERS) as (keyof Filters)[]).some((name) => filters[name]);
