import type { VNode } from 'preact';
import { printable } from '../../../../../base/text.ts';
import { SEVERITIES, type Severity } from '../../../../../core/findings/findings.ts';
import { sumOf, WORST_FIRST } from '../../counts.ts';
import { type Cell, type Column, type Facets, shortDigest, titleCase } from '../../table.ts';

const MARKS: ReadonlyMap<string, keyof typeof TONES> = new Map([
  ...['scanned', 'read', 'passed', 'Applied'].map((state) => [state, '✓'] as const),
  ...['failed', 'unreachable', 'Invalid', 'overdue, still in force'].map((state) => [state, '✕'] as const),
]);
const TONES = { '✓': 'good', '✕': 'bad', '▲': 'doubtful' } as const;

const numeral = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 5 });

/** A short name or version is harder to read when it breaks at a hyphen. */
const unbroken = (text: string): VNode => <span class={/^\S{0,24}$/.test(text) ? 'unbroken' : undefined}>{text}</span>;

interface Props {
  readonly kind: Column<never>['kind'];
  readonly value: Cell;
  readonly url?: string | undefined;
}

export function CellContent({ kind, value, url }: Props): VNode {
  // In a list, JSON has written what is unknown as null.
  if (value === undefined || value === null) return <span class="muted">–</span>;
  if (typeof value === 'number') return <span class={value === 0 ? 'muted' : undefined}>{numeral(value)}</span>;
  const text = printable(value);
  if (url?.startsWith('https://'))
    return (
      <a href={url} target="_blank" rel="noreferrer">
        {unbroken(text)}
      </a>
    );
  if (kind === 'list') return <>{text.split(/(?<= )/).flatMap((name) => [unbroken(name.replace(' ', ',')), ' '])}</>;
  if (kind === 'digest') return <>{shortDigest(text).replace(/^.*:/, '')}</>;
  if (kind === 'name') return <>{text.split(/(?<=\/)/).flatMap((part) => [unbroken(part), <wbr key={part} />])}</>;
  if (kind === 'severity' && SEVERITIES.includes(text as Severity))
    return (
      <span class="unbroken">
        <i class={`swatch ${text}`} />
        {titleCase(text)}
      </span>
    );
  if (kind !== 'state') return unbroken(text);
  const mark = MARKS.get(text) ?? '▲';
  return <span class={TONES[mark]}>{`${mark} ${text}`}</span>;
}

export function Bar({ counts, longest }: { readonly counts: Facets['counts']; readonly longest: number }): VNode {
  if (!counts) return <span class="muted">not known</span>;
  const present = WORST_FIRST.filter((level) => counts[level]);
  const label = present.map((level) => `${numeral(counts[level] ?? 0)} ${level.toLowerCase()}`).join(', ') || 'none';
  const width = `${(100 * sumOf(Object.values(counts))) / (longest || 1)}%`;
  return (
    <div class="bar" role="img" aria-label={label} title={label} style={{ width }}>
      {present.map((level) => (
        <i key={level} class={`swatch ${level}`} style={{ flexGrow: counts[level] ?? 0 }} />
      ))}
    </div>
  );
}

export function Legend(): VNode {
  return (
    <p class="legend">
      {WORST_FIRST.map((level) => (
        <CellContent key={level} kind="severity" value={level} />
      ))}
    </p>
  );
}
