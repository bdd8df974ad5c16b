import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { printable } from '../../../../base/text.ts';
import { VERSION } from '../../../../base/version.ts';
import { describeCoverage } from '../coverage.ts';
import type { ViewOptions } from '../options.ts';
import type { Presentation } from '../presentation.ts';
import { andAbove } from '../table.ts';
import type { Content } from './content.ts';
import { listingOf } from './listing.ts';
import { pageScript } from './script.ts';
import { STYLE } from './style.ts';

type Narrowing = Pick<ViewOptions, 'cluster' | 'owner' | 'fixable'>;

export function contentOf(view: Presentation, narrowing: Narrowing = {}): Content {
  const { title, page, data } = view;
  const { generatedAt, minSeverity } = data;
  const body = 'facts' in page ? page : { listing: listingOf(view, page.tables) };
  return { title, circumstances: circumstances(data, narrowing), generatedAt, minSeverity, ...body };
}

/** One file that needs nothing else. Its policy lets only its own script and style run, and lets nothing load. */
export async function asPage(view: Presentation, narrowing?: Narrowing): Promise<string> {
  const { title, summary, data } = view;
  const content = contentOf(view, narrowing);
  const { text: script } = await pageScript();
  const allowed = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const policy = `default-src 'none'; script-src ${allowed(script)}; style-src ${allowed(STYLE)}; base-uri 'none'`;
  const lines = [...summary, ...describeCoverage(data.coverage, Date.parse(data.generatedAt))];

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
<div id="page">
<p class="muted">${text(content.circumstances)}</p>
<h1>${text(title)}</h1>
${lines.map((line) => `<p>${text(line)}</p>`).join('\n')}
<p class="muted">The tables need JavaScript, in a browser from 2025 or later. They load nothing from the network.</p>
</div>
<script type="application/gzip" id="content">${gzipSync(JSON.stringify(content)).toString('base64')}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}

function text(value: string): string {
  return printable(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function circumstances(
  { generatedAt, minSeverity, coverage: { namespaces } }: Presentation['data'],
  { cluster, owner, fixable }: Narrowing,
): string {
  return [
    `Ashore ${VERSION}`,
    `${generatedAt.slice(0, 16).replace('T', ' ')} UTC`,
    minSeverity !== 'UNKNOWN' && andAbove(minSeverity),
    cluster && `Only on ${cluster.join(', ')}`,
    namespaces.include.length > 0 && `Only in ${namespaces.include.join(', ')}`,
    namespaces.exclude.length > 0 && `Not in ${namespaces.exclude.join(', ')}`,
    owner && `Only of ${owner.join(', ')}`,
    fixable && 'Only advisories with a fix',
  ]
    .filter(Boolean)
    .join(' · ');
}
