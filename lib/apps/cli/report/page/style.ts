/** Each severity has a texture as well as a colour, and each state a mark and a word, so colour is never the only sign. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #10141a);
  --card: light-dark(#ffffff, #181e27);
  --inset: light-dark(#f5f7fa, #131820);
  --line: light-dark(#dde1e7, #2c3542);
  --text: light-dark(#18202b, #e6eaf0);
  --muted: light-dark(#5b6675, #9ba7b6);
  --accent: light-dark(#0b5cad, #7db7f5);
  --good: light-dark(#17693a, #6fd39a);
  --doubtful: light-dark(#855400, #f0c060);
  --bad: light-dark(#b01c2e, #ff909a);
  --critical: light-dark(#a3122a, #ff6b7a);
  --high: light-dark(#d4580c, #f79447);
  scroll-padding-top: 7rem;
}
* { box-sizing: border-box; }
body { max-width: 92rem; margin: 0 auto; padding: 1.25rem 1.5rem 4rem; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; }
h1, h2, h3, p, dl, dd, figure { margin: 0; }
h1 { font-size: 1.6rem; letter-spacing: -.02em; }
h2 { font-size: 1.1rem; }
h3 { margin: .75rem 0 .15rem; font-size: .85rem; }
header, .summary, .coverage, .note, .figures { overflow-wrap: anywhere; }
a { color: var(--accent); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.muted, ::placeholder, .heading p, .pager span, dt, dd + dd { color: var(--muted); }
.good, .complete strong { color: var(--good); }
.doubtful, .incomplete strong { color: var(--doubtful); font-weight: 600; }
.bad { color: var(--bad); font-weight: 600; }
.summary { font-size: 1.05rem; }

search { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .5rem; padding: .7rem 0; background: var(--page); }
input, select, search button, .pager button, .heading button { min-width: 0; max-width: 100%; height: 2.1rem; padding: 0 .65rem;
  border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: var(--text); font: inherit; }
input { flex: 1 1 15rem; }
search select { max-width: 13rem; }
button, summary, .opens { cursor: pointer; }
button[aria-disabled=true] { opacity: .5; cursor: default; }

.overview { display: flex; flex-wrap: wrap; gap: .6rem; margin: .7rem 0 .6rem; }
.figures { display: grid; flex: 3 1 34rem; grid-template-columns: repeat(auto-fit, minmax(min(13rem, 40%), 1fr)); gap: .6rem; }
.figures div, .chart, .coverage, section { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.figures div, .chart, .coverage { padding: .5rem .9rem; }
dt + dd { font-size: 1.55rem; font-weight: 650; line-height: 1.2; }
dd + dd { font-size: 12px; }
.incomplete { border-color: var(--doubtful); }
summary { width: fit-content; padding: .15rem 0; color: var(--accent); }

.chart { display: flex; flex: 2 1 22rem; flex-direction: column; gap: .4rem; }
figcaption { display: flex; flex-wrap: wrap; gap: 0 1rem; }
figcaption :first-child { margin-right: auto; }
.key::before { content: ''; display: inline-block; width: 1.2rem; margin-right: .35rem; vertical-align: middle; }
.key.critical::before { border-top: 2px solid var(--critical); }
.key.high::before { border-top: 2px dashed var(--high); }
.plot { display: grid; flex: 1; grid-template: minmax(6rem, 1fr) auto / auto 1fr; gap: .2rem .5rem; font-size: 12px; }
.axis, .times { display: flex; justify-content: space-between; }
.axis { flex-direction: column; line-height: 1; text-align: right; }
.times { grid-column: 2; }
svg { width: 100%; height: 0; min-height: 100%; overflow: visible; border-bottom: 1px solid var(--line); }
path { fill: none; stroke: var(--critical); stroke-width: 2; vector-effect: non-scaling-stroke; }
path.high { stroke: var(--high); stroke-dasharray: 5 3; }

nav { display: flex; flex-wrap: wrap; gap: .15rem; margin: .7rem 0 .5rem; }
nav a { padding: .3rem .45rem; font-size: 13px; border: 1px solid transparent; border-radius: 6px; text-decoration: none; }
nav a span { font-size: 12px; }
nav a[aria-current] { border-color: var(--accent); background: var(--card); color: var(--text); }

.heading { display: flex; flex-wrap: wrap; gap: .15rem .75rem; align-items: baseline; padding: .6rem 1rem .3rem; }
.heading p { flex: 1 1 14rem; }
.note, .legend { padding: 0 1rem .4rem; }
.legend { display: flex; flex-wrap: wrap; gap: .9rem; }
.pager { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; padding: .2rem 1rem; }
.scroller + .pager { padding-block: .5rem; }
.pager span { margin-right: auto; }
.scroller { overflow-x: auto; }
table { width: 100%; font-size: 13px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
td, th { padding: .35rem .45rem; border-bottom: 1px solid var(--line); text-align: left; }
tr > :first-child { padding-left: 1rem; }
tr > :last-child { padding-right: 1rem; }
th { color: var(--muted); font-size: 12px; font-weight: 600; vertical-align: bottom; }
th button, .toggle button, .more { min-width: 24px; min-height: 24px; padding: 0; border: 0; background: none; color: inherit;
  font: inherit; text-align: inherit; }
.more { color: var(--accent); text-decoration: underline; }
th[aria-sort], th button:hover { color: var(--text); }
th[data-sort=ascending] button::after { content: '\\a0↑' / ''; }
th[data-sort=descending] button::after { content: '\\a0↓' / ''; }
tbody > tr:hover, .details { background: var(--inset); }
td.text, td.reason { max-width: 30rem; overflow-wrap: break-word; }
td.name { max-width: 26rem; font-weight: 500; overflow-wrap: break-word; }
.unbroken { display: inline-block; white-space: nowrap; }
.number { text-align: right; }
td.state { white-space: nowrap; }
td.digest { color: var(--muted); font: .8rem ui-monospace, monospace; }
td.toggle { width: 1.5rem; padding: 0 0 0 .5rem; color: var(--muted); text-align: center; }
.toggle button::before { content: '▸'; }
.toggle button[aria-expanded=true]::before { content: '▾'; }
.details > td:first-child { padding: 0 1rem 1rem 2.4rem; }
.details table { width: auto; font-size: .8rem; }
.details table :is(td, th) { padding: .2rem 1.5rem .2rem 0; border: 0; vertical-align: top; }

td.bar { width: 24%; min-width: 11rem; }
div.bar { display: flex; gap: 2px; min-width: min-content; }
div.bar .swatch { flex-basis: 0; min-width: 4px; height: 1.1rem; margin: 0; }
.swatch { display: inline-block; width: .85rem; height: .85rem; margin-right: .35rem; border: 1px solid var(--tint);
  border-radius: 2px; vertical-align: -.1rem; forced-color-adjust: none; print-color-adjust: exact; }
.CRITICAL { --tint: var(--critical); background: var(--tint); }
.HIGH { --tint: var(--high);
  background: repeating-linear-gradient(135deg, var(--tint) 0 3.5px, transparent 3.5px 5px); }
.MEDIUM { --tint: light-dark(#a97d00, #d9b945); background: radial-gradient(var(--tint) 1.1px, transparent 1.4px) 0 0 / 4px 4px; }
.LOW { --tint: light-dark(#4a7aab, #74a2d1); }
.UNKNOWN { --tint: var(--muted); border-style: dashed; }

/* On a phone each row is a card, so that no number is off the screen. The headings stay, as buttons that sort. */
@media (max-width: 48rem) {
  :root { scroll-padding-top: .5rem; }
  body { padding: .8rem .6rem; }
  search { position: static; }
  search select { flex: 1 1 40%; max-width: none; }
  input { flex-basis: 100%; }
  table, thead, tbody, .details table, tbody > .details, .details > td { display: block; }
  tr { position: relative; display: flex; flex-wrap: wrap; gap: .25rem 1rem; padding: .5rem 1rem; border-bottom: 1px solid var(--line); }
  thead tr { align-items: center; row-gap: 0; }
  thead tr::before { content: 'Sort by'; font-size: 12px; }
  .summary { font-size: 1rem; }
  .pager span, .heading p { flex-basis: 100%; }
  .heading p { order: 1; }
  .heading h2 { margin-right: auto; }
  tr > :is(td, th):is(:first-child, :last-child, [class]), .details table :is(td, th) { max-width: 100%; padding: 0; border: 0; text-align: left; }
  td[data-title] { overflow-wrap: anywhere; white-space: normal; }
  td[data-title]:not(.first)::before { content: attr(data-title); display: block; color: var(--muted); font: 11px system-ui, sans-serif; }
  td.first { flex-basis: 100%; font-weight: 600; }
  .opens td.first { flex-basis: calc(100% - 2.5rem); }
  td.reason, td.bar { flex-basis: 100%; }
  thead td, .details thead { display: none; }
  .details tr { padding-inline: 0; }
  .details > td:first-child { padding: 0; }
}
@media print { :root { color-scheme: light; } search, .pager :is(button, select), .heading button { display: none; } }
`;
