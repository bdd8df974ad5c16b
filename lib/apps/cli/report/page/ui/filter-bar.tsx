import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { printable } from '../../../../../base/text.ts';
import type { Severity } from '../../../../../core/findings/findings.ts';
import { levelsFrom } from '../../counts.ts';
import { andAbove, titleCase } from '../../table.ts';
import type { Address } from '../model/address.ts';
import type { Model } from '../model/answer.ts';
import { type Filters, isAnySet, NO_FILTERS, NOBODY } from '../model/filters.ts';
import type { Go } from './use-address.ts';

interface Props {
  readonly choices: Model['choices'];
  readonly minSeverity: Severity;
  readonly address: Address;
  readonly go: Go;
}

export function FilterBar({ choices, minSeverity, address, go }: Props): VNode {
  // One search is one step for Back, however many keys it took.
  const typedAt = useRef<string | undefined>(undefined);
  function type(q: string): void {
    go({ q, view: '' }, { replace: typedAt.current === location.hash });
    typedAt.current = location.hash;
  }

  function menu(
    name: Exclude<keyof Filters, 'q'>,
    all: string,
    values: readonly string[],
    label = (value: string): string => value,
  ): VNode | undefined {
    const value = address[name];
    if (values.length === 0 && !value) return undefined;
    return (
      <select
        aria-label={titleCase(name)}
        value={value}
        onChange={({ currentTarget }) => go({ [name]: currentTarget.value })}
      >
        <option value="">{all}</option>
        {value && !values.includes(value) && <option value={value}>{printable(value)} (not on this page)</option>}
        {values.map((each) => (
          <option key={each} value={each}>
            {printable(label(each))}
          </option>
        ))}
      </select>
    );
  }

  const levels = levelsFrom(minSeverity).map((level) => level.toLowerCase());
  const isFiltered = isAnySet(address);
  return (
    <search>
      <input
        type="search"
        aria-label="Search"
        placeholder="Advisory, package, image, workload or check"
        maxLength={256}
        value={address.q}
        onInput={({ currentTarget }) => type(currentTarget.value)}
      />
      {menu('cluster', 'All clusters', choices.cluster)}
      {menu('namespace', 'All namespaces', choices.namespace)}
      {menu('owner', 'All owners', choices.owner, (owner) => (owner === NOBODY ? 'No owner' : owner))}
      {menu('severity', `Any severity${minSeverity === 'UNKNOWN' ? '' : ' on this page'}`, levels, (level) =>
        andAbove(level.toUpperCase() as Severity),
      )}
      <button type="button" aria-disabled={!isFiltered} onClick={() => isFiltered && go(NO_FILTERS)}>
        Clear filters
      </button>
    </search>
  );
}
