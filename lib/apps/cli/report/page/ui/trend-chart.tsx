import type { VNode } from 'preact';
import { printable } from '../../../../../base/text.ts';
import type { Chart, ChartPoint } from '../model/answer.ts';

const SERIES = ['critical', 'high'] as const;
const [WIDTH, HEIGHT] = [100, 100];
const TWO_DAYS_MS = 2 * 86_400_000;

export function TrendChart({ chart: { points, notes } }: { readonly chart: Chart }): VNode {
  const [first, last] = [points[0], points.at(-1)];
  const series = SERIES.filter((name) => last?.[name] !== undefined);
  return (
    <figure class="chart">
      <figcaption>
        <span class="muted">Open findings, by container</span>
        {series.map((name) => (
          <span key={name} class={`key ${name}`}>{`${last?.[name]?.toLocaleString('en')} ${name}`}</span>
        ))}
      </figcaption>
      {first && last && <Plot points={points} series={series} first={first} last={last} />}
      {notes.length > 0 && <p class={first ? 'muted' : 'doubtful'}>{printable(notes.join(' '))}</p>}
    </figure>
  );
}

interface PlotProps extends Pick<Chart, 'points'> {
  readonly series: readonly (typeof SERIES)[number][];
  readonly first: ChartPoint;
  readonly last: ChartPoint;
}

function Plot({ points, series, first, last }: PlotProps): VNode {
  const top = Math.max(1, ...points.map(({ critical, high = 0 }) => Math.max(critical, high)));
  const when = ({ time }: ChartPoint): string =>
    new Date(time)
      .toISOString()
      .slice(0, last.time - first.time > TWO_DAYS_MS ? 10 : 16)
      .replace('T', ' ');
  // A count holds until it changes, so the line has steps.
  const pathOf = (name: (typeof SERIES)[number]): string =>
    points
      .map(
        (point, at) =>
          `${at === 0 ? 'M0,' : `H${(WIDTH * at) / (points.length - 1)}V`}${HEIGHT * (1 - (point[name] ?? 0) / top)}`,
      )
      .join('');
  const label = series.map((name) => `${name} from ${first[name]} to ${last[name]}`).join(', and ');
  return (
    <div class="plot">
      <div class="axis muted">
        <span>{top.toLocaleString('en')}</span>
        <span>0</span>
      </div>
      <svg
        role="img"
        aria-label={`Since ${when(first)}: ${label}`}
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {series.map((name) => (
          <path key={name} class={name} d={pathOf(name)} />
        ))}
      </svg>
      <div class="times muted">
        <span>{when(first)}</span>
        <span>{when(last)}</span>
      </div>
    </div>
  );
}
