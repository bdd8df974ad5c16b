import type { ExpandedState } from '@tanstack/preact-table';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { printable } from '../../../../../base/text.ts';
import type { Content } from '../content.ts';
import { changed, formatAddress } from '../model/address.ts';
import { type Answer, idOf, type Model, shownTab, type Tab } from '../model/answer.ts';
import { DataTable } from './data-table.tsx';
import { FilterBar } from './filter-bar.tsx';
import { TrendChart } from './trend-chart.tsx';
import { useAddress } from './use-address.ts';

/** Any more would push the tables off the first screen. */
const OPEN_COVERAGE_LINES = 1;

export function App({ content, model }: { readonly content: Content; readonly model: Model }): VNode {
  const [address, go] = useAddress();
  const { cluster, namespace, owner, severity, q } = address;
  const answer = useMemo(
    () => model.answer({ cluster, namespace, owner, severity, q }),
    [model, cluster, namespace, owner, severity, q],
  );
  const [opened, setOpened] = useState<Readonly<Record<string, ExpandedState>>>({});
  const shown = shownTab(answer.tabs, address.view) as Tab;
  const id = idOf(shown);

  return (
    <>
      <header>
        <p class="muted">{printable(content.circumstances)}</p>
        <h1>{printable(content.title)}</h1>
      </header>
      <FilterBar choices={model.choices} minSeverity={content.minSeverity} address={address} go={go} />
      <main>
        <div class="summary" role="status">
          {answer.summary.map((line) => (
            <p key={line}>{printable(line)}</p>
          ))}
        </div>
        <div class="overview">
          <dl class="figures">
            {answer.figures.map(({ label, value, detail }) => (
              <div key={label}>
                <dt>{label}</dt>
                <dd class={value === undefined ? 'doubtful' : undefined}>{value?.toLocaleString('en') ?? 'Unknown'}</dd>
                <dd>{printable(detail)}</dd>
              </div>
            ))}
          </dl>
          {answer.chart && <TrendChart chart={answer.chart} />}
        </div>
        <Coverage answer={answer} />
        <nav aria-label="Views">
          {answer.tabs.map((each) => (
            <a
              key={each.title}
              href={formatAddress(changed(address, { view: idOf(each) }))}
              aria-current={each === shown ? 'page' : undefined}
            >
              {each.title}{' '}
              <span class="muted">{each.count === 0 && each.doubt ? 'unknown' : each.count.toLocaleString('en')}</span>
            </a>
          ))}
        </nav>
        <DataTable
          key={id}
          tab={shown}
          address={address}
          go={(change) => go({ view: id, sort: address.sort, ...change })}
          expanded={opened[id] ?? {}}
          setExpanded={(expanded) => setOpened({ ...opened, [id]: expanded })}
        />
      </main>
    </>
  );
}

function Coverage({ answer: { isComplete, coverage } }: { readonly answer: Answer }): VNode {
  const lines = (some: readonly string[]): VNode[] => some.map((line) => <p key={line}>{printable(line)}</p>);
  const more = coverage.slice(OPEN_COVERAGE_LINES);
  return (
    <div class={`coverage ${isComplete ? 'complete' : 'incomplete'}`}>
      <strong>
        {isComplete
          ? '✓ Coverage is complete.'
          : '▲ Coverage is incomplete. What was not seen is not counted as clean.'}
      </strong>
      {lines(coverage.slice(0, OPEN_COVERAGE_LINES))}
      {more.length > 0 && (
        <details>
          <summary>More about coverage</summary>
          {lines(more)}
        </details>
      )}
    </div>
  );
}
