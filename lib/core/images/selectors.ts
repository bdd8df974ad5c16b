import { chunk, uniqueBy } from '../../base/collections.ts';
import type { StringMap } from '../../clients/kube/objects.ts';
import type { Workload } from '../../clients/kube/outlines.ts';

/** A label must have one of these values. */
interface Requirement {
  readonly key: string;
  readonly values: readonly string[];
}

/**
 * The labels that all of a controller's pods must have. The selector's other terms are ignored: they only narrow it,
 * and owner references decide in the end.
 */
export type PodSelector = readonly Requirement[];

/** Under the 8 KB at which proxies commonly refuse a URL. The server reads the whole namespace for each list, so fewer is better. */
const MAX_SELECTOR_LENGTH = 6000;
// The API server does not validate a custom workload's selector, and its text goes into our query.
const isPlain = (text: unknown): text is string => typeof text === 'string' && /^[\w./-]{1,317}$/.test(text);

/** Empty when the object has no usable selector. ReplicationControllers have a bare map. */
export function podSelectorOf({ spec }: Workload): PodSelector {
  return requirementsOf(spec?.selector);
}

/** The terms of a selector that name the values a label must have. */
export function requirementsOf(selector: object | undefined): PodSelector {
  const { matchLabels, matchExpressions, ...bare } = (selector ?? {}) as Readonly<Record<string, unknown>>;
  const labels = Object.entries({ ...bare, ...(matchLabels as StringMap | undefined) });
  const expressions = Array.isArray(matchExpressions) ? matchExpressions.filter((term) => term?.operator === 'In') : [];
  return [...labels.map(([key, value]) => ({ key, values: [value] })), ...expressions].filter(
    ({ key, values }) => isPlain(key) && Array.isArray(values) && values.length > 0 && values.every(isPlain),
  );
}

/** Selects by a label written as `key=value`. It is empty if the text is no label. */
export function labelSelectorOf(label: string): PodSelector {
  const [key, value] = label.split('=');
  return isPlain(key) && isPlain(value) ? [{ key, values: [value] }] : [];
}

export const format = ({ key, values }: Requirement): string => `${key} in (${values.join(',')})`;

export function anyOf(key: string, values: Iterable<string>): string[] {
  const distinct = [...new Set(values)];
  // A comma takes three characters in a URL.
  const longest = distinct.reduce((most, { length }) => Math.max(most, length + 3), 1);
  return chunk(distinct, Math.floor(MAX_SELECTOR_LENGTH / longest)).map((some) => format({ key, values: some }));
}

/**
 * Returns a few label selectors that together match every pod that any of the given ones matches. It keeps each
 * selector's least common requirement, and merges requirements on the same key into one `in`. A hundred workloads from
 * one chart then cost one list.
 */
export function mergeSelectors(all: readonly PodSelector[]): string[] {
  const selectors = uniqueBy(all, (selector) => selector.map(format).sort().join());
  const users = Map.groupBy(selectors.flat(), format);
  const rarity = (term: Requirement): number => users.get(format(term))?.length ?? 0;
  const picks = selectors.map((selector) => ({
    selector,
    term: selector.reduce((a, b) => (rarity(b) < rarity(a) ? b : a)),
  }));
  return [...Map.groupBy(picks, ({ term }) => term.key)].flatMap(([key, sharing]) =>
    sharing.length === 1
      ? sharing.map(({ selector }) => selector.map(format).join(','))
      : anyOf(
          key,
          sharing.flatMap(({ term }) => term.values),
        ),
  );
}

/** Whether every pod that `narrow` selects is selected by `wide` too. */
export function covers(wide: PodSelector, narrow: PodSelector): boolean {
  return wide.every((term) => narrow.some((other) => format(other) === format(term)));
}
