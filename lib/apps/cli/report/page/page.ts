import { hash } from 'node:crypto';
import { remember } from '../../../../base/collections.ts';
import { printable } from '../../../../base/text.ts';
import { VERSION } from '../../../../base/version.ts';
import type { Severity } from '../../../../core/findings/findings.ts';
import { levelsFrom } from '../counts.ts';
import { describeCoverage } from '../coverage.ts';
import type { Figure, Presentation } from '../presentation.ts';
import { type Cell, columnsFor, type Table, titleCase } from '../table.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';

/** Any more would push the answer off the first screen, and the table of clusters has them all. */
const MAX_COVERAGE_LINES = 7;

/** One file that needs nothing else. Its policy lets only its own script and style run, and lets nothing load. */
export function asPage({ title, summary, figures, pageTables, data }: Presentation): string {
  const { coverage, generatedAt, minSeverity } = data;
  const allowed = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const policy = `default-src 'none'; script-src ${allowed(SCRIPT)}; style-src ${allowed(STYLE)}; base-uri 'none'`;
  const lines = describeCoverage(coverage, Date.parse(generatedAt));
  if (lines.length > MAX_COVERAGE_LINES)
    lines.splice(MAX_COVERAGE_LINES, lines.length, 'There are more under Clusters.');
  const options = (names: readonly string[], label = (name: string) => name): string =>
    names.map((name) => `<option value="${text(name)}">${text(label(name))}</option>`).join('');
  const levels = levelsFrom(minSeverity);

  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${text(title)} · Ashore</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<p class="muted">Ashore ${text(VERSION)} · ${text(circumstances(data))}</p>
<h1>${text(title)}</h1>
${summary.map((line) => `<p class="summary">${text(line)}</p>`).join('')}
<dl class="figures">${figures.map(figure).join('')}</dl>
<div class="coverage ${coverage.isComplete ? 'complete' : 'incomplete'}">
<strong>${coverage.isComplete ? `✓ Every cluster was read, and ${coverage.concernsContainers ? 'every container has a current scan' : 'every object has a current audit'}.` : '▲ Coverage is incomplete. What was not seen is not counted as clean.'}</strong>
${lines.map((line) => `<p>${text(line)}</p>`).join('')}
</div>
</header>
<search>
<input id="search" type="search" aria-label="Search" placeholder="Search ${coverage.concernsContainers ? 'images' : 'checks'}, namespaces, workloads…">
<select id="cluster" aria-label="Cluster"><option value="">All clusters</option>${options(coverage.clusters.map(({ name }) => name).sort())}</select>
<select id="severity" aria-label="Severity"><option value="">Any severity</option>${options(levels, andAbove)}</select>
<nav aria-label="Sections"></nav>
</search>
<main><noscript><p>The tables need JavaScript. They load nothing from the network.</p></noscript></main>
<script type="application/json" id="data">${embed(pageTables, levels)}</script>
<script>${SCRIPT}</script>
</body>
</html>
`;
}

function text(value: string): string {
  return printable(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

const andAbove = (level: string): string => `${titleCase(level)}${level === 'CRITICAL' ? '' : ' and above'}`;

function circumstances({ generatedAt, minSeverity, coverage: { namespaces } }: Presentation['data']): string {
  return [
    `${generatedAt.slice(0, 16).replace('T', ' ')} UTC`,
    minSeverity !== 'UNKNOWN' && andAbove(minSeverity),
    namespaces.include.length > 0 && `Only in ${namespaces.include.join(', ')}`,
    namespaces.exclude.length > 0 && `Not in ${namespaces.exclude.join(', ')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function figure({ label, value, detail }: Figure): string {
  return `<div><dt>${text(label)}</dt><dd>${value?.toLocaleString('en') ?? '–'}</dd><dd>${text(detail)}</dd></div>`;
}

/** The tables as JSON. Names and titles repeat across thousands of rows, so a cell holds its text's place in a list. */
function embed(pageTables: readonly Table[], levels: readonly Severity[]): string {
  const places = new Map<Cell, number>();
  const place = (cell: Cell): number => remember(places, cell, () => places.size);
  const tables = pageTables.map((table) => {
    const { title, description, empty, details = [] } = table;
    const columns = columnsFor(table, 'html');
    const rows = table.rows.map((row) => {
      const { clusters, url, ...facets } = table.facets(row);
      return {
        ...facets,
        url: url?.startsWith('https://') ? url : undefined,
        clusters: clusters.map(place),
        cells: columns.map(({ value }) => place(value(row))),
        details: details.map((detail) => detail.rows(row).map((cells) => cells.map(place))),
      };
    });
    return { title, description, empty, columns, details: details.map(({ rows: _, ...head }) => head), rows };
  });
  const values = Array.from(places.keys(), (cell) => (typeof cell === 'string' ? printable(cell) : cell));
  // Inside a script element, only "<" can begin something that is not text.
  return JSON.stringify({ levels, tables, values }).replaceAll('<', '\\u003c');
}
